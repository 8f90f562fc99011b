package backup

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/version"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// maxTries is how often a copy is begun, if changes in the cluster keep spoiling it.
const maxTries = 5

// topicKind is the one kind of resource that this package looks into.
const topicKind = "topic"

// A creation is a backup that is being made.
type creation struct {
	cluster  client.Copier
	dir      string
	progress io.Writer

	mu   sync.Mutex
	logs []Log
}

// Create copies a cluster to a folder that is new or empty. Progress is shown the
// batches as they are copied, from several goroutines.
func Create(ctx context.Context, c *client.Client, dir string, progress io.Writer) (*Manifest, error) {
	b := &creation{cluster: c.Admin().Copier(), dir: dir, progress: progress}
	m := &Manifest{ID: rand.Text(), Cluster: c.ClusterID(), Release: version.Release(), Began: time.Now().UTC().Truncate(time.Second)}
	// Only an admin gets past this, so any other caller leaves no folder behind.
	if _, err := c.Admin().Secrets(ctx); err != nil {
		return nil, err
	}
	before, err := c.Admin().TopicStates(ctx)
	if err != nil {
		return nil, err
	}
	if err := makeFolder(dir); err != nil {
		return nil, err
	}
	if err := b.fill(ctx, m, before); err != nil {
		return nil, fmt.Errorf("%w; the backup is incomplete, so remove %s", err, dir)
	}
	return m, nil
}

// fill copies each thing before whatever it points into: positions, then the topics that
// hold feeds' places, then the others, and last the metadata, with the records' schemas.
func (b *creation) fill(ctx context.Context, m *Manifest, before []client.TopicState) (err error) {
	if m.Positions, _, err = b.saveResources(ctx, positionsName, true); err != nil {
		return err
	}
	for _, owned := range []bool{true, false} {
		if err := b.saveTopics(ctx, owned); err != nil {
			return err
		}
	}
	var topics map[uint64]bool
	if m.Metadata, topics, err = b.saveResources(ctx, metadataName, false); err != nil {
		return err
	}
	m.Topics = len(topics)
	for _, l := range b.logs {
		if topics[l.TopicID] {
			m.Logs = append(m.Logs, l)
		} else if err := os.Remove(filepath.Join(b.dir, l.fileName())); err != nil { // its topic has been deleted
			return err
		}
	}
	slices.SortFunc(m.Logs, func(a, b Log) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	m.countMissed(before)
	return seal(b.dir, m)
}

// saveResources also returns the IDs of the topics among them.
func (b *creation) saveResources(ctx context.Context, name string, positions bool) (_ Contents, topics map[uint64]bool, err error) {
	f, err := createFile(b.dir, name)
	if err != nil {
		return Contents{}, nil, err
	}
	for range maxTries {
		if topics, err = b.writeResources(ctx, f, positions); !errors.Is(err, wire.Outdated) {
			break
		}
	}
	return f.contents, topics, f.finish(err)
}

func (b *creation) writeResources(ctx context.Context, f *file, positions bool) (topics map[uint64]bool, err error) {
	if err := f.empty(); err != nil {
		return nil, err
	}
	topics, out := map[uint64]bool{}, bufio.NewWriter(f)
	for request := (&leatv1.ExportMetadataRequest{Positions: positions}); ; {
		page, err := b.cluster.ExportMetadata(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, resource := range page.GetResources() {
			if _, err := protodelim.MarshalTo(out, resource); err != nil {
				return nil, err
			}
			if topic := new(leatv1.Topic); resource.GetKind() == topicKind {
				if err := proto.Unmarshal(resource.GetValue(), topic); err != nil {
					return nil, err
				}
				topics[topic.GetId()] = true
			}
		}
		if request.Page = page.GetNextPage(); request.GetPage() == nil {
			return topics, out.Flush()
		}
	}
}

// saveTopics copies the topics that definitions own, or the others.
func (b *creation) saveTopics(ctx context.Context, owned bool) error {
	topics, err := b.cluster.Topics(ctx)
	if err != nil {
		return err
	}
	copying, ctx := errgroup.WithContext(ctx)
	copying.SetLimit(logsAtOnce)
	for _, topic := range topics {
		if (topic.GetOwner() != "") != owned {
			continue
		}
		source := b.cluster.Topic(topic)
		for partition := range topic.GetConfig().GetPartitions() {
			copying.Go(func() error {
				return b.saveLog(ctx, source, Log{Topic: topic.GetName(), TopicID: topic.GetId(), Partition: partition})
			})
		}
	}
	return copying.Wait()
}

func (b *creation) saveLog(ctx context.Context, source *client.TopicCopier, l Log) (err error) {
	w := &logWriter{dir: b.dir, log: l, progress: b.progress}
	for range maxTries {
		if err = source.ExportLog(ctx, l.Partition, w.take); !errors.Is(err, wire.Overtaken) && !errors.Is(err, wire.Diverged) {
			break
		}
	}
	if errors.Is(err, wire.TopicNotFound) {
		err = nil // the metadata will lack it too
	}
	if w.file != nil {
		w.log.Contents, err = w.file.contents, w.file.finish(cmp.Or(w.failure, err))
		b.mu.Lock()
		defer b.mu.Unlock()
		b.logs = append(b.logs, w.log)
	}
	if err = cmp.Or(w.failure, err); err != nil {
		return fmt.Errorf("cannot copy %s: %w", l.label(), err)
	}
	return nil
}
