package cli

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/time/rate"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/chains"
)

const (
	// So many skipped records are named at once, and then one in each interval.
	skipsNamed   = 10
	skipInterval = 10 * time.Second
	// So many of the modules' lines are shown at once, and then so many a second.
	linesShown     = 10_000
	linesPerSecond = 100
)

// chainNotices tells standard error what a chain's modules print, and what they refuse.
type chainNotices struct {
	app     *app
	onError chains.OnError
	whole   bool // the input is one record, not lines
	naming  *rate.Limiter
	skips   int
	unnamed int // of those, since the last that was named
	showing *rate.Limiter
	dropped atomic.Int64 // lines, since the last that was shown

	mu       sync.Mutex // as modules print on other goroutines
	progress *progress
}

func (a *app) newChainNotices(onError chains.OnError) *chainNotices {
	return &chainNotices{
		app: a, onError: onError, progress: &progress{},
		naming: rate.NewLimiter(rate.Every(skipInterval), skipsNamed), showing: rate.NewLimiter(linesPerSecond, linesShown),
	}
}

// avoid keeps the notices clear of a progress bar.
func (n *chainNotices) avoid(p *progress) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.progress = p
}

// say escapes its line, which quotes a record or a module.
func (n *chainNotices) say(format string, args ...any) {
	line := escapedLine(fmt.Sprintf(format, args...))
	n.mu.Lock()
	defer n.mu.Unlock()
	n.progress.interrupt(func() { n.app.say("%s", line) })
}

func (n *chainNotices) log(module, line string) {
	if !n.showing.Allow() {
		n.dropped.Add(1)
		return
	}
	n.admitDropped()
	n.say("[%s] %s", module, line)
}

func (n *chainNotices) admitDropped() {
	if dropped := n.dropped.Swap(0); dropped > 0 {
		n.say("dropped %s that modules printed too fast", english.Plural(int(dropped), "line", ""))
	}
}

func (n *chainNotices) skipped(failure *client.RecordError) {
	if n.skips++; !n.naming.Allow() {
		n.unnamed++
		return
	}
	where := fmt.Sprintf("offset %d of %s", failure.Offset, partitionID{failure.Topic, failure.Partition})
	if failure.Partition == client.NoPartition {
		where = n.place(failure.Offset)
	}
	if n.unnamed > 0 {
		where = fmt.Sprintf("%d more, and then %s", n.unnamed, where)
	}
	n.unnamed = 0
	n.say("skipped %s: smartmodule %q failed: %s", where, failure.Module, failure.Reason)
}

// conclude gives the total, and says where the records are if the command got them there.
func (n *chainNotices) conclude(err error) {
	n.admitDropped()
	switch total := english.Plural(n.skips, "record", ""); {
	case n.skips == 0:
	case n.onError.DeadLetter != "" && err == nil:
		n.say("skipped %s in all; see topic %q for the dead letters", total, n.onError.DeadLetter)
	default:
		n.say("skipped %s in all", total)
	}
}

// place names the part of the input that a chain knows by this offset.
func (n *chainNotices) place(offset int64) string {
	if n.whole {
		return "the input"
	}
	return fmt.Sprint("line ", offset+1)
}

// blame words a module's failure in terms of the input.
func (n *chainNotices) blame(err error) error {
	if failure, ok := errors.AsType[*client.RecordError](err); ok {
		return fmt.Errorf("smartmodule %q failed on %s: %s", failure.Module, n.place(failure.Offset), failure.Reason)
	}
	return err
}
