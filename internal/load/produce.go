package load

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// Produce writes the workload as fast as the sink takes it. The clock runs from
// the first record to the last acknowledgement.
func Produce(ctx context.Context, sink Sink, w Workload) (*Manifest, Throughput, error) {
	if err := w.Validate(); err != nil {
		return nil, Throughput{}, err
	}
	manifest := newManifest(w)
	producers := make([]Producer, len(manifest.sent))
	for i := range producers {
		producer, err := sink.Producer(ctx)
		if err != nil {
			return nil, Throughput{}, err
		}
		defer producer.Close()
		producers[i] = producer
	}

	start := time.Now()
	until, stop := w.startDeadline()
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	for i, producer := range producers {
		group.Go(func() error { return newSender(producer, w, manifest, i).run(ctx, until, int64(w.InFlight)) })
	}
	if err := group.Wait(); err != nil {
		return nil, Throughput{}, err
	}
	return manifest, Throughput{Records: manifest.Count(), Bytes: manifest.Bytes(), Elapsed: time.Since(start)}, nil
}

// A sender feeds one producer its share of a manifest's records.
type sender struct {
	producer   Producer
	manifest   *Manifest
	index      int
	next       int64 // the number of the record to send
	sent       int64
	key, value []byte
}

func newSender(producer Producer, w Workload, manifest *Manifest, index int) *sender {
	s := &sender{producer: producer, manifest: manifest, index: index, next: int64(index), value: make([]byte, w.RecordSize)}
	if w.Keys > 0 {
		s.key = make([]byte, numberSize)
	}
	return s
}

func (s *sender) run(ctx context.Context, until *deadline, inFlight int64) error {
	for until.allows(s.next) {
		if err := s.send(ctx); err != nil {
			return err
		}
		if inFlight > 0 && s.sent%inFlight == 0 {
			if err := s.flush(ctx); err != nil {
				return err
			}
		}
	}
	return s.flush(ctx)
}

func (s *sender) send(ctx context.Context) error {
	s.manifest.records.fill(s.value, s.next)
	if s.key != nil {
		putNumber(s.key, s.next%s.manifest.lanes)
	}
	s.next += int64(len(s.manifest.sent))
	s.sent++
	return s.producer.Send(ctx, s.key, s.value)
}

// flush waits for what has been sent, and enters it in the manifest.
func (s *sender) flush(ctx context.Context) error {
	s.manifest.sent[s.index] = s.sent
	return s.producer.Flush(ctx)
}
