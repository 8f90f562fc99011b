//go:build cgo

package wasm

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/smartmodule/abi"
)

// maxOutputBytes bounds a guest's output for one input: all that a chain can
// deliver, and a little for an error.
const maxOutputBytes = transform.MaxResultBytes + 64<<10

// Places in the driver's memory; driver.wat has the layout.
const (
	unansweredAt = 4
	repliesEndAt = 8
	inputsAt     = 12
)

// What the driver's run returns.
const (
	runDone = iota
	runInputOutOfRange
	runOutputOutOfRange
	runOutputTooLarge
	runOutOfMemory
)

// entryPoint is the guest function that a run calls.
type entryPoint int32

const (
	entryTransform entryPoint = iota
	entryInit
	entryLookBack
)

// inputs is a run of inputs as the driver reads them.
type inputs []byte

// add appends the input that encode appends.
func (in inputs) add(encode func(dst []byte) []byte) inputs {
	start := len(in) + 4
	in = encode(append(in, 0, 0, 0, 0))
	binary.LittleEndian.PutUint32(in[start-4:], uint32(len(in)-start))
	return in
}

// replies is a run of replies as the driver writes them.
type replies []byte

type reply struct {
	status abi.Status
	output []byte
}

func (r *replies) next() reply {
	status, size := binary.LittleEndian.Uint32(*r), binary.LittleEndian.Uint32((*r)[4:])
	output := (*r)[8:][:size:size]
	*r = (*r)[8+size:]
	return reply{abi.Status(status), output}
}

// call runs a prefix of in, at least one input unless there is an error, and returns
// that prefix and the replies to it. An error is about the input after them. The
// replies are in the driver's memory, and last until the next call or close.
func (i *instance) call(ctx context.Context, entry entryPoint, version abi.Version, in inputs) (inputs, replies, error) {
	end := inputsAt + len(in)
	if missing := end - i.driverBytes(); missing > 0 {
		i.limit(i.module.host.limits.MemoryBytes, 1)
		if _, err := i.driverMemory.Grow(i.store, uint64(missing/pageBytes+1)); err != nil {
			return nil, nil, i.outOfMemory()
		}
	}
	memory := i.driverMemory.UnsafeData(i.store)
	binary.LittleEndian.PutUint32(memory[unansweredAt:], inputsAt)
	binary.LittleEndian.PutUint32(memory[repliesEndAt:], uint32(end))
	copy(memory[inputsAt:], in)

	outcome, err := i.invoke(ctx, len(in), i.run,
		int32(entry), int32(version), i.module.canFree, int32(maxOutputBytes), int32(end))
	if err == nil {
		err = i.outcomeError(outcome)
	}

	memory = i.driverMemory.UnsafeData(i.store)
	answered := in[:binary.LittleEndian.Uint32(memory[unansweredAt:])-inputsAt]
	return answered, memory[end:binary.LittleEndian.Uint32(memory[repliesEndAt:])], err
}

// callOnce runs the one input that encode appends.
func (i *instance) callOnce(ctx context.Context, entry entryPoint, version abi.Version, encode func([]byte) []byte) (reply, error) {
	_, replies, err := i.call(ctx, entry, version, inputs(nil).add(encode))
	if err != nil {
		return reply{}, err
	}
	return replies.next(), nil
}

func (i *instance) outcomeError(outcome int32) error {
	switch outcome {
	case runDone:
		return nil
	case runInputOutOfRange:
		return errors.New("its alloc returned a range outside its memory")
	case runOutputOutOfRange:
		return errors.New("its output lies outside its memory")
	case runOutputTooLarge:
		return transform.ErrOutputLimit
	case runOutOfMemory:
		return i.outOfMemory()
	}
	panic(fmt.Sprintf("wasm: the driver returned %d", outcome))
}
