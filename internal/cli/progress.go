package cli

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/leatstream/leat/internal/wire"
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

	mu    sync.Mutex // held while writing to the terminal
	bar   *progressbar.ProgressBar
	label string // to show from the next drawing on
}

// showProgress begins a bar of total bytes, or a count for unknownTotal. Stop it
// before writing anything else.
func (a *app) showProgress(label string, total int64) *progress {
	return a.beginProgress(label, total, progressbar.OptionShowBytes(true), progressbar.OptionShowCount(), progressbar.OptionUseIECUnits(true))
}

// showSpinner is showProgress for work that has no bytes to count.
func (a *app) showSpinner(label string) *progress { return a.beginProgress(label, unknownTotal) }

func (a *app) beginProgress(label string, total int64, options ...progressbar.Option) *progress {
	ctx, cancel := context.WithCancel(context.Background())
	p := &progress{cancel: cancel, label: label}
	if total == 0 || !isTerminal(a.stderr) {
		return p
	}
	p.bar = progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetWriter(a.stderr),
		progressbar.OptionSetDescription(label),
		progressbar.OptionSetWidth(15),
		progressbar.OptionSetSpinnerChangeInterval(0), // it turns when drawn, with no goroutine
	)...)
	p.bar.StartWithoutRender()
	p.drawing.Go(func() { p.animate(ctx, total) })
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

func (p *progress) describe(label string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.label = label
}

// interrupt gives write a clean line. The progress comes back below it.
func (p *progress) interrupt(write func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	write()
}

func (p *progress) animate(ctx context.Context, total int64) {
	for wait := progressDelay; wire.Pause(ctx, wait); wait = progressInterval {
		p.draw(total)
	}
	p.interrupt(func() {})
}

// draw drops errors: a terminal that cannot be drawn on is no reason to fail the work.
func (p *progress) draw(total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	bytes := p.bytes.Load()
	if total != unknownTotal {
		bytes = min(bytes, total-1) // the work goes on after the last byte, and a full bar cannot be erased
	}
	if bytes > 0 {
		_ = p.bar.Set64(bytes)
	} else {
		p.bar.Describe(p.label) // which draws it
	}
}
