package faults

import (
	"io"
	"path/filepath"
	"sync"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/backup"
	"github.com/leatstream/leat/internal/nodetest"
)

// A tripwire is told of progress, and says when there first is any.
type tripwire struct {
	trip    func()
	tripped <-chan struct{}
	cleared chan struct{}
}

func newTripwire() *tripwire {
	tripped := make(chan struct{})
	return &tripwire{sync.OnceFunc(func() { close(tripped) }), tripped, make(chan struct{})}
}

func (w *tripwire) Write(data []byte) (int, error) {
	w.trip()
	<-w.cleared
	return len(data), nil
}

// disturb holds work at its first progress for as long as a fault takes to begin.
func disturb(g nodetest.Guard, work func(progress io.Writer) error, fault func()) {
	w, done := newTripwire(), make(chan error, 1)
	go func() { done <- work(w) }()
	select {
	case <-w.tripped:
		fault()
	case <-g.Ctx.Done():
	}
	close(w.cleared)
	g.Must(<-done)
}

func TestABackupUnderLoadAndFaultsRestoresAllThatWasAcknowledged(t *testing.T) {
	r, c := scenario(t, together(3), 3)
	r.beside(compacted, buffered).awaitProgress()
	all, dir := append([]*trial{r}, r.others...), filepath.Join(t.TempDir(), "backup")
	checks := map[string][]func([][]byte) error{}
	for _, each := range all {
		for _, log := range each.logs {
			checks[each.topic] = append(checks[each.topic], log.BeginBackup())
		}
	}
	victim, source := r.controller(), r.connect()
	disturb(r.Guard, func(progress io.Writer) error {
		_, err := backup.Create(r.Ctx, source, dir, progress)
		return err
	}, func() { c.Kill(victim) })
	for _, each := range all {
		each.traffic.stop()
	}

	saved, err := backup.Open(dir)
	r.Must(err)
	verified, err := saved.Verify(r.Ctx, io.Discard)
	r.Must(err)
	target := nodetest.StartCluster(r.Guard, 2, together(3))
	user := target.Client()
	disturb(r.Guard, func(progress io.Writer) error {
		_, err := verified.Restore(r.Ctx, user, progress)
		return err
	}, func() { target.PowerCut(1) })
	target.PowerCut(2, 3) // so only what was synced is judged
	target.Start(target.IDs()...)

	for _, each := range all {
		for partition, values := range readAll(r.Guard, user, each.topic) {
			r.Must(checks[each.topic][partition](values))
		}
		r.Must(each.history.Err())
	}
}

// readAll returns each partition's values, by offset.
func readAll(g nodetest.Guard, c *client.Client, topic string) (values [][][]byte) {
	ends, err := c.Admin().EndOffsets(g.Ctx, topic)
	g.Must(err)
	for _, end := range ends {
		values = append(values, make([][]byte, end))
	}
	consumer, err := c.Consumer(g.Ctx, topic, client.FromBeginning(), client.StopAtEnd())
	g.Must(err)
	defer consumer.Close()
	for record, err := range consumer.Records(g.Ctx) {
		g.Must(err)
		values[record.Partition][record.Offset] = valueOf(record)
	}
	return values
}
