package spu_test

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func (f fixture) truncate(start int64) error {
	response, err := f.data.Truncate(f.Ctx, &leatv1.TruncateRequest{Route: f.route, Starts: map[int32]int64{0: start}})
	if err != nil {
		return wire.FromStatus(f.Ctx, err)
	}
	return wire.FromProto(response.GetErrors()[0])
}

func (f fixture) storeBatch(values ...string) {
	_, err := f.send(newBatch(batch.Anonymous(), batch.None, values...))()
	f.Must(err)
}

func (f fixture) subscribe(subscription *leatv1.Subscription) leatv1.Data_ConsumeClient {
	subscription.CreditBytes = 1
	return f.consume(&leatv1.ConsumeRequest{Subscribe: []*leatv1.Subscription{subscription}})
}

// G4: the first subscription has stalled for want of credit.
func TestAReaderIsToldThatItsNextOffsetIsRemoved(t *testing.T) {
	f := start(t)
	f.storeBatch("a")
	f.storeBatch("b", "c", "d")
	stalled := f.subscribe(&leatv1.Subscription{OrOldest: true})
	first := f.receive(stalled)
	f.Must(f.truncate(2))
	f.Must(f.truncate(1))
	wantError(t, f.truncate(5), wire.OffsetOutOfRange, "ends at 4")

	f.Must(stalled.Send(&leatv1.ConsumeRequest{Credits: []*leatv1.Credit{{Bytes: first.GetCostBytes()}}}))
	for _, stream := range []leatv1.Data_ConsumeClient{stalled, f.subscribe(&leatv1.Subscription{Start: first.GetNext()})} {
		wantError(t, wire.FromProto(f.receive(stream).GetError()), wire.OffsetOutOfRange, "offset 1 ", "2 to 4")
	}
	if moved := f.receive(f.subscribe(&leatv1.Subscription{OrOldest: true})); moved.GetNext().GetOffset() != 2 || len(moved.GetBatches()) > 0 {
		t.Fatalf("got %v, want only to be moved to offset 2", moved)
	}
	f.Want("c", "d")(f.Read(f.client))
}

func TestAPositionIsCheckedAtTheStartOfAnEmptiedLog(t *testing.T) {
	f := start(t)
	f.storeBatch("a")
	position := f.receive(f.subscribe(&leatv1.Subscription{})).GetNext()
	f.Must(f.truncate(1))
	f.PowerCut()
	f.Resume()
	f.Want()(f.Read(f.client))
	f.storeBatch("b")
	f.Must(wire.FromProto(f.receive(f.subscribe(&leatv1.Subscription{Start: position})).GetError()))
	position.LeaderEpoch = new(position.GetLeaderEpoch() + 1)
	wantError(t, wire.FromProto(f.receive(f.subscribe(&leatv1.Subscription{Start: position})).GetError()), wire.Diverged)
}

func TestAnIdleTopicExpires(t *testing.T) {
	f := start(t, client.RetentionTime(time.Second))
	f.storeBatch("a")
	for values := []string{"a"}; len(values) > 0; wire.Pause(f.Ctx, 100*time.Millisecond) {
		var err error
		values, err = f.Read(f.client)
		f.Must(err)
	}
	f.storeBatch("b")
}

func TestS5TruncatingMakesRoomOnThreeFullDisks(t *testing.T) {
	t.Parallel()
	both := []leatv1.Role{leatv1.Role_ROLE_SC, leatv1.Role_ROLE_SPU}
	c := nodetest.StartCluster(nodetest.NewGuard(t, nodetest.Patience), 1, [][]leatv1.Role{both, both, both})
	for _, id := range c.IDs() {
		c.Disk(id).SetCapacity(2 << 20)
	}
	connected := c.Client()
	c.Must(connected.Admin().CreateTopic(c.Ctx, "t"))
	write := func() error {
		p, err := connected.Producer(c.Ctx, "t")
		c.Must(err)
		return errors.Join(p.Send(c.Ctx, client.Record{Value: bytes.Repeat([]byte("x"), 100<<10)}), p.Close(c.Ctx))
	}
	var stored int64
	err := write()
	for ; err == nil; err = write() {
		stored++
	}
	wantError(t, err, wire.DiskFull)
	for _, id := range c.IDs() {
		c.Disk(id).SetCapacity(c.Disk(id).Used()) // The reserve is gone too.
	}

	c.Must(connected.Admin().Truncate(c.Ctx, "t", stored/2))
	for range 3 {
		c.Must(write())
	}
	c.Must(c.AwaitHealthy(c.Ctx))
}
