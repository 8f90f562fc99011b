package client

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A Step is a SmartModule that the cluster runs on records before it sends them.
type Step struct {
	// Module is a stored or built-in module's name or, with WASM, what errors call it.
	Module string
	// WASM is a module that is not stored in the cluster.
	WASM []byte
	// Kind, if set, is the kind that the module must be, such as "array-map".
	Kind   string
	Params map[string]string
	// Initial is an aggregate's first accumulator.
	Initial []byte
	// Lookback is what a module that can look back is shown before its first record.
	Lookback Lookback
}

// Lookback selects the stored records before a position that meet both bounds. Zero is
// no bound, and with neither there is no looking back.
type Lookback struct {
	// Last is the newest so many, in each partition.
	Last int64
	// Age is how old they may be.
	Age time.Duration
}

// Proto returns the step as the gRPC API has it, which is without Initial.
func (s Step) Proto() *leatv1.Step {
	step := &leatv1.Step{Name: s.Module, Wasm: s.WASM, Kind: s.Kind, Params: s.Params}
	if s.Lookback != (Lookback{}) {
		step.Lookback = &leatv1.Lookback{Last: s.Lookback.Last, AgeMs: s.Lookback.Age.Milliseconds()}
		if s.Lookback.Age%time.Millisecond > 0 {
			step.Lookback.AgeMs++ // or the shortest age would be no bound
		}
	}
	return step
}

// Transform adds a stored SmartModule to the consumer's chain.
func Transform(module string, params map[string]string) ConsumerOption {
	return Chain(Step{Module: module, Params: params})
}

// Chain adds steps to the consumer's chain. Each takes the outputs of the last.
func Chain(steps ...Step) ConsumerOption {
	return func(s *consumerSettings) {
		s.chain = append(s.chain, steps...)
		for _, step := range steps {
			if err := checkModuleSize(step.Module, step.WASM); err != nil {
				s.err = err
			}
			if step.Lookback.Last < 0 || step.Lookback.Age < 0 {
				s.err = wire.Invalid.Errorf("the look-back of smartmodule %q cannot be negative", step.Module)
			}
		}
	}
}

// OnModuleLog tells log of the lines that the chain's modules print, as they arrive,
// which may be before the loop has the records. It is called for one line at a time, on
// another goroutine, and holds up the fetching.
func OnModuleLog(log func(module, line string)) ConsumerOption {
	return func(s *consumerSettings) { s.onLog = log }
}

func (c *Consumer) tellLogs(logs []*leatv1.ModuleLog) {
	if len(logs) == 0 || c.settings.onLog == nil {
		return
	}
	c.logging.Lock()
	defer c.logging.Unlock()
	for _, log := range logs {
		c.settings.onLog(log.GetStep(), log.GetLine())
	}
}

// modules is what a chain's steps turned out to be, as the first leader told.
type modules struct{ hashes, kinds []string }

// fanOut reports whether a record may have several outputs.
func (m modules) fanOut() bool { return slices.Contains(m.kinds, "array-map") }

// keepTotals reports whether a position has any accumulator.
func (m modules) keepTotals() bool { return slices.Contains(m.kinds, "aggregate") }

// showTotal reports whether the only accumulator is the value of the latest output.
func (m modules) showTotal() bool {
	return m.keepTotals() && slices.Index(m.kinds, "aggregate") == len(m.kinds)-1
}

// within returns the position at an offset inside a delivery, since a leader gives only
// those at its ends. If the modules show their total, it is that of the outputs below
// offset, or nil for none. Other totals are worked out again from the delivery's start.
func (m modules) within(d *delivery, offset int64, total []byte) *leatv1.Position {
	start, end := d.start, d.end
	if offset <= start.GetOffset() {
		return start
	} else if offset >= end.GetOffset() {
		return end
	}
	p := &leatv1.Position{Offset: offset, Accumulators: start.GetAccumulators(), Horizon: end.Horizon}
	if start.Horizon != nil {
		p.Horizon = new(min(start.GetHorizon(), end.GetHorizon()))
	}
	if start.GetLeaderEpoch() == end.GetLeaderEpoch() {
		p.LeaderEpoch = start.LeaderEpoch
	}
	switch {
	case start.ReplayFrom != nil:
		p.ReplayFrom = start.ReplayFrom
	case m.showTotal() && total != nil:
		p.Accumulators = append(make([][]byte, len(m.kinds)-1), total)
	case m.keepTotals() && !m.showTotal():
		p.ReplayFrom = new(start.GetOffset())
	}
	return p
}

// digest tells chains apart. A stored module may be replaced, and keep its totals.
func digest(chain []Step) uint64 {
	hash := sha256.New()
	for _, step := range chain {
		if len(step.WASM) > 0 {
			step.Module = ""
		}
		_, _ = fmt.Fprintf(hash, "%q %x %q\n", step.Module, sha256.Sum256(step.WASM), step.Params) // a hash takes all
	}
	return binary.BigEndian.Uint64(hash.Sum(nil))
}

// firstPosition is at an offset, with nothing yet added to any total.
func (c *Consumer) firstPosition(offset int64) *leatv1.Position {
	return &leatv1.Position{Offset: offset, Accumulators: convert(c.settings.chain, func(step Step) []byte { return step.Initial })}
}

// chainLocked names the very modules that earlier streams ran.
func (c *Consumer) chainLocked() []*leatv1.Step {
	chain := convert(c.settings.chain, Step.Proto)
	for i, hash := range c.modules.hashes {
		chain[i].Hash = hash
	}
	return chain
}

// learnModulesLocked takes in the first response of a stream with a chain.
func (c *Consumer) learnModulesLocked(response *leatv1.ConsumeResponse) error {
	hashes := response.GetModuleHashes()
	switch {
	case len(hashes) != len(c.settings.chain), c.modules.hashes != nil && !slices.Equal(c.modules.hashes, hashes):
		return wire.ModuleNotFound.Errorf("a smartmodule was replaced while the consumer was starting")
	case c.modules.hashes == nil:
		c.modules = modules{hashes, response.GetModuleKinds()}
	}
	return nil
}

// awaitChain waits until a leader has accepted or refused the chain.
func (c *Consumer) awaitChain(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.client.timeout, c.client.unreachable())
	defer cancel()
	for len(c.settings.chain) > 0 {
		c.mu.Lock()
		accepted, err, excuse := c.modules.hashes != nil, c.ended, c.excuse
		c.mu.Unlock()
		if accepted {
			break
		}
		if err == nil {
			err = await(ctx, c.arrived)
		}
		if isSilence(err) && excuse != nil {
			return wire.Unavailable.Errorf("%v", excuse)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// tryChain has a leader check a chain, for a consumer that has no partitions yet.
func (c *Client) tryChain(ctx context.Context, topic string, partition int, chain []Step) (modules, error) {
	if len(chain) == 0 {
		return modules{}, nil
	}
	trial, err := c.Consumer(ctx, topic, Chain(chain...), OnlyPartitions(partition), StopAtEnd())
	if err != nil {
		return modules{}, err
	}
	err = trial.Close()
	return trial.modules, err
}
