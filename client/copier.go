package client

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A Copier makes the calls behind `leat backup`, through failovers. It needs an admin's
// rights. The protos explain its messages.
type Copier struct{ client *Client }

// Copier returns the calls that copy a cluster's contents out and in.
func (a *Admin) Copier() Copier { return Copier{a.client} }

// Topics returns every topic, by name.
func (c Copier) Topics(ctx context.Context) ([]*leatv1.Topic, error) {
	response, err := query(ctx, c.client, leatv1.AdminClient.ListTopics, new(leatv1.ListTopicsRequest))
	return response.GetTopics(), err
}

// ExportMetadata returns a page of metadata.
func (c Copier) ExportMetadata(ctx context.Context, request *leatv1.ExportMetadataRequest) (*leatv1.ExportMetadataResponse, error) {
	return query(ctx, c.client, leatv1.AdminClient.ExportMetadata, request)
}

// BeginRestore begins a restore, or takes an interrupted one up again.
func (c Copier) BeginRestore(ctx context.Context, request *leatv1.BeginRestoreRequest) (*leatv1.BeginRestoreResponse, error) {
	return command(ctx, c.client, leatv1.AdminClient.BeginRestore, request)
}

// RestoreMetadata stores exported resources.
func (c Copier) RestoreMetadata(ctx context.Context, request *leatv1.RestoreMetadataRequest) error {
	_, err := command(ctx, c.client, leatv1.AdminClient.RestoreMetadata, request)
	return err
}

// FinishRestore opens a restored cluster to its users.
func (c Copier) FinishRestore(ctx context.Context, request *leatv1.FinishRestoreRequest) (*leatv1.FinishRestoreResponse, error) {
	return command(ctx, c.client, leatv1.AdminClient.FinishRestore, request)
}

// A TopicCopier copies the logs of one topic, and is safe to share. Its calls fail with
// ErrTopicNotFound once the topic has been deleted, even if it has a namesake.
type TopicCopier struct {
	client *Client

	mu     sync.Mutex
	layout layout
	fresh  bool
}

// Topic returns a copier that looks for the topic's leaders when it is first used.
func (c Copier) Topic(topic *leatv1.Topic) *TopicCopier {
	return &TopicCopier{client: c.client, layout: layout{&leatv1.DescribeTopicResponse{Topic: topic}}}
}

// ExportLog shows take each part of a partition's copy. The batches are only lent.
func (t *TopicCopier) ExportLog(ctx context.Context, partition int32, take func(part *leatv1.ExportLogResponse, batches []byte) error) error {
	var copied *leatv1.LogCopy
	export := func(ctx context.Context, data leatv1.DataClient, route *leatv1.Route) error {
		stream, err := data.ExportLog(ctx, &leatv1.ExportLogRequest{Route: route, Partition: partition, Copy: copied})
		for err == nil {
			part := new(leatv1.ExportLogResponse)
			in := &wire.Incoming{Message: part, Pool: t.client.pool}
			if err = stream.RecvMsg(in); err == nil {
				copied, err = part.GetCopy(), take(part, in.Batches)
			}
			in.Release()
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}
	for { // The timeout is for getting nowhere, not for the whole copy.
		before := copied
		if err := t.atLeader(ctx, partition, export); !wire.Passing(err) || copied == before || ctx.Err() != nil {
			return err
		}
	}
}

// ImportLog fills in the request's route, and returns where the log then ends.
func (t *TopicCopier) ImportLog(ctx context.Context, request *leatv1.ImportLogRequest) (end int64, err error) {
	err = t.atLeader(ctx, request.GetPartition(), func(ctx context.Context, data leatv1.DataClient, route *leatv1.Route) error {
		request.Route = route
		response, err := data.ImportLog(ctx, request)
		end = response.GetEnd()
		return err
	})
	return end, err
}

func (t *TopicCopier) atLeader(ctx context.Context, partition int32, do func(context.Context, leatv1.DataClient, *leatv1.Route) error) error {
	return t.client.retry(ctx, func(ctx context.Context, patience time.Duration) error {
		l, err := t.currentLayout(ctx, patience)
		if err != nil {
			return err
		}
		if err := l.checkPartition(int(partition)); err != nil {
			return err
		}
		address, err := l.leader(int(partition))
		if err == nil {
			err = t.client.attempt(ctx, address, patience, func(ctx context.Context, conn *grpc.ClientConn) error {
				return do(ctx, leatv1.NewDataClient(conn), l.route())
			})
		}
		if err != nil {
			t.distrust(l)
		}
		return err
	})
}

func (t *TopicCopier) currentLayout(ctx context.Context, patience time.Duration) (layout, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.fresh {
		l, err := t.client.refresh(ctx, patience, t.layout)
		if err != nil {
			return layout{}, err
		}
		t.layout, t.fresh = l, true
	}
	return t.layout, nil
}

func (t *TopicCopier) distrust(l layout) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fresh = t.fresh && t.layout != l
}
