package client_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func (s *stage) producer(c *client.Client) *client.Producer {
	p, err := c.Producer(s.Ctx, topic)
	s.Must(err)
	return p
}

// submit sends n records, each too large to share a batch. They take turns among the partitions.
func (s *stage) submit(p *client.Producer, n int) (receipts []client.Receipt) {
	for range n {
		receipt, err := p.Submit(s.Ctx, value(strings.Repeat("x", 300<<10)))
		s.Must(err)
		receipts = append(receipts, receipt)
	}
	synctest.Wait()
	return receipts
}

func (s *stage) wantOffset(receipt client.Receipt, want int64) {
	s.t.Helper()
	if offset, err := receipt.Wait(s.Ctx); offset != want || err != nil {
		s.t.Fatalf("got offset %d, %v; want %d", offset, err, want)
	}
}

// refuseAll has a node refuse every batch until the test ends.
func (s *stage) refuseAll(id int, why error) {
	go func() {
		for {
			select {
			case a := <-s.actors[id].appends:
				a.answer(refuse(why))
			case <-s.Ctx.Done():
				return
			}
		}
	}()
}

// P1, P4
func TestABatchLeavesAHungLeader(t *testing.T) {
	onStage(t, []int{1}, func(s *stage) {
		receipt := s.submit(s.producer(s.client()), 1)[0]
		first := next(s, promptly, s.actors[1].appends)
		resume := s.actors[1].hang()
		s.elect(2)

		second := next(s, hangCost, s.actors[2].appends)
		if !bytes.Equal(first.batch, second.batch) || second.GetResentAfterMs() == 0 {
			s.t.Error("the batch was not sent again as it was, marked as a retry")
		}
		second.store(7)
		s.wantOffset(receipt, 7)
		resume()
		next(s, promptly, first.stream.Context().Done())
	})
}

// P2, P4
func TestALateAnswerIsNotTakenForThatOfANewerAttempt(t *testing.T) {
	onStage(t, []int{1, 1}, func(s *stage) {
		receipts := s.submit(s.producer(s.client()), 2) // the second keeps the stream open
		moved := receipts[0].Partition
		old, other := next(s, promptly, s.actors[1].appends), next(s, promptly, s.actors[1].appends)
		if int(old.GetPartition()) != moved {
			old, other = other, old
		}
		leaders := []int{1, 1}
		leaders[moved] = 2
		s.elect(leaders...)
		away := next(s, promptly, s.actors[2].appends)
		s.elect(1, 1)
		back := next(s, promptly, s.actors[1].appends)

		old.answer(refuse(wire.DiskFull))
		away.store(99)
		synctest.Wait()
		back.store(7)
		other.store(8)
		s.wantOffset(receipts[0], 7)
		s.wantOffset(receipts[1], 8)
	})
}

func TestANewLeaderIsInUseAtOnceWhateverAnotherNodeDoes(t *testing.T) {
	for name, fault := range faults {
		for turn := range 3 { // so that the poll is at each node in one of the runs
			t.Run(fmt.Sprint(name, turn), func(t *testing.T) {
				onStage(t, []int{1}, func(s *stage) {
					s.submit(s.producer(s.client()), 1)
					fault(s.actors[3])
					time.Sleep(time.Duration(turn)*time.Second + time.Second/2)
					s.refuseAll(1, wire.NotLeader)
					time.Sleep(promptly)
					s.elect(2)
					next(s, promptly, s.actors[2].appends)
				})
			})
		}
	}
}

func TestANodeThatIsJustBackCanLeadAtOnce(t *testing.T) {
	onStage(t, []int{1}, func(s *stage) {
		var down atomic.Bool
		down.Store(true)
		c := s.client(client.Dialer(func(ctx context.Context, address string) (net.Conn, error) {
			if address == s.actors[2].address && down.Load() {
				return nil, errors.New("refused")
			}
			return s.dial(ctx, address)
		}))
		s.submit(s.producer(c), 1)
		time.Sleep(10*time.Second + time.Second/2) // gRPC's own backoff is now at its longest
		down.Store(false)
		s.elect(2)
		next(s, promptly, s.actors[2].appends)
	})
}

func TestOnePartitionsTroubleDoesNotSlowAnother(t *testing.T) {
	onStage(t, []int{1, 3}, func(s *stage) {
		s.refuseAll(3, wire.Unavailable)
		s.submit(s.producer(s.client()), 2)
		time.Sleep(10 * time.Second)
		next(s, promptly, s.actors[1].appends).answer(refuse(wire.NotLeader))
		s.elect(2, 3)
		next(s, promptly, s.actors[2].appends).answer(refuse(wire.Unavailable)) // it is comparing logs
		next(s, promptly, s.actors[2].appends)
	})
}

func TestAThousandPartitionsFailOverTogether(t *testing.T) {
	const partitions = 1000
	onStage(t, slices.Repeat([]int{1}, partitions), func(s *stage) {
		c := s.client()
		p := s.producer(c)
		s.consumer(c)
		for range partitions {
			s.Must(p.Send(s.Ctx, value("x")))
		}
		s.actors[1].kill()
		time.Sleep(time.Second)
		s.elect(slices.Repeat([]int{2}, partitions)...)
		s.within(promptly, func() {
			for range partitions {
				next(s, promptly, s.actors[2].appends).store(0)
				next(s, promptly, s.actors[2].subscriptions)
			}
			s.Must(p.Flush(s.Ctx))
		})
	})
}

func TestWritesGoOnWithNoQuorum(t *testing.T) {
	onStage(t, []int{1}, func(s *stage) {
		s.actors[3].cutOff() // it believes for ever that node 1 leads
		s.elect(2)
		p := s.producer(s.client())
		s.submit(p, 1)
		before := next(s, promptly, s.actors[2].appends)
		before.store(0)
		s.actors[1].kill()
		s.actors[2].cutOff()
		time.Sleep(time.Minute)

		receipt := s.submit(p, 1)[0]
		after := next(s, promptly, s.actors[2].appends)
		if after.stream != before.stream {
			s.t.Error("a healthy stream was replaced")
		}
		after.answer(refuse(wire.Unavailable))
		next(s, promptly, s.actors[2].appends).store(1)
		s.wantOffset(receipt, 1)
	})
}

// P2
func TestTheRestOfAPipelineFollowsItsFirstBatch(t *testing.T) {
	for _, first := range []wire.Reason{wire.OutcomeUnknown, wire.Unavailable, wire.NotLeader} {
		for _, rest := range []wire.Reason{wire.SequenceGap, wire.UnknownProducer} {
			t.Run(fmt.Sprint(first, ", ", rest), func(t *testing.T) {
				onStage(t, []int{1}, func(s *stage) {
					receipts := s.submit(s.producer(s.client()), 3) // the last is still open
					sent := []appended{next(s, promptly, s.actors[1].appends), next(s, promptly, s.actors[1].appends)}
					sent[1].answer(refuse(rest)) // a refusal overtakes a write that waits
					synctest.Wait()
					sent[0].answer(refuse(first))
					synctest.Wait()
					s.elect(2)

					for i, receipt := range receipts {
						again := next(s, promptly, s.actors[2].appends)
						if i < len(sent) && !bytes.Equal(again.batch, sent[i].batch) {
							s.t.Fatalf("batch %d came back changed or out of turn", i)
						}
						again.store(int64(i))
						s.wantOffset(receipt, int64(i))
					}
				})
			})
		}
	}
}

// P4
func TestAWriteThatRunsOutOfTimeSaysWhyAndWhatBecameOfIt(t *testing.T) {
	tooFew := wire.Unavailable.Errorf("too few in-sync replicas")
	for name, test := range map[string]struct {
		before, after func(*stage) // the write
		phrase        string
		unknown       bool
	}{
		"refused by two leaders": {phrase: "too few in-sync", after: func(s *stage) {
			next(s, promptly, s.actors[1].appends).answer(refuse(wire.NotLeader))
			synctest.Wait()
			s.elect(2)
		}},
		"refused slowly": {phrase: "too few in-sync", after: func(s *stage) {
			for range 6 { // the timeout comes during the last
				attempt := next(s, time.Second, s.actors[1].appends)
				time.Sleep(850 * time.Millisecond)
				attempt.answer(refuse(tooFew))
			}
		}},
		"unknown, then refused": {phrase: "too few in-sync", unknown: true, after: func(s *stage) {
			next(s, promptly, s.actors[1].appends).answer(refuse(wire.OutcomeUnknown))
			synctest.Wait()
			s.elect(2)
		}},
		"unanswered, then refused":   {phrase: "too few in-sync", unknown: true, after: func(s *stage) { s.elect(2) }},
		"unanswered, then no leader": {phrase: "no leader", unknown: true, after: func(s *stage) { s.elect(0) }},
		"no leader":                  {phrase: "no leader", before: func(s *stage) { s.elect(0) }},
		"no quorum": {phrase: "no quorum", before: func(s *stage) {
			s.actors[1].kill()
			s.actors[2].cutOff()
			s.actors[3].cutOff()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			onStage(t, []int{1}, func(s *stage) {
				s.refuseAll(2, tooFew)
				p := s.producer(s.client(client.Timeout(5 * time.Second)))
				if test.before != nil {
					test.before(s)
				}
				synctest.Wait()
				s.Must(p.Send(s.Ctx, value("x")))
				if synctest.Wait(); test.after != nil {
					test.after(s)
				}
				err := p.Flush(s.Ctx)
				wantError(s.t, err, client.ErrUnavailable, test.phrase)
				if errors.Is(err, client.ErrOutcomeUnknown) != test.unknown {
					s.t.Errorf("got %q", err)
				}
			})
		})
	}
}

func TestOnePollServesATopicUntilItsLastUserLeaves(t *testing.T) {
	onStage(t, []int{1}, func(s *stage) {
		pollsInAMinute := func() (polls int) {
			time.Sleep(time.Minute)
			s.mu.Lock()
			defer s.mu.Unlock()
			for _, a := range s.actors {
				polls, a.polls = polls+a.polls, 0
			}
			return polls
		}
		c := s.client()
		first, second, consumer := s.producer(c), s.producer(c), s.consumer(c)
		s.Must(first.Close(s.Ctx))
		if polls := pollsInAMinute(); polls < 59 || polls > 61 {
			s.t.Errorf("%d polls in a minute", polls)
		}
		s.Must(second.Close(s.Ctx))
		consumer.Close()
		if polls := pollsInAMinute(); polls > 1 {
			s.t.Errorf("%d polls with nobody to hear", polls)
		}
	})
}

// C3
func TestAProducerNoticesANewClusterInTheOldOnesPlace(t *testing.T) {
	onStage(t, []int{1}, func(s *stage) {
		p := s.producer(s.client())
		s.change(func(layout *leatv1.DescribeTopicResponse) { layout.Revision, layout.Topic.Id = 1, 2 })
		s.refuseAll(1, wire.NotLeader)
		s.submit(p, 1)
		s.within(hangCost, func() { wantError(s.t, p.Flush(s.Ctx), client.ErrTopicNotFound) })
	})
}
