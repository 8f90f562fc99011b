package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/service"
)

const (
	ackHeader   = "Leat-Ack"
	defaultWait = 5 * time.Second
	maxWait     = 30 * time.Second
)

// A poll is one request of a member of a group.
type poll struct {
	ack   string
	leave bool
	count int
	wait  time.Duration

	from  client.ConsumerOption
	chain chain
	terms terms
}

// terms are what all of a member's requests have in common.
type terms struct{ token, topic, group, settings string }

func (p *poll) configure(r *http.Request) error {
	own := params{
		"ack":   one(&p.ack, parseText),
		"leave": one(&p.leave, parseBool),
		"count": one(&p.count, atLeast(1)),
		"wait":  one(&p.wait, parseWait),
	}
	q, err := p.chain.params().and(params{"from": one(&p.from, parseStart)}).and(own).read(r)
	if err := cmp.Or(err, refuseBody(r), q.needs("leave", "ack"), p.chain.assemble(q)); err != nil {
		return err
	}
	for name := range own {
		q.Del(name)
	}
	p.terms = terms{auth.Token(r.Context()), r.PathValue("topic"), r.PathValue("group"), q.Encode()}
	return nil
}

func parseWait(text string) (time.Duration, error) {
	wait, err := config.ParseDuration(text)
	if err == nil && (wait <= 0 || wait > maxWait) {
		err = fmt.Errorf("it must be above zero, and %s at most", maxWait)
	}
	return wait, err
}

// poll stores the position after the reply that it acknowledges, and gives the next.
func (a *api) poll(w http.ResponseWriter, r *http.Request) error {
	p := &poll{count: 1000, wait: defaultWait}
	if err := p.configure(r); err != nil {
		return err
	}
	m, err := a.memberFor(r.Context(), p)
	if err != nil {
		return err
	}
	if err = a.advance(r.Context(), m, p); p.ack == "" {
		err = cmp.Or(err, context.Cause(r.Context())) // nobody could come back for the member
	}
	if err != nil || p.leave {
		if err = cmp.Or(err, m.close()); err == nil {
			w.WriteHeader(http.StatusNoContent)
		}
		return err
	}
	ack, reply := m.ack, m.reply
	a.park(m)
	w.Header().Set("Content-Type", typeJSONLines)
	w.Header().Set("Content-Length", fmt.Sprint(len(reply)))
	w.Header().Set(ackHeader, ack)
	_, _ = service.NewSink(w, r, a.Stall).Write(reply) // a caller that has missed it asks again
	return nil
}

// advance leaves the member's reply as it is if the caller has missed it.
func (a *api) advance(ctx context.Context, m *member, p *poll) error {
	if p.ack != m.ack {
		return nil
	}
	// A caller that goes away must not cost the group a commit, or the member.
	patient, cancel := lingering(ctx)
	defer cancel()
	// What a partition has lost by moving, its new holder delivers again.
	if err := m.consumer.Commit(patient); err != nil && !errors.Is(err, client.ErrConsumerFenced) {
		return err
	} else if p.leave {
		return nil
	}
	ctx, stop := a.UntilDraining(ctx)
	defer stop(nil)
	return m.fetch(ctx, p.count, p.wait)
}

func (a *api) memberFor(ctx context.Context, p *poll) (*member, error) {
	if p.ack == "" {
		return a.join(ctx, p)
	}
	m, err := a.members.take(ctx, p.ack, p.terms)
	if err == nil && p.ack != m.ack && p.ack != m.earlier {
		a.park(m)
		return nil, errNoMember
	}
	return m, err
}

func (a *api) join(ctx context.Context, p *poll) (*member, error) {
	owner, release, err := a.Client(ctx)
	if err != nil {
		return nil, err
	}
	m, err := a.members.add(p.terms)
	if err != nil {
		release()
		return nil, err
	}
	m.release = func() { a.members.remove(m); release() }
	options := append(p.chain.consumerOptions(), m.options(a.Absence)...)
	if p.from != nil {
		options = append(options, p.from)
	}
	if m.consumer, err = owner.Consumer(ctx, p.terms.topic, options...); err != nil {
		m.release()
		return nil, err
	}
	return m, nil
}

// park keeps a member for its caller's next request.
func (a *api) park(m *member) {
	a.Go(func() {
		select {
		case m.parked <- struct{}{}:
			return
		case <-time.After(a.Absence):
		case <-a.Draining.Done():
		}
		_ = m.close() // all that was acknowledged is stored
	})
}
