//go:build soak

package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
)

func TestSoakAMillionEntriesAreSyncedAndCleared(t *testing.T) {
	const entries = 1_000_000
	s := plan{}.start(t)
	records := make([]client.Record, entries)
	for i := range records {
		records[i] = client.Record{Key: fmt.Appendf(nil, "/unit/0 shoppingCart %d", i), Value: []byte("1")}
	}
	s.produce("agent.unit", records...)
	p := s.dial(1).send("@sync(cart)", "@command(cart)@clear").want("@linked(cart)")
	for i := range entries {
		p.want(fmt.Sprintf("@event(cart)@update(key:%d)1", i))
	}
	p.want("@synced(cart)")
	for range entries {
		if got := p.next(); !strings.Contains(got, "@remove") {
			t.Fatalf("got %s", got)
		}
	}
	s.wantGet(1, "/agents/city?lane=carts", 200, "{}")
}
