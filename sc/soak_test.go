//go:build soak

package sc_test

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
)

// Each group takes over a third of a raft entry, so their batches have to be split.
func TestFullGroupsChangeAtOnce(t *testing.T) {
	withConsumers(t, 1, func(t *testing.T, c *cluster) {
		refs := []*leatv1.ConsumerRef{c.consumer("a"), c.consumer("b"), c.consumer("c"), c.consumer("d")}
		var callers errgroup.Group
		for i := range len(refs) * policy.MaxMembers {
			noise := make([]byte, 96)
			rand.Read(noise)
			req := &leatv1.JoinConsumerRequest{
				Consumer: refs[i%len(refs)], MemberId: fmt.Sprint(rand.Text(), rand.Text()), Label: base64.StdEncoding.EncodeToString(noise), Group: true,
			}
			callers.Go(func() error {
				_, err := c.Admin().JoinConsumer(c.ctx, req)
				return err
			})
		}
		must(t, callers.Wait())
		list, err := c.Admin().ListConsumers(c.ctx, &leatv1.ListConsumersRequest{})
		must(t, err)
		for i := range refs {
			equal(t, len(list.GetConsumers()[i].GetMembers()), policy.MaxMembers)
		}
	})
}
