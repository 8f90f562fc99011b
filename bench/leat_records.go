package main

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/leatstream/leat/internal/load"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// maxUnanswered is what records.proto allows a producer ID.
const maxUnanswered = 32

// A stubTopic is a node as a generated stub reaches it, with none of leat's gRPC settings.
type stubTopic struct {
	*leatNode
	conn      *grpc.ClientConn
	newSender func(context.Context, sender) (requester, error)
}

func overRecords(newSender func(context.Context, sender) (requester, error)) func(*leatNode) (broker, error) {
	return func(node *leatNode) (broker, error) {
		transport := insecure.NewCredentials()
		if node.access.tls != nil {
			transport = credentials.NewTLS(node.access.tls)
		}
		conn, err := grpc.NewClient(node.address, grpc.WithTransportCredentials(transport))
		return stubTopic{node, conn, newSender}, err
	}
}

func (t stubTopic) close() {
	t.conn.Close()
	t.leatNode.close()
}

func (t stubTopic) withToken(ctx context.Context) context.Context {
	if t.access.token == "" {
		return ctx
	}
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+t.access.token)
}

func (t stubTopic) Producer(ctx context.Context) (load.Producer, error) {
	s, err := t.newSender(t.withToken(ctx), sender{t, leatv1.NewRecordsClient(t.conn), &leatv1.SendRequest{Topic: t.Name}})
	return &batcher{requester: s}, err
}

func (t stubTopic) Consume(ctx context.Context, each func(value []byte) error) error {
	ctx, cancel := context.WithCancel(t.withToken(ctx))
	defer cancel()
	replies, err := leatv1.NewRecordsClient(t.conn).Subscribe(ctx, &leatv1.ReadRequest{Topic: t.Name, StopAtEnd: true})
	if err != nil {
		return err
	}
	for {
		reply, err := replies.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, record := range reply.GetRecords() {
			if err := each(record.GetValue()); err != nil {
				return err
			}
		}
	}
}

// A sender calls Send. It fills the same request each time.
type sender struct {
	topic   stubTopic
	stub    leatv1.RecordsClient
	request *leatv1.SendRequest
}

func unarySender(_ context.Context, s sender) (requester, error) { return s, nil }

func (s sender) add(value []byte) {
	records := s.request.GetRecords()
	n := len(records)
	if n == cap(records) || records[:n+1][n] == nil {
		records = append(records, new(leatv1.ProducerRecord))
	}
	s.request.Records = records[:n+1]
	record := s.request.GetRecords()[n]
	record.Value = append(record.Value[:0], value...)
}

func (s sender) send(ctx context.Context) error {
	_, err := s.stub.Send(s.topic.withToken(ctx), s.request)
	s.request.Records = s.request.GetRecords()[:0]
	return err
}

func (sender) await() error { return nil }

func (sender) Close() {}

// A streamer sends ahead of the answers.
type streamer struct {
	sender
	stream     leatv1.Records_SendStreamClient
	cancel     func()
	unanswered int
}

func streamSender(ctx context.Context, s sender) (requester, error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := s.stub.SendStream(ctx)
	if err != nil {
		cancel()
		return nil, err
	}
	return &streamer{sender: s, stream: stream, cancel: cancel}, nil
}

func numberedSender(ctx context.Context, s sender) (requester, error) {
	producer, err := s.stub.NewProducer(ctx, &leatv1.NewProducerRequest{Topic: s.topic.Name})
	if err != nil {
		return nil, err
	}
	s.request.ProducerId = producer.GetProducerId()
	return streamSender(ctx, s)
}

func (s *streamer) send(context.Context) error {
	if s.request.GetProducerId() != "" {
		s.request.Sequence++
	}
	if err := s.stream.Send(s.request); err != nil && !errors.Is(err, io.EOF) { // Recv has the cause of that
		return err
	}
	s.request.Records = s.request.GetRecords()[:0]
	s.unanswered++
	return s.awaitAllBut(maxUnanswered - 1)
}

func (s *streamer) await() error { return s.awaitAllBut(0) }

func (s *streamer) awaitAllBut(n int) error {
	for ; s.unanswered > n; s.unanswered-- {
		if _, err := s.stream.Recv(); err != nil {
			return err
		}
	}
	return nil
}

func (s *streamer) Close() { s.cancel() }
