package transform

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// maxWidth is the most instances that a stateless chain has.
	maxWidth = 8
	// spareTime is how long an instance other than the last may be idle.
	spareTime = time.Second
)

// Parallel reports whether a chain of these stages may have several instances, each
// given any of the records.
func Parallel(stages []Stage) bool {
	return !slices.ContainsFunc(stages, func(s Stage) bool {
		return !s.Stateless || s.Past != nil || s.Module.Kind() == Aggregate
	})
}

// Lanes holds the instances of a chain, for [Flow]s to run jobs on. It starts each
// when a job first needs it.
//
// A [Parallel] chain has up to one for each core while there is work for them, and
// any number of flows may share them. Any other has one, and serves one flow at a time.
type Lanes struct {
	stages   []Stage
	parallel bool
	cores    *Cores
	used     time.Duration // see seat
	places   chan struct{} // one for each instance in use, and each withheld

	mu       sync.Mutex
	idle     []*instance // the longest idle first
	withheld int         // places for which there was no memory
	started  bool
	trimming *time.Timer
}

// An instance is a started chain, with what it has printed and its claim to a core.
type instance struct {
	chain     *Chain
	printed   printed
	seat      seat
	idleSince time.Time
}

// NewLanes returns the lanes of a chain. Cores may be nil, where nothing else needs them.
func NewLanes(stages []Stage, cores *Cores) *Lanes {
	l := &Lanes{stages: stages, parallel: Parallel(stages), cores: cores}
	width := 1
	if l.parallel && cores != nil {
		width = cores.count
	} else if l.parallel {
		width = runtime.GOMAXPROCS(0)
	}
	l.places = make(chan struct{}, min(width, maxWidth))
	return l
}

// Start starts the first instance now, so that a bad parameter fails before any record.
// With an error, it returns what the stages that have no Log printed.
func (l *Lanes) Start(ctx context.Context) ([]Line, error) {
	i, err := l.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer l.release(i)
	if i.chain.ended != nil {
		return i.printed.take(), i.chain.ended
	}
	return nil, nil
}

// Rest is [Chain.Rest] for the idle instances.
func (l *Lanes) Rest() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, i := range l.idle {
		i.chain.Rest()
	}
}

// Close frees the instances. Every flow must have been waited for.
func (l *Lanes) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.trimming != nil {
		l.trimming.Stop()
	}
	for _, i := range l.idle {
		i.chain.Close()
	}
	l.idle = nil
}

// acquire fails only if ctx ends. An instance that could not start has an ended chain.
func (l *Lanes) acquire(ctx context.Context) (*instance, error) {
	for {
		select {
		case l.places <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if i := l.takeIdle(); i != nil {
			return i, nil
		}
		if i := l.start(ctx); !errors.Is(i.chain.ended, ErrExhausted) || !l.withhold() {
			return i, nil
		}
	}
}

func (l *Lanes) takeIdle() (i *instance) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.idle); n > 0 {
		i = l.idle[n-1]
		l.idle = slices.Delete(l.idle, n-1, n)
	}
	return i
}

func (l *Lanes) start(ctx context.Context) *instance {
	i := &instance{seat: seat{cores: l.cores, used: &l.used}}
	var err error
	if i.chain, err = open(ctx, i.printed.collect(l.stages), &i.seat); err != nil {
		i.seat.leave()
		i.chain = &Chain{ended: err}
		return i
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.started {
		i.printed.take() // the first has said all this
	}
	l.started = true
	return i
}

// withhold keeps the caller's place out of use for a while, unless it is the last.
func (l *Lanes) withhold() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.withheld == cap(l.places)-1 {
		return false
	}
	l.withheld++
	l.trimLaterLocked()
	return true
}

func (l *Lanes) release(i *instance) {
	i.seat.leave()
	defer func() { <-l.places }()
	if l.parallel && !i.chain.forget() {
		i.chain.Close()
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	i.idleSince, l.idle = time.Now(), append(l.idle, i)
	l.trimLaterLocked()
}

func (l *Lanes) trimLaterLocked() {
	if l.trimming == nil && (len(l.idle) > 1 || l.withheld > 0) {
		l.trimming = time.AfterFunc(spareTime, l.trim)
	}
}

// trim closes spare instances, and gives withheld places another chance.
func (l *Lanes) trim() {
	l.mu.Lock()
	defer l.mu.Unlock()
	keep := 1
	if inUse := len(l.places) - l.withheld; l.parallel && inUse > 0 {
		keep = 0 // that one will be the last
	}
	for len(l.idle) > keep && time.Since(l.idle[0].idleSince) >= spareTime {
		l.idle[0].chain.Close()
		l.idle = slices.Delete(l.idle, 0, 1)
	}
	for ; l.withheld > 0; l.withheld-- {
		<-l.places
	}
	l.trimming = nil
	l.trimLaterLocked()
}
