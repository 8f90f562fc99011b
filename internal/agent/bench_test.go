package agent_test

import (
	"fmt"
	"testing"

	"github.com/coder/websocket"
)

// BenchmarkCommands has one socket's commands stored and folded. The client's work counts too.
func BenchmarkCommands(b *testing.B) {
	for lane, form := range map[string]string{"level": "%d", "shoppingCart": "@update(key:%d)1", "publish": "{n:%d}"} {
		b.Run(lane, func(b *testing.B) {
			s := plan{}.start(b)
			p := s.dial(1)
			b.ReportAllocs()
			b.ResetTimer()
			var message []byte
			for i := range b.N {
				message = fmt.Appendf(fmt.Appendf(message[:0], "@command(node:/unit/%d,lane:%s)", i%1000, lane), form, i%7)
				s.Must(p.Write(s.Ctx, websocket.MessageText, message))
			}
			p.send("@link(total)").want("@linked(total)")
		})
	}
}
