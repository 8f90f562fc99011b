//go:build interop

package faults

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// The same producers and consumers run throughout, and the checker misses no record.
func TestInteropALostNodeAndALostQuorumByTheManual(t *testing.T) {
	inOwnNetwork(t, func() {
		guard := nodetest.NewGuard(t, 3*time.Minute)
		o := newOperator(t, guard)
		n, _ := o.setUpThreeMachines()
		o.lendAdminRights()
		maxPause = 2 * time.Millisecond // this process runs no other trial
		r := startTrial(t, guard, n, 1, 3)

		n.Kill(3)
		n.Wipe(3)
		r.awaitProgress()
		o.run(o.blocks("A lost node", 1)[0])
		n.Start(3)
		r.awaitHealthy()
		r.awaitProgress()

		for _, id := range []int{2, 3} {
			n.Kill(id)
			n.Wipe(id)
		}
		steps := o.blocks("A lost quorum", 2)
		n.Stop(1)
		o.runIn(n.sites[0].typed.dir, steps[0])
		n.Start(1)
		if status := o.run(steps[1]); !strings.Contains(status, "no leader until the recovery has heard from nodes 2 and 3") {
			t.Fatal("the status does not say what the partitions wait for")
		}
		n.Start(2, 3)
		r.finish()
	})
}

func TestInteropAFullDiskByTheManual(t *testing.T) {
	guard := nodetest.NewGuard(t, nodetest.Patience)
	c, o := nodetest.StartCluster(guard, 1, together(3)), newOperator(t, guard)
	o.env = append(o.env, "LEAT_CLUSTER="+strings.Join(c.Addrs(), ","))
	user := c.Client()
	c.Must(user.Admin().CreateTopic(c.Ctx, "orders"))
	write := func(at time.Time) error {
		producer, err := user.Producer(c.Ctx, "orders")
		c.Must(err)
		return errors.Join(producer.Send(c.Ctx, client.Record{Value: make([]byte, 256<<10), Time: at}), producer.Close(c.Ctx))
	}
	described, err := c.AwaitTopic(c.Ctx, "orders", func(*leatv1.DescribeTopicResponse) error { return nil })
	c.Must(err)
	leader := c.Disk(int(described.GetPartitions()[0].GetLeader()))
	leader.SetCapacity(leader.Used() + 16<<20)
	for err == nil {
		err = write(time.Now().AddDate(0, 0, -8))
	}
	nodetest.WantError(t, err, client.ErrDiskFull)
	t.Log(err)

	o.run(o.blocks("A full disk", 1)[0])
	c.Until("writes resume", func() bool { return write(time.Now()) == nil })
	c.Must(c.AwaitHealthy(c.Ctx))
}
