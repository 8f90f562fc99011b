package records

import (
	"context"
	"fmt"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func (s *server) newProducer(ctx context.Context, receive func(any) error) (any, error) {
	request := new(leatv1.NewProducerRequest)
	if err := receive(request); err != nil {
		return nil, err
	}
	c, release, err := s.clientFor(ctx, auth.Write, request.GetTopic())
	if err != nil {
		return nil, err
	}
	defer release()
	id, err := c.NewProducerID(ctx, request.GetTopic())
	return &leatv1.NewProducerResponse{ProducerId: id}, err
}

// clientFor lends the caller's client. Leaders check rights too, but only after a chain has run.
func (s *server) clientFor(ctx context.Context, action auth.Action, topic string) (_ *client.Client, release func(), err error) {
	if err := authorize(ctx, action, topic); err != nil {
		return nil, nil, err
	}
	return s.Client(ctx)
}

func authorize(ctx context.Context, action auth.Action, topic string) error {
	if topic == "" {
		return wire.Invalid.Errorf("the request names no topic: set its field topic")
	}
	return auth.Authorize(ctx, action, topic)
}

func (s *server) send(ctx context.Context, receive func(any) error) (any, error) {
	raw := &wire.Raw{Pool: &s.pool}
	if err := receive(raw); err != nil {
		return nil, err
	}
	defer raw.Release()
	request, err := decodeSendRequest(raw.Bytes())
	if err == nil {
		err = authorize(ctx, auth.Write, request.GetTopic())
	}
	if err != nil {
		return nil, nothingStored(err)
	}
	sent, stale, err := s.attempt(ctx, request)
	if stale { // the topic's name may be a new one's by now
		sent, _, err = s.attempt(ctx, request)
	}
	if err != nil && (sent == nil || !sent.allowPartial) {
		return nil, err
	}
	return sent.reply, nil
}

// attempt returns a submission if any record was queued. Stale says that it has failed with
// a producer whose topic is deleted.
func (s *server) attempt(ctx context.Context, request *sendRequest) (sent *submission, stale bool, err error) {
	producer, release, err := s.ProducerUnder(ctx, request.GetTopic(), request.GetProducerId())
	if err != nil {
		return nil, false, nothingStored(err)
	}
	defer release()
	if sent, err = s.submit(ctx, producer, request); err != nil {
		err = nothingStored(err)
	} else {
		err = sent.wait(ctx)
	}
	return sent, err != nil && service.OutlivedTopic(producer), err
}

func nothingStored(err error) error { return fmt.Errorf("%w; this request stored nothing", err) }

// A submission is a request on its way to its partitions.
type submission struct {
	bundle       *client.Bundle // until it is submitted
	receipts     []client.Receipt
	reply        *leatv1.SendResponse
	allowPartial bool
}

// submit queues all of a request's records, or with an error none.
func (s *server) submit(ctx context.Context, producer *client.Producer, request *sendRequest) (*submission, error) {
	steps, onError, err := chainOf(ctx, request)
	if err != nil {
		return nil, err
	}
	bundle, err := producer.NewBundle(client.BundleOptions{ProducerID: request.GetProducerId(), Sequence: request.GetSequence(), SizeHint: len(request.encoded) + 8*request.count})
	if err != nil {
		return nil, err
	}
	sent := &submission{bundle: bundle, allowPartial: request.GetAllowPartial(), reply: &leatv1.SendResponse{Partitions: make([]int32, 0, request.count)}}
	if len(steps) == 0 {
		err = sent.addPlain(ctx, request)
	} else {
		err = s.addTransformed(ctx, sent, request, steps, onError)
	}
	if err != nil {
		return nil, err
	}
	sent.reply.RenewProducer = bundle.Outgrown()
	sent.bundle, sent.receipts = nil, bundle.Submit(ctx)
	return sent, nil
}

func (s *submission) addPlain(ctx context.Context, request *sendRequest) error {
	for record, err := range request.records() {
		if err != nil {
			return about(&record.Record, err)
		}
		if !record.placed {
			record.Partition = s.bundle.Pick(record.Key)
		}
		if err := s.add(ctx, &record.Record); err != nil {
			return err
		}
	}
	return nil
}

func (s *submission) add(ctx context.Context, record *client.Record) error {
	if err := s.bundle.Add(ctx, record); err != nil {
		return about(record, err)
	}
	s.reply.Partitions = append(s.reply.Partitions, int32(record.Partition))
	return nil
}

// about names a record by its index in the request.
func about(record *client.Record, err error) error {
	return fmt.Errorf("records[%d]: %w", record.Offset, err)
}
