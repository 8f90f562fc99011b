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
	var sent *submission // nil unless records were queued
	write := func(producer *client.Producer) (err error) {
		if sent, err = s.submit(ctx, producer, request); err != nil {
			return err
		}
		return sent.wait(ctx)
	}
	to := service.Target{Topic: request.GetTopic(), Partition: service.AnyPartition, ProducerID: request.GetProducerId()}
	switch err := s.Produce(ctx, to, write, func() bool { sent = nil; return true }); {
	case sent == nil:
		return nil, nothingStored(err)
	case err != nil && !sent.allowPartial:
		return nil, err
	}
	return sent.reply, nil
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
