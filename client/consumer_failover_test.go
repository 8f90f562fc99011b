package client_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/leatstream/leat/client"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func (s *stage) consumer(c *client.Client, options ...client.ConsumerOption) *client.Consumer {
	consumer, err := c.Consumer(s.Ctx, topic, append(options, client.FromBeginning())...)
	s.Must(err)
	return consumer
}

// take returns a consumer's next record's value.
func (s *stage) take(consumer *client.Consumer) (string, error) {
	for record, err := range consumer.Records(s.Ctx) {
		return string(record.Value), err
	}
	return "", nil
}

func (s *stage) wantValues(consumer *client.Consumer, values ...string) {
	s.t.Helper()
	for _, want := range values {
		if got, err := s.take(consumer); got != want || err != nil {
			s.t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}
}

// subscriptionsTo returns a node's next n subscriptions, by partition.
func (s *stage) subscriptionsTo(id, n int) map[int32]subscribed {
	s.t.Helper()
	all := map[int32]subscribed{}
	for range n {
		sub := next(s, promptly, s.actors[id].subscriptions)
		all[sub.GetPartition()] = sub
	}
	return all
}

func TestAConsumerLeavesAHungLeader(t *testing.T) {
	onStage(t, []int{1}, func(s *stage) {
		consumer := s.consumer(s.client())
		old := next(s, promptly, s.actors[1].subscriptions)
		old.deliver(0, "a")
		resume := s.actors[1].hang()
		s.elect(2)

		moved := next(s, hangCost, s.actors[2].subscriptions)
		if from := moved.GetStart(); from.GetOffset() != 1 || from.GetLeaderEpoch() != 1 {
			s.t.Fatalf("resumed from %v", from)
		}
		moved.deliver(1, "b")
		s.wantValues(consumer, "a", "b")
		resume()
		next(s, promptly, old.stream.Context().Done())
	})
}

func TestAConsumerIgnoresAFormerLeader(t *testing.T) {
	onStage(t, []int{1, 1}, func(s *stage) {
		consumer := s.consumer(s.client())
		old := s.subscriptionsTo(1, 2)
		s.elect(2, 1)
		moved := next(s, promptly, s.actors[2].subscriptions)
		if id := next(s, promptly, s.actors[1].unsubscribed); id != old[0].GetId() {
			s.t.Errorf("subscription %d was ended", id)
		}
		old[0].deliver(0, "late")
		old[1].deliver(0, "unmoved")
		synctest.Wait()
		moved.deliver(0, "a")
		s.wantValues(consumer, "unmoved", "a")
	})
}

func TestAFinishedPartitionStaysFinished(t *testing.T) {
	onStage(t, []int{1, 2}, func(s *stage) {
		consumer := s.consumer(s.client(), client.StopAtEnd(), client.GiveUpAfter(time.Second))
		next(s, promptly, s.actors[1].subscriptions).send(&leatv1.ConsumeResponse{Finished: true})
		synctest.Wait()
		s.elect(0, 2)
		time.Sleep(time.Minute)
		s.elect(3, 2)
		time.Sleep(time.Minute)
		if len(s.actors[3].subscriptions) > 0 {
			s.t.Error("it was subscribed to again")
		}
		next(s, promptly, s.actors[2].subscriptions).deliver(0, "a")
		s.wantValues(consumer, "a")
	})
}

func TestAConsumerStartsOnceAHungLeaderIsReplaced(t *testing.T) {
	onStage(t, []int{2}, func(s *stage) {
		c := s.client()
		s.actors[2].hang()
		time.AfterFunc(4*time.Second, func() { s.elect(3) })
		s.within(4*time.Second+hangCost, func() { s.consumer(c) })
		next(s, promptly, s.actors[3].subscriptions)
	})
}

func TestAConsumerThatGivesUpSaysWhy(t *testing.T) {
	onStage(t, []int{1}, func(s *stage) {
		c := s.client()
		consumer := s.consumer(c, client.GiveUpAfter(2*time.Second))
		s.elect(0)
		s.within(hangCost, func() {
			_, err := s.take(consumer)
			wantError(s.t, err, client.ErrUnavailable, "no leader")
		})
		_, err := c.Consumer(s.Ctx, topic)
		wantError(s.t, err, client.ErrUnavailable, "no leader")
	})
}
