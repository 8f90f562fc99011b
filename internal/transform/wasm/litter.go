//go:build cgo

package wasm

import (
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// callsPerSweep leave about 2 MB between them.
const callsPerSweep = 4096

// litter is the C memory that each wasmtime.Func.Call leaves to a finalizer. The
// collector does not see it, and a stream that allocates nothing gives it no other
// reason to run.
type litter struct {
	calls  atomic.Int64
	sweeps *rate.Limiter
}

func newLitter() *litter { return &litter{sweeps: rate.NewLimiter(rate.Every(time.Second), 1)} }

func (l *litter) noteCall() {
	if l.calls.Add(1)%callsPerSweep == 0 && l.sweeps.Allow() {
		runtime.GC()
	}
}
