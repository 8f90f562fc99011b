package localcluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

// askInterval paces questions to nodes that are busy starting.
const askInterval = 10 * time.Millisecond

// A startup is one attempt to bring every node online. Controllers that have their
// data go first, because only a quorum can say which nodes were removed or replaced.
type startup struct {
	*Cluster
	stopped  []*node        // not running, and not launched yet
	silent   map[*node]bool // running, but not answering
	launches map[*node]*launch
	timeout  time.Duration
	report   Report
}

func (s *startup) run(ctx context.Context, timeout time.Duration) error {
	s.timeout = timeout
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer func() {
		for _, l := range s.launches {
			l.end()
		}
	}()
	if len(s.voters()) > 0 {
		r, err := s.regainQuorum(ctx)
		if err == nil {
			err = s.heed(ctx, r)
		}
		if err != nil {
			return err
		}
	}
	s.launchStopped(ctx, func(*node) bool { return true })
	r, err := s.await(ctx, func(r roster) bool { return len(s.awaited(r)) == 0 })
	if err != nil {
		return err
	}
	return s.conclude(ctx, r)
}

// voters returns the controllers that the cluster has taken in: none, if it is yet to be founded.
func (s *startup) voters() []*node {
	return filter(s.controllers(), func(n *node) bool { return !n.New })
}

func isMajority(some, all []*node) bool { return 2*len(some) > len(all) }

func (s *startup) regainQuorum(ctx context.Context) (roster, error) {
	if r, _ := ask(ctx, s.serving()); r.isCurrent() {
		return r, nil
	}
	if voters := s.voters(); !isMajority(filter(voters, (*node).hasData), voters) {
		n := filter(voters, func(n *node) bool { return !n.hasData() })[0]
		return nil, fmt.Errorf("node %d has lost its data folder, %s, and too few controllers have theirs; restore it, go on from another controller with `leat cluster recover`, or start afresh with `leat cluster delete`", n.ID, n.dataDir())
	}
	s.launchSurvivor(ctx)
	s.launchStopped(ctx, func(n *node) bool { return s.isController(n) && n.hasData() })
	return s.await(ctx, func(roster) bool { return true })
}

func (s *startup) launchStopped(ctx context.Context, which func(*node) bool) {
	for _, n := range filter(s.stopped, which) {
		if !n.New && !n.hasData() {
			s.report.Refilled = append(s.report.Refilled, n.ID)
		}
		s.launches[n] = s.launch(ctx, n)
	}
	s.stopped = filter(s.stopped, func(n *node) bool { return s.launches[n] == nil })
}

// heed deals with the nodes that the cluster has removed, or whose data it has given up.
func (s *startup) heed(ctx context.Context, r roster) error {
	for _, n := range s.members() {
		var err error
		switch listed, ok := r.find(n); {
		case !ok && !n.New:
			s.forget(n)
			err = s.Retire(ctx, n.ID)
		case listed.State == "vacant" && n.hasData() && s.survivor() != nil: // the recovered metadata may be behind
		case listed.State == "vacant":
			s.forget(n)
			s.stopped = append(s.stopped, n)
			err = n.vacate(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *startup) forget(n *node) {
	if l := s.launches[n]; l != nil {
		l.end()
	}
	delete(s.launches, n)
	delete(s.silent, n)
	s.stopped = filter(s.stopped, func(other *node) bool { return other != n })
}

// await returns a current roster that is good enough, unless there can be none.
func (s *startup) await(ctx context.Context, enough func(roster) bool) (roster, error) {
	for {
		r, _ := ask(ctx, s.serving())
		if r.isCurrent() && enough(r) {
			return r, nil
		}
		if ctx.Err() == nil && s.isHopeless() {
			return nil, s.failures()
		}
		if !wire.Pause(ctx, askInterval) {
			return nil, s.explainWait(ctx, r)
		}
	}
}

func (s *startup) conclude(ctx context.Context, r roster) error {
	for _, n := range s.members() {
		if _, ok := r.find(n); ok {
			n.New, n.Survivor = false, false
		}
		if s.launches[n] != nil && !s.hasFailed(n) {
			s.report.Started = append(s.report.Started, n.ID)
		}
		// It may have been silent for want of the nodes that are now back.
		if s.silent[n] && len(s.launches) > 0 {
			_, answers, _ := n.probe(ctx)
			s.silent[n] = !answers
		}
	}
	return errors.Join(s.failures(), s.save())
}
