package backup_test

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/backup"
	"github.com/leatstream/leat/internal/node"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/testcluster"
)

// A site is a cluster and its admin.
type site struct {
	*nodetest.Cluster
	t     *testing.T
	user  *client.Client
	admin *client.Admin
}

func newSite(t *testing.T, nodes int, options ...func(*node.Config)) *site {
	c := nodetest.StartCluster(nodetest.NewGuard(t, nodetest.Patience), 1, testcluster.DefaultRoles(nodes), options...)
	user := c.Client()
	return &site{c, t, user, user.Admin()}
}

func (s *site) create(topic string, options ...client.TopicOption) {
	s.t.Helper()
	s.Must(s.admin.CreateTopic(s.Ctx, topic, options...))
}

func (s *site) produce(topic string, records []client.Record, options ...client.ProducerOption) {
	s.t.Helper()
	producer, err := s.user.Producer(s.Ctx, topic, options...)
	s.Must(err)
	for _, record := range records {
		s.Must(producer.Send(s.Ctx, record))
	}
	s.Must(producer.Close(s.Ctx))
}

// keyed returns a record for each "key=value", and a tombstone for each "key".
func keyed(pairs ...string) (records []client.Record) {
	for _, pair := range pairs {
		key, value, hasValue := strings.Cut(pair, "=")
		if records = append(records, client.Record{Key: []byte(key)}); hasValue {
			records[len(records)-1].Value = []byte(value)
		}
	}
	return records
}

// bulk is more than a stream holds, so a copy that is held up at its start is yet to read the end.
func bulk() (records []client.Record) {
	value := make([]byte, 256<<10)
	for i := range 28 {
		records = append(records, client.Record{Key: fmt.Append(nil, "bulk", i), Value: value})
	}
	return records
}

func (s *site) tryRead(topic string, options ...client.ConsumerOption) (records []client.Record, err error) {
	consumer, err := s.user.Consumer(s.Ctx, topic, append([]client.ConsumerOption{client.FromBeginning(), client.StopAtEnd()}, options...)...)
	if err != nil {
		return nil, err
	}
	defer consumer.Close()
	for record, err := range consumer.Records(s.Ctx) {
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

func (s *site) read(topic string, options ...client.ConsumerOption) []client.Record {
	s.t.Helper()
	records, err := s.tryRead(topic, options...)
	s.Must(err)
	return records
}

// awaitRemoval returns once compaction has removed the record at an offset.
func (s *site) awaitRemoval(topic string, offset int64) {
	s.t.Helper()
	s.Until("compaction has removed a record", func() bool {
		records, err := s.tryRead(topic, client.FromOffset(offset), client.StopAfter(offset))
		return err == nil && len(records) == 0
	})
}

// A hook is told of progress.
type hook func()

func (h hook) Write(data []byte) (int, error) {
	h()
	return len(data), nil
}

// during holds work at its first progress while it does something else.
func (s *site) during(work func(progress io.Writer) error, meanwhile func()) error {
	begun, resume, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() { done <- work(hook(sync.OnceFunc(func() { close(begun); <-resume }))) }()
	select {
	case err := <-done:
		return err
	case <-begun:
	}
	func() {
		defer close(resume)
		meanwhile()
	}()
	return <-done
}

func (s *site) backUp() (dir string) {
	s.t.Helper()
	return s.backUpDuring(func() {})
}

func (s *site) backUpDuring(meanwhile func()) (dir string) {
	s.t.Helper()
	dir = filepath.Join(s.t.TempDir(), "new", "backup")
	s.Must(s.during(func(progress io.Writer) error {
		_, err := backup.Create(s.Ctx, s.user, dir, progress)
		return err
	}, meanwhile))
	return dir
}

func restore(ctx context.Context, c *client.Client, dir string, progress io.Writer) (notes []string, err error) {
	saved, err := backup.Open(dir)
	if err != nil {
		return nil, err
	}
	verified, err := saved.Verify(ctx, io.Discard)
	if err != nil {
		return nil, err
	}
	return verified.Restore(ctx, c, progress)
}

func (s *site) restore(dir string) (notes []string) {
	s.t.Helper()
	notes, err := restore(s.Ctx, s.user, dir, io.Discard)
	s.Must(err)
	return notes
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %.400s, want %.400s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got %v, want an error with %q", err, phrase)
		}
	}
}
