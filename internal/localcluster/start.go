package localcluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// MaxNodes is the most that a local cluster can have.
const MaxNodes = 32

// Options are what a user asks of a start.
type Options struct {
	// Nodes is how many there should be. Zero is as many as before, or else one.
	Nodes int
	Ports Ports
	// Folders take the place of the earlier ones where they are set.
	Folders Folders
	// Origins, if there are any, take the place of those whose pages may use Web Agents.
	Origins []string
	// Timeout bounds the wait for the nodes to come online.
	Timeout time.Duration
}

// A Report says what a start did.
type Report struct {
	// Started has the IDs of the nodes that were not running, and Refilled those of
	// them that had lost their data, or whose data had been given up.
	Started, Refilled []int
}

// Start creates the cluster if need be, and starts whichever nodes are not
// running. It returns once all are online. If it fails, a new cluster is erased
// but for its logs, and of an old one only the nodes that serve are left running.
func (c *Cluster) Start(ctx context.Context, options Options) (Report, error) {
	isNew := !c.Exists()
	if err := c.grow(options.Nodes); err != nil {
		return Report{}, err
	}
	s, err := c.survey(ctx)
	if err != nil {
		return Report{}, err
	}
	running := len(s.stopped) < len(c.members())
	if err := c.setPorts(options.Ports, running); err != nil {
		return Report{}, err
	}
	if err := c.setFolders(options.Folders, running); err != nil {
		return Report{}, err
	}
	if err := c.setOrigins(options.Origins, running); err != nil {
		return Report{}, err
	}
	if err := c.chooseAddresses(s.stopped); err != nil {
		return Report{}, err
	}
	// Saved first, so that the nodes can be stopped even if this command is killed.
	if err := c.save(); err != nil {
		return Report{}, err
	}
	if err = s.run(ctx, options.Timeout); err != nil && isNew {
		err = errors.Join(err, c.erase(context.WithoutCancel(ctx)))
	}
	return s.report, err
}

// grow adds nodes until there have been count. One that was removed still counts,
// so that repeating a start neither brings it back nor finds a successor for it.
func (c *Cluster) grow(count int) error {
	switch have := len(c.members()); {
	case count == 0:
		count = 1
	case count < have:
		return fmt.Errorf("the local cluster has %d nodes, not %d; leave out --spu, or take nodes out with `leat node drain` and `leat node remove`", have, count)
	case len(c.nodes) == 2 && have == 2 && count > 2:
		return errors.New("a local cluster of two nodes cannot grow, since node 2 would have to become a controller; start afresh with `leat cluster delete`")
	}
	for id := len(c.nodes) + 1; id <= count; id++ {
		n := newNode(c.dir, id)
		if id > 1 {
			n.Port, n.HTTPPort = c.nodes[0].Port, c.nodes[0].HTTPPort
		}
		c.nodes = append(c.nodes, n)
	}
	return nil
}

// survey finds out which nodes are running, and which of those answer.
func (c *Cluster) survey(ctx context.Context) (*startup, error) {
	s := &startup{Cluster: c, launches: map[*node]*launch{}, silent: map[*node]bool{}}
	var mu sync.Mutex
	err := eachAtOnce(c.members(), func(n *node) error {
		running, answers, err := n.probe(ctx)
		mu.Lock()
		defer mu.Unlock()
		if !running {
			s.stopped = append(s.stopped, n)
		} else if !answers {
			s.silent[n] = true
		}
		return err
	})
	slices.SortFunc(s.stopped, func(a, b *node) int { return a.ID - b.ID })
	return s, err
}

func (n *node) probe(ctx context.Context) (running, answers bool, err error) {
	if pid, err := claimant(n.claimPath()); pid == 0 {
		return false, false, err
	}
	if n.Addr != "" {
		if _, err := ask(ctx, []*node{n}); err == nil {
			return true, true, nil
		}
	}
	// It may have been on its way out, as it is just after a kill.
	if err := n.awaitExit(ctx, exitGrace); !errors.Is(err, errStillRunning) {
		return false, false, err
	}
	return true, false, nil
}
