package localcluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// state is nil for a node that serves, errPending for one that may yet, and else why it does not.
func (s *startup) state(n *node) error {
	if l := s.launches[n]; l != nil {
		if err := l.outcome(); err != nil {
			return err
		}
	}
	if slices.Contains(s.stopped, n) {
		return errPending
	}
	switch pid, err := claimant(n.claimPath()); {
	case err != nil:
		return err
	case pid == 0:
		return fmt.Errorf("node %d has exited; see %s", n.ID, n.logPath())
	case s.silent[n]:
		return fmt.Errorf("node %d is running as process %d but does not answer; see %s, or stop it with `leat cluster shutdown`", n.ID, pid, n.logPath())
	}
	return nil
}

func (s *startup) serving() []*node {
	return filter(s.members(), func(n *node) bool { return s.state(n) == nil })
}

func (s *startup) hasFailed(n *node) bool {
	err := s.state(n)
	return err != nil && !errors.Is(err, errPending) && !errors.Is(err, context.DeadlineExceeded)
}

func (s *startup) failures() (err error) {
	for _, n := range filter(s.members(), s.hasFailed) {
		err = errors.Join(err, s.state(n))
	}
	return err
}

// isHopeless is false after a failure that leaves a quorum: then the others are worth starting.
func (s *startup) isHopeless() bool {
	voters := s.voters()
	hopeful := filter(voters, func(n *node) bool { return !s.hasFailed(n) && !slices.Contains(s.stopped, n) })
	return s.failures() != nil && !isMajority(hopeful, voters)
}

// awaited returns the nodes that have not failed, and are not yet doing their part.
// A controller has to vote, or the cluster would not survive the loss of another.
func (s *startup) awaited(r roster) []*node {
	return filter(s.members(), func(n *node) bool {
		listed, _ := r.find(n)
		return !s.hasFailed(n) && (s.state(n) != nil || !listed.Online || s.isController(n) && !listed.Voter && !listed.Controller)
	})
}

func (s *startup) explainWait(ctx context.Context, last roster) error {
	if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return ctx.Err()
	}
	n := append(s.awaited(last), s.members()...)[0]
	return errors.Join(s.failures(), fmt.Errorf("node %d was not online after %s; see %s, or wait longer with --timeout", n.ID, s.timeout, n.logPath()))
}
