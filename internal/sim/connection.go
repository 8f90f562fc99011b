package sim

import (
	"slices"
	"time"

	"github.com/leatstream/leat/spu/replica"
)

// A route is what the controller once said of a partition's leader.
type route struct {
	leader   *node
	revision uint64
}

// lookUp returns the latest route, or the old one if the controller is out of reach.
func (p *partition) lookUp(old route) route {
	if !p.connected(clientHost, controllerHost) {
		return old
	}
	return route{p.leader(), p.controller.state.View().Revision()}
}

// A connection is a client's stream to a node. When the client gives it up, what
// it has sent can still arrive (P2).
type connection struct {
	server    *process
	partition *partition
	revision  uint64
	out, in   *pipe
	backlog   []func()
	broken    func()
}

// connect returns nil if the route leads nowhere.
func (p *partition) connect(r route, broken func()) *connection {
	if r.leader == nil || !r.leader.serving() {
		return nil
	}
	server := r.leader.running
	c := &connection{
		server: server, partition: p, revision: r.revision, broken: broken,
		out: p.pipeTo(server, clientHost), in: &pipe{world: p.world, from: server.id, to: clientHost},
	}
	server.clients = append(slices.DeleteFunc(server.clients, (*connection).abandoned), c)
	return c
}

// request has the node handle something, once it knows as much as the route does.
func (c *connection) request(handle func(*replica.Replica)) {
	c.out.send(func() {
		c.backlog = append(c.backlog, func() {
			if r := c.server.set.Replica(c.partition.logID.Topic, 0); r != nil {
				handle(r)
			} else {
				c.reply(c.broken)
			}
		})
		if len(c.backlog) == 1 {
			c.server.await(c.catchUp)
		}
	})
}

func (c *connection) catchUp() (done bool) {
	if c.server.revision < c.revision {
		return c.abandoned()
	}
	for _, handle := range c.backlog {
		handle()
	}
	c.backlog = nil
	return true
}

func (c *connection) reply(deliver func()) {
	if c.server.alive() {
		c.in.send(deliver)
	}
}

// awaitProgress calls then with the replica's progress, once that is enough.
func (c *connection) awaitProgress(r *replica.Replica, enough func(replica.Progress) bool, then func(replica.Progress)) {
	var changed <-chan struct{}
	c.server.await(func() bool {
		if changed != nil {
			select {
			case <-changed:
			default:
				return c.abandoned()
			}
		}
		progress, err := r.Progress()
		switch {
		case err != nil:
			c.reply(c.broken)
		case enough(progress):
			then(progress)
		default:
			changed = progress.Changed
			return false
		}
		return true
	})
}

func (c *connection) hangUp()         { c.in.send(c.broken) }
func (c *connection) abandoned() bool { return c.in.closed }

func (c *connection) abandon() {
	if c != nil {
		c.in.closed = true
	}
}

// backoff is a client's pause before it tries again.
func (w *world) backoff(failures int) time.Duration {
	return w.upTo(5 * time.Millisecond << min(2*failures, 7))
}
