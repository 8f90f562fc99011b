// Package agent is the service behind Web Agents. It keeps a node's copy of every lane up
// with the types' topics, and serves the lanes over WARP and plain HTTP.
package agent

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/agent/state"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/budget"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
)

// Limits are explained in docs/limits.md.
type Limits struct {
	// MessageBytes bounds a message from a client.
	MessageBytes int
	// QueueBytes bounds the events that wait for one client.
	QueueBytes int
	// Stall is how long a client may take over one piece of what it is sent.
	Stall time.Duration
	// Patience is how long a request waits for the cluster to answer.
	Patience time.Duration
}

// DefaultLimits are those of Serve.
func DefaultLimits() Limits {
	return Limits{MessageBytes: 16 << 20, QueueBytes: 32 << 20, Stall: 30 * time.Second, Patience: 30 * time.Second}
}

// Serve adds Web Agents to a node. Their feeds are a service of their own.
func Serve(host *service.Host) error { return DefaultLimits().Serve(host) }

// Serve adds Web Agents to a node, with these limits.
func (l Limits) Serve(host *service.Host) error { return l.newServer(host).start() }

func (l Limits) newServer(host *service.Host) *server {
	s := &server{Host: host, Limits: l, parsing: budget.NewBuffer(host.Memory), meters: newMeters(), warning: rate.Sometimes{Interval: 10 * time.Second}}
	s.catalog, s.taps, s.sessions = newCatalog(s), newTaps(s), newSessions(host.Memory)
	return s
}

func (s *server) start() error {
	s.HandleSocket(http.HandlerFunc(s.serveSocket))
	s.Share("GET /agents/{node...}", http.HandlerFunc(s.serveLane))
	s.Go(s.catalog.follow)
	s.Go(func() { s.sessions.enforceBudget(s.Draining) })
	return s.Metrics.Register(collector{s})
}

type server struct {
	*service.Host
	Limits
	store    state.Store
	catalog  *catalog
	taps     *taps
	sessions *sessions
	// parsing bounds the memory of the messages that have many items.
	parsing budget.Buffer
	meters  meters
	warning rate.Sometimes
}

// A target is the lane that a request names, in the client's spelling.
type target struct{ node, lane string }

// find returns a lane. It is not found only if it did not exist when the request came.
func (s *server) find(ctx context.Context, t target, came time.Time) (state.Address, error) {
	if address, err := s.store.Find(t.node, t.lane); err == nil {
		return address, nil
	}
	if err := s.catalog.refresh(ctx, came); err != nil {
		return state.Address{}, err
	}
	return s.store.Find(t.node, t.lane)
}

func isNotFound(err error) bool {
	return errors.Is(err, state.ErrNoNode) || errors.Is(err, state.ErrNoLane)
}

// topicOf is where a lane's commands go, and so what rights to the lane are rights to.
func topicOf(a state.Address) string {
	if a.Lane.Kind == spec.Command {
		return a.Lane.Topic
	}
	return a.Type.Topic()
}

// read calls look once the caller is known to have the right, and the lane has all that was
// committed before the request came. Until look returns, no other lane can take its name.
func (s *server) read(ctx context.Context, t target, came time.Time, prepare func(state.Address) error, look func() error) error {
	for {
		address, err := s.find(ctx, t, came)
		if err == nil {
			err = auth.Authorize(ctx, auth.Read, topicOf(address))
		}
		if err != nil {
			return err
		}
		if err = prepare(address); err == nil && address.Origin != "" {
			err = s.catalog.catchUp(ctx, address.Origin, came)
		}
		if same, err := s.lookIfSame(t, address, err, look); same {
			return err
		}
	}
}

func (s *server) lookIfSame(t target, found state.Address, failure error, look func() error) (same bool, err error) {
	s.catalog.mu.RLock()
	defer s.catalog.mu.RUnlock()
	if now, _ := s.store.Find(t.node, t.lane); now.Type != found.Type {
		return false, nil
	} else if failure != nil {
		return true, failure
	}
	return true, look()
}

// persist repeats an attempt at the cluster for as long as it is worth it.
func (s *server) persist(ctx context.Context, attempt func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, s.Patience)
	defer cancel()
	for backoff := (wire.Backoff{}); ; {
		err := attempt(limited)
		switch {
		case err == nil, !wire.Passing(err) && limited.Err() == nil:
			return err
		case backoff.Wait(limited):
		case ctx.Err() != nil:
			return context.Cause(ctx)
		default:
			return wire.Unavailable.Errorf("the cluster has not answered for %s; see `leat cluster status`, or try another node", s.Patience)
		}
	}
}

// await waits for an event on behalf of a request, from something that has a life of its own.
func await(request, life context.Context, event <-chan struct{}) error {
	select {
	case <-event:
	case <-life.Done():
	case <-request.Done():
	}
	return cmp.Or(context.Cause(request), context.Cause(life))
}
