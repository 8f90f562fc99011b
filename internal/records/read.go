package records

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	// namedRecords is few enough for a slow caller to finish between two commits.
	namedRecords = 500
	// maxReplyBytes fits the largest record, and a cursor that holds it as a total.
	maxReplyBytes = 160 << 20
	leaveTime     = 500 * time.Millisecond
)

// A reader is what Fetch and Subscribe share.
type reader struct {
	page
	request  *leatv1.ReadRequest
	named    bool
	options  []client.ConsumerOption
	client   *client.Client
	release  func() // the client
	consumer *client.Consumer
	inHand   bool // a record has come that the page does not take
	draining context.Context
}

func (s *server) newReader(ctx context.Context, receive func(any) error) (r *reader, err error) {
	request := new(leatv1.ReadRequest)
	if err := receive(request); err != nil {
		return nil, err
	}
	if min(request.GetMaxRecords(), request.GetMaxBytes(), request.GetWaitMs(), request.GetCommitWithinMs()) < 0 {
		return nil, wire.Invalid.Errorf("max_records, max_bytes, wait_ms and commit_within_ms cannot be negative")
	}
	r = &reader{request: request, draining: s.Draining, named: request.GetConsumer() != "" || request.GetGroup() != ""}
	r.pool, r.maxRecords = &s.pool, math.MaxInt
	if r.named {
		r.maxRecords = namedRecords
	}
	r.maxRecords = cmp.Or(int(request.GetMaxRecords()), r.maxRecords)
	r.limit = min(max(int(request.GetMaxBytes()), grpcLimit), maxReplyBytes)
	r.target = min(cmp.Or(int(request.GetMaxBytes()), defaultBytes), grpcLimit/2)
	if err := r.chooseOptions(ctx); err != nil {
		return nil, err
	}
	r.client, r.release, err = s.clientFor(ctx, auth.Read, request.GetTopic())
	return r, err
}

func (r *reader) chooseOptions(ctx context.Context) error {
	steps, onError, err := chainOf(ctx, r.request)
	if err != nil {
		return err
	}
	r.options = append(onError.ConsumerOptions(func(*client.RecordError) { r.skipped++ }), client.Chain(steps...), startOf(r.request))
	for _, partition := range r.request.GetPartitions() {
		r.options = append(r.options, client.OnlyPartitions(int(partition)))
	}
	if name := r.request.GetConsumer(); name != "" {
		r.options = append(r.options, client.Named(name), client.ManualCommit())
	}
	if name := r.request.GetGroup(); name != "" {
		r.options = append(r.options, client.Group(name), client.ManualCommit())
	}
	switch cursor := r.request.GetCursor(); {
	case len(cursor) > 0 && (r.named || checkpointOf(cursor) != nil):
		return wire.Invalid.Errorf("a consumer or a group goes on from its stored positions: pass its cursor to Commit instead")
	case len(cursor) > 0:
		r.options = append(r.options, client.FromBookmark(string(cursor)))
	case !r.named:
		r.options = append(r.options, client.Bookmarks())
	}
	return nil
}

func startOf(request *leatv1.ReadRequest) client.ConsumerOption {
	switch start := request.GetStart().(type) {
	case *leatv1.ReadRequest_StartOffset:
		return client.FromOffset(start.StartOffset)
	case *leatv1.ReadRequest_StartTimeMs:
		return client.FromTime(time.UnixMilli(start.StartTimeMs))
	case *leatv1.ReadRequest_Tail:
		return client.FromEnd(start.Tail)
	}
	return client.FromBeginning()
}

func (r *reader) open(ctx context.Context, more ...client.ConsumerOption) (err error) {
	r.consumer, err = r.client.Consumer(ctx, r.request.GetTopic(), append(more, r.options...)...)
	return err
}

// closeConsumer hands a name's partitions on. The consumer has nothing of its caller's to commit.
// A stopping node may be unable to, and ends the attempt when it closes its clients.
func (r *reader) closeConsumer() {
	consumer, closed := r.consumer, make(chan struct{})
	go func() {
		defer close(closed)
		_ = consumer.Close()
	}()
	select {
	case <-closed:
	case <-r.draining.Done():
		select {
		case <-closed:
		case <-time.After(leaveTime):
		}
	}
}

// bookmark is the cursor of a reader without a name. A record in hand is not on the page.
func (r *reader) bookmark() []byte {
	if r.inHand {
		return r.consumer.AppendBookmarkBefore(nil)
	}
	return r.consumer.AppendBookmark(nil)
}

// fill puts records on the page until they end or fail. It first tells full of each that the
// page does not take, and stops if that fails.
func (r *reader) fill(ctx context.Context, full func(sameSource bool, size int) error) error {
	for record, err := range r.consumer.Records(ctx) {
		if err != nil {
			return err
		}
		size := recordSize(&record)
		if !r.takes(&record, size) {
			r.inHand = true
			if err := full(r.sameSource(&record), size); err != nil {
				return err
			}
			r.inHand = false
		}
		r.add(&record, size)
	}
	return nil
}
