package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/state"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
)

// An outbox has a session's commands until they are stored.
type outbox struct {
	host    *service.Host
	outlets map[string]*outlet // by topic
	// dirty is set by a command. settled is a moment by which all before that were stored.
	dirty   bool
	settled time.Time

	mu sync.Mutex
	// unsure has each partition's latest receipt, which stands for the earlier ones too.
	unsure map[stream]client.Receipt
	sent   wire.Signal
}

// An outlet is the caller's producer for one topic.
type outlet struct {
	box      *outbox
	topic    string
	producer *client.Producer
	release  func()
}

type stream struct {
	outlet    *outlet
	partition int
}

func newOutbox(host *service.Host) *outbox {
	return &outbox{host: host, outlets: map[string]*outlet{}, unsure: map[stream]client.Receipt{}, sent: wire.NewSignal()}
}

// to returns the outlet for a lane's commands, if the caller has the right.
func (o *outbox) to(ctx context.Context, a state.Address) (*outlet, error) {
	topic := topicOf(a)
	if out := o.outlets[topic]; out != nil {
		err := out.producer.Verify(ctx)
		if out.producer.Err() == nil {
			return out, out.explain(err)
		}
		// Its topic may have a namesake by now, or it has failed another of the caller's requests.
		if _, err := o.settle(ctx, time.Time{}); err != nil {
			return nil, err
		}
		out.release()
		delete(o.outlets, topic)
	}
	err := auth.Authorize(ctx, auth.Write, topic)
	if err != nil {
		return nil, err
	}
	out := &outlet{box: o, topic: topic}
	if out.producer, out.release, err = o.host.Producer(ctx, topic, service.AnyPartition); err != nil {
		return nil, out.explain(err)
	}
	o.outlets[topic] = out
	return out, nil
}

func (out *outlet) send(ctx context.Context, record client.Record) error {
	receipt, err := out.producer.Submit(ctx, record)
	if err != nil {
		return out.explain(err)
	}
	o := out.box
	o.dirty = true
	o.mu.Lock()
	o.unsure[stream{out, receipt.Partition}] = receipt
	o.mu.Unlock()
	o.sent.Raise()
	return nil
}

func (out *outlet) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, client.ErrOutcomeUnknown):
		return fmt.Errorf("a command may not have been stored: %w", err)
	default:
		return fmt.Errorf("a command was not stored: %w", err)
	}
}

// watch returns once a command has failed, or ctx has ended.
func (o *outbox) watch(ctx context.Context) error {
	for {
		select {
		case <-o.sent:
			if err := o.await(ctx); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// await returns once the commands so far are stored.
func (o *outbox) await(ctx context.Context) error {
	o.mu.Lock()
	receipts := maps.Clone(o.unsure)
	o.mu.Unlock()
	for s, receipt := range receipts {
		if _, err := receipt.Wait(ctx); err != nil {
			return s.outlet.explain(err)
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.unsure, func(s stream, latest client.Receipt) bool { return latest.SharesFate(receipts[s]) })
	return nil
}

// settle is await for a request that came at some moment. It returns the moment from which a
// barrier covers both what came before the request and these commands.
func (o *outbox) settle(ctx context.Context, came time.Time) (time.Time, error) {
	if o.dirty {
		if err := o.await(ctx); err != nil {
			return came, err
		}
		o.dirty, o.settled = false, time.Now()
	}
	if o.settled.After(came) {
		return o.settled, nil
	}
	return came, nil
}

// close awaits the commands, and gives the producers back.
func (o *outbox) close(ctx context.Context) error {
	err := o.await(ctx)
	for _, out := range o.outlets {
		out.release()
	}
	return err
}
