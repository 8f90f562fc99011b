//go:build soak

package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

// visitPatience is short, so that some visits are abandoned half-way.
const visitPatience = 5 * time.Second

// errWrong marks the errors that no fault excuses.
var errWrong = errors.New("wrong")

// An errand is one use of a cluster, which is made again and again. A fault may foil it.
type errand struct {
	name string
	// every is the usual pause between visits.
	every time.Duration
	// stays is for a visit that goes on until something ends it, and counts its own successes.
	stays bool
	run   func(ctx context.Context, v *visitor) error
}

// A visitor runs one errand.
type visitor struct {
	errand
	random            *rand.Rand
	succeeded, foiled atomic.Int64
}

// pickNode favours the steady node, since only its leaks show.
func (v *visitor) pickNode() int {
	if v.random.IntN(2) == 0 {
		return steady
	}
	return 1 + v.random.IntN(3)
}

type visitors struct {
	*trial
	crew *crew
	all  []*visitor
}

func (r *trial) startVisitors(errands ...errand) *visitors {
	vs := &visitors{trial: r, crew: newCrew(r.Ctx)}
	r.t.Cleanup(vs.crew.stop)
	for _, e := range errands {
		v := &visitor{errand: e, random: rand.New(rand.NewPCG(r.random.Uint64(), 0))}
		vs.all = append(vs.all, v)
		vs.crew.working.Go(func() {
			for wire.Pause(vs.crew.ctx, time.Duration(v.random.Int64N(2*int64(v.every)))) {
				vs.visit(v)
			}
		})
	}
	vs.awaitEach()
	return vs
}

func (vs *visitors) visit(v *visitor) {
	// A short visit outlasts the dismissal, so that no write is on its way once it is over.
	ctx, cancel := context.WithTimeout(vs.Ctx, visitPatience)
	defer cancel()
	if v.stays {
		ctx = vs.crew.ctx
	}
	switch err := v.run(ctx, v); {
	case err == nil:
		v.succeeded.Add(1)
	case errors.Is(err, errWrong):
		vs.fail(fmt.Errorf("%s: %w", v.name, err))
	case vs.crew.ctx.Err() == nil:
		v.foiled.Add(1)
		vs.t.Logf("foiled: %s: %v", v.name, err)
	}
}

// awaitEach returns once every errand has succeeded again.
func (vs *visitors) awaitEach() {
	vs.t.Helper()
	var before []int64
	for _, v := range vs.all {
		before = append(before, v.succeeded.Load())
	}
	for i, v := range vs.all {
		vs.Until("this has succeeded: "+v.name, func() bool { return v.succeeded.Load() > before[i] })
	}
}

func (vs *visitors) dismiss() {
	vs.t.Helper()
	vs.crew.stop()
	for _, v := range vs.all {
		vs.t.Logf("%s: %d succeeded, %d foiled", v.name, v.succeeded.Load(), v.foiled.Load())
	}
}
