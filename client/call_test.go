package client_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
)

// hangCost is what one hung node may cost a call.
const hangCost = 3 * time.Second

func TestConnectNeedsOneAddressToAnswer(t *testing.T) {
	onStage(t, []int{1}, func(s *stage) {
		all := client.Addresses(s.actors[1].address, s.actors[2].address, s.actors[3].address)
		s.actors[1].hang()
		s.actors[2].kill()
		s.actors[3].cutOff()
		s.within(promptly, func() { s.client(all) })

		s.actors[3].hang()
		s.within(3*time.Second, func() {
			_, err := s.connect(all)
			wantError(s.t, err, client.ErrUnavailable, "no leat cluster answers at node-1:9003, node-2")
		})
	})
}

// faults are the ways in which a node can be of no use.
var faults = map[string]func(*actor){
	"killed":  (*actor).kill,
	"hung":    func(a *actor) { a.hang() },
	"cut off": (*actor).cutOff,
}

func TestCallsGoOnWithoutTheOnlyNodeThatWasNamed(t *testing.T) {
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			onStage(t, []int{1}, func(s *stage) {
				writer, reader := s.client().Admin(), s.client().Admin()
				fault(s.actors[1])
				s.within(hangCost, func() { s.Must(writer.CreateTopic(s.Ctx, "first")) })
				s.within(promptly, func() { s.Must(writer.CreateTopic(s.Ctx, "second")) })
				s.within(hangCost, func() {
					if health, err := reader.Health(s.Ctx); err != nil || len(health.Problems) > 0 {
						s.t.Errorf("got %v, %v", health, err)
					}
				})
			})
		})
	}
}

func TestACallLeavesACutOffNodeThatSitsOnIt(t *testing.T) {
	onStage(t, []int{1}, func(s *stage) {
		s.actors[1].cutOff()
		s.actors[1].onCommand(func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
		s.within(hangCost, func() { s.Must(s.client().Admin().CreateTopic(s.Ctx, "new")) })
	})
}

func TestASlowCallIsLeftToFinish(t *testing.T) {
	onStage(t, []int{1}, func(s *stage) {
		const slow = 25 * time.Second
		for _, a := range s.actors {
			a.onCommand(func(ctx context.Context) error { wire.Pause(ctx, slow); return ctx.Err() })
		}
		s.within(slow, func() { s.Must(s.client().Admin().CreateTopic(s.Ctx, "huge")) })
	})
}

// C2, P4
func TestACallThatRunsOutOfTimeGivesTheClustersReason(t *testing.T) {
	onStage(t, []int{1}, func(s *stage) {
		admin := s.client().Admin()
		s.actors[1].cutOff()
		s.actors[2].cutOff()
		s.actors[3].kill()
		err := admin.CreateTopic(s.Ctx, "refused")
		wantError(s.t, err, client.ErrUnavailable, "no quorum")
		if errors.Is(err, client.ErrOutcomeUnknown) || strings.Contains(err.Error(), "no leat cluster") {
			s.t.Errorf("every node refused, and the error is %q", err)
		}
		health, err := admin.Health(s.Ctx)
		if err != nil || len(health.Problems) != 1 {
			s.t.Errorf("got %v, %v", health, err)
		}

		s.actors[2].hang()
		err = admin.CreateTopic(s.Ctx, "maybe")
		wantError(s.t, err, client.ErrOutcomeUnknown, "no quorum")
	})
}

func TestSlowRefusalsAreNoUnknownOutcome(t *testing.T) {
	onStage(t, []int{1}, func(s *stage) {
		admin := s.client(client.Timeout(5 * time.Second)).Admin()
		for _, a := range s.actors {
			a.onCommand(func(ctx context.Context) error {
				wire.Pause(ctx, 300*time.Millisecond) // as a node waits for a leader
				return errNoQuorum
			})
		}
		for range 10 {
			if err := admin.CreateTopic(s.Ctx, "refused"); !errors.Is(err, client.ErrUnavailable) || errors.Is(err, client.ErrOutcomeUnknown) {
				s.t.Fatalf("every node refused, and the error is %q", err)
			}
		}
	})
}

func TestPartitionsAreListedWhateverTheirLeadersDo(t *testing.T) {
	onStage(t, []int{1, 2, 3, 0}, func(s *stage) {
		admin := s.client().Admin()
		s.actors[2].hang()
		s.actors[3].hang()
		s.within(hangCost, func() {
			partitions, err := admin.Partitions(s.Ctx, topic)
			s.Must(errors.Join(err, partitions[0].Err))
			wantError(s.t, partitions[1].Err, client.ErrUnavailable, "node-2")
			wantError(s.t, partitions[2].Err, client.ErrUnavailable, "node-3")
			wantError(s.t, partitions[3].Err, client.ErrUnavailable, "no leader")
			if err := errors.Join(partitions[1].Err, partitions[2].Err); strings.Contains(err.Error(), "desc =") {
				s.t.Errorf("got gRPC's own words: %v", err)
			}
		})
	})
}

func TestANumberOutOfRangeNamesNoOtherNodeOrPartition(t *testing.T) {
	onStage(t, []int{1}, func(s *stage) {
		admin := s.client().Admin()
		wantError(s.t, admin.RemoveNode(s.Ctx, 1<<32+1), client.ErrInvalid, "no node 4294967297")
		wantError(s.t, admin.MovePartition(s.Ctx, topic, 0, 1, -2), client.ErrInvalid, "no node -2")
		_, err := admin.ElectLeader(s.Ctx, topic, 1<<32, true)
		wantError(s.t, err, client.ErrInvalid, "no partition")
	})
}
