//go:build cgo

package wasm

import (
	"context"
	"errors"
	"hash/crc32"
	"time"

	"github.com/bytecodealliance/wasmtime-go/v48"
)

// A history lapses when its inputs pass either of the first two, which bound the
// cost of a rewind. A guest with more memory than the third is not worth copying.
const (
	maxHistoryBytes  = 4 << 20
	maxHistoryTime   = 250 * time.Millisecond
	maxSnapshotBytes = 16 << 20
)

var (
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
	errDiverged = errors.New("the guest answered the same inputs differently")
)

// history can bring a guest back to where it was before its latest call. It has a
// snapshot of the guest, taken now and then, and all the inputs since.
type history struct {
	valid   bool
	memory  []byte
	globals []wasmtime.Val

	inputs   inputs
	checksum uint32 // of the replies to them
	spent    time.Duration
}

// secure reports whether i's next call can be undone, taking a snapshot if need be.
func (h *history) secure(i *instance) bool {
	if h.valid {
		return true
	}
	if !i.module.rewindable || i.guestBytes() > maxSnapshotBytes || i.module.host.budget.tight() {
		*h = history{}
		return false
	}
	*h = history{
		valid:   true,
		memory:  append(h.memory[:0], i.guestMemory.UnsafeData(i.store)...),
		globals: h.globals[:0],
		inputs:  h.inputs[:0],
	}
	for _, name := range i.module.globals {
		h.globals = append(h.globals, i.global(name).Get(i.store))
	}
	return true
}

// record adds a call that went well.
func (h *history) record(in inputs, out replies, elapsed time.Duration) {
	h.spent += elapsed
	h.valid = h.valid && len(h.inputs)+len(in) <= maxHistoryBytes && h.spent <= maxHistoryTime
	if h.valid {
		h.inputs = append(h.inputs, in...)
		h.checksum = crc32.Update(h.checksum, castagnoli, out)
	}
}

func (h *history) size() int { return cap(h.memory) + cap(h.inputs) }

// rewind returns a new instance in the state that the recorded calls left. A guest
// may have looked at the clock or at random numbers, so its replies are checked: if
// they are the same, the new instance is one that could have given all the results
// delivered so far.
func (h *history) rewind(ctx context.Context, m *module) (*instance, error) {
	i, err := m.instantiate(ctx, m.host.budget.resize, new(printer))
	if err != nil {
		return nil, err
	}
	if err = h.restore(i); err == nil {
		err = h.replay(ctx, i)
	}
	if err != nil {
		i.close()
		return nil, err
	}
	return i, nil
}

func (h *history) restore(i *instance) error {
	missing := int64(len(h.memory)) - i.guestBytes()
	if missing < 0 {
		return errDiverged
	}
	if _, err := i.guestMemory.Grow(i.store, uint64(missing/pageBytes)); err != nil {
		return err
	}
	copy(i.guestMemory.UnsafeData(i.store), h.memory)
	for n, name := range i.module.globals {
		if err := i.global(name).Set(i.store, h.globals[n]); err != nil {
			return err
		}
	}
	return nil
}

func (h *history) replay(ctx context.Context, i *instance) error {
	var checksum uint32
	for rest := h.inputs; len(rest) > 0; {
		answered, out, err := i.call(ctx, entryTransform, i.module.version, rest)
		if err != nil {
			return err
		}
		rest, checksum = rest[len(answered):], crc32.Update(checksum, castagnoli, out)
	}
	if checksum != h.checksum {
		return errDiverged
	}
	return nil
}

func (i *instance) global(name string) *wasmtime.Global {
	return i.guest.GetExport(i.store, name).Global()
}
