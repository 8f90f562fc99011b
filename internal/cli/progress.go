package cli

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
)

const (
	progressDelay    = 300 * time.Millisecond // work that is done sooner shows nothing
	progressInterval = 100 * time.Millisecond
	unknownTotal     = -1
)

// progress shows long work on standard error, if that is a terminal. It counts
// the bytes written to it.
type progress struct {
	bytes   atomic.Int64
	cancel  context.CancelFunc
	drawing sync.WaitGroup
}

// showProgress begins a bar of total bytes, or a spinner for unknownTotal. Stop
// it before writing anything else.
func (a *app) showProgress(label string, total int64) *progress {
	ctx, cancel := context.WithCancel(context.Background())
	p := &progress{cancel: cancel}
	if total != 0 && isTerminal(a.stderr) {
		p.drawing.Go(func() { p.draw(ctx, a, label, total) })
	}
	return p
}

func (p *progress) Write(bytes []byte) (int, error) {
	p.bytes.Add(int64(len(bytes)))
	return len(bytes), nil
}

// stop erases what was shown.
func (p *progress) stop() {
	p.cancel()
	p.drawing.Wait()
}

func (p *progress) draw(ctx context.Context, a *app, label string, total int64) {
	if !pause(ctx, progressDelay) {
		return
	}
	bar := progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(a.stderr),
		progressbar.OptionSetDescription(label),
		progressbar.OptionSetWidth(20),
		progressbar.OptionShowBytes(p.bytes.Load() > 0),
		progressbar.OptionUseIECUnits(true),
		progressbar.OptionSetSpinnerChangeInterval(0), // it turns when told to, with no goroutine
		progressbar.OptionSetRenderBlankState(true),
	)
	// A terminal that cannot be drawn on is no reason to fail the work.
	for ok := true; ok; ok = pause(ctx, progressInterval) {
		_ = bar.Set64(p.bytes.Load())
	}
	_ = bar.Clear()
}

// pause waits, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
