package backup

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/client"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	// epochLeap keeps the restored cluster's epochs apart from those that the original went
	// on to have, so that a position from after the backup is refused.
	epochLeap = 1 << 12
	// epochSpread does the same, by chance, for the clusters that are restored from one backup.
	epochSpread = 1 << 20
	// A request ends with the resource that brings it to either of these.
	requestBytes     = 256 << 10
	requestResources = 1024
)

// A restoration is one try at restoring a backup.
type restoration struct {
	*Backup
	cluster  client.Copier
	progress io.Writer
}

// Restore fills an empty cluster, or goes on where an earlier call for this backup ended.
// Progress is shown the batches, from several goroutines. The notes say how the cluster
// differs from the one that was copied.
func (v *Verified) Restore(ctx context.Context, c *client.Client, progress io.Writer) (notes []string, err error) {
	r := restoration{v.backup, c.Admin().Copier(), progress}
	var epoch int32
	for _, l := range r.Logs {
		epoch = max(epoch, l.Epoch)
	}
	epoch += epochLeap + rand.Int32N(epochSpread)
	begun, err := r.cluster.BeginRestore(ctx, &leatv1.BeginRestoreRequest{BackupId: r.ID, Kinds: v.kinds, LeaderEpoch: epoch})
	if err != nil {
		return nil, err
	}
	if !begun.GetFilled() {
		err = r.fill(ctx)
	}
	var finished *leatv1.FinishRestoreResponse
	if err == nil {
		finished, err = r.cluster.FinishRestore(ctx, &leatv1.FinishRestoreRequest{BackupId: r.ID})
	}
	if err != nil {
		return nil, fmt.Errorf("%w; the restore is incomplete, and running it again goes on from here", err)
	}
	if notes = finished.GetNotes(); r.Warning() != "" {
		notes = append(notes, r.Warning())
	}
	return notes, nil
}

func (r restoration) fill(ctx context.Context) error {
	for _, name := range []string{metadataName, positionsName} {
		if err := r.sendResources(ctx, name); err != nil {
			return err
		}
	}
	// Starts move at the nodes' own pace, so all are asked for before any is waited for.
	if err := r.eachLog(ctx, r.sendLog); err != nil {
		return err
	}
	return r.eachLog(ctx, awaitStart)
}

func (r restoration) sendResources(ctx context.Context, name string) error {
	request, bytes := &leatv1.RestoreMetadataRequest{BackupId: r.ID}, 0
	for resource, err := range r.resources(name, io.Discard) {
		if err != nil {
			return err
		}
		request.Resources = append(request.Resources, resource)
		if bytes += proto.Size(resource); bytes >= requestBytes || len(request.GetResources()) == requestResources {
			if err := r.cluster.RestoreMetadata(ctx, request); err != nil {
				return err
			}
			request.Resources, bytes = nil, 0
		}
	}
	return r.cluster.RestoreMetadata(ctx, request)
}

func (r restoration) eachLog(ctx context.Context, do func(context.Context, *client.TopicCopier, *Log) error) error {
	working, ctx := errgroup.WithContext(ctx)
	working.SetLimit(logsAtOnce)
	var topic *client.TopicCopier
	for i := range r.Logs {
		l := &r.Logs[i]
		if i == 0 || l.TopicID != r.Logs[i-1].TopicID {
			topic = r.cluster.Topic(&leatv1.Topic{Name: l.Topic, Id: l.TopicID})
		}
		target := topic
		working.Go(func() error {
			if err := do(ctx, target, l); err != nil {
				return fmt.Errorf("cannot restore %s: %w", l.label(), err)
			}
			return nil
		})
	}
	return working.Wait()
}

// sendLog returns once the whole log is committed. It goes through the file again if a
// new leader turns out to lack what was sent before.
func (r restoration) sendLog(ctx context.Context, target *client.TopicCopier, l *Log) error {
	u := upload{log: l, target: target, progress: r.progress}
	for {
		if done, err := u.send(ctx, r.chunks(l)); done || err != nil {
			return err
		}
	}
}

func awaitStart(ctx context.Context, target *client.TopicCopier, l *Log) error {
	if l.Start == 0 {
		return nil
	}
	end, err := target.ImportLog(ctx, &leatv1.ImportLogRequest{Partition: l.Partition, CommitBelow: l.End, Start: l.Start, AwaitStart: true})
	if err == nil && end != l.End {
		return fmt.Errorf("it ends at offset %d, not %d", end, l.End)
	}
	return err
}
