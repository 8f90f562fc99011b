package storage_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

// An ordeal writes to a log, and compacts it and a copy of it, each in its own time.
type ordeal struct {
	*rand.Rand
	rigs     [2]*rig // the first leads
	passes   [2]*storage.Pass
	epoch    int32
	producer batch.Producer
}

// S2, S6, S11: a compacted log comes to the same table as all that was written.
func TestCompactionChangesNoTable(t *testing.T) {
	for seed := range *seedCount / 10 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := &ordeal{Rand: rand.New(rand.NewPCG(seed, 2)), epoch: 1}
			for i := range c.rigs {
				c.rigs[i] = newRig(t, c.Uint64(), segmentsOf(200<<c.IntN(8)), journalOf(2<<10<<c.IntN(8)))
			}
			acts := []func(int){c.write, c.write, c.write, c.step, c.step, c.step, c.crash, c.age, c.cutUncommitted, c.damage}
			if seed%2 == 0 {
				acts = append(acts, c.trim)
			}
			for range 80 {
				acts[c.IntN(len(acts))](c.IntN(2))
			}
			c.catchUp()
			for i, r := range c.rigs {
				c.abandon(i)
				r.wantSameTable()
				r.dropTombstones()
				r.restart(powerCut)
				r.wantSameTable()
				records, start := 0, r.log(0).Offsets().Start
				for _, b := range r.batches() {
					reader := b.Reader()
					for record := (batch.Record{}); reader.Next(&record); {
						if record.Offset >= start {
							records++
						}
					}
				}
				equal(t, "records", records, len(tableOf(r.written[0], start)))
			}
		})
	}
}

func (c *ordeal) newBatch() batch.Batch {
	var words []string
	for range 1 + c.IntN(4) {
		word := fmt.Sprint("k", len(c.rigs[0].written[0])/3+c.IntN(5))
		if c.IntN(3) > 0 {
			word += "=" + strings.Repeat("v", c.IntN(100))
		}
		words = append(words, word)
	}
	return keyed(batch.Anonymous(), [...]batch.Compression{batch.None, batch.Snappy}[c.IntN(2)], strings.Join(words, " "))
}

func (c *ordeal) write(int) {
	b := c.newBatch()
	if c.IntN(4) == 0 {
		b.Seal(c.producer)
		c.producer.Sequence = b.NextSequence()
	}
	c.rigs[0].putBatch(c.epoch, b)
	if c.IntN(3) == 0 {
		c.catchUp()
	}
}

func (c *ordeal) catchUp() {
	leader, follower := c.rigs[0], c.rigs[1]
	err := follower.copyFrom(leader, math.MaxInt)
	if errors.Is(err, storage.ErrOvertaken) {
		origin, originErr := leader.log(0).Origin()
		must(follower.t, errors.Join(originErr, follower.log(0).Reset(origin)))
		err = follower.copyFrom(leader, math.MaxInt)
	}
	must(follower.t, errors.Join(err, follower.log(0).TrimHead(leader.log(0).Offsets().Start)))
}

func (c *ordeal) trim(int) {
	c.catchUp()
	l := c.rigs[0].log(0)
	ends := l.Offsets()
	must(c.rigs[0].t, l.TrimHead(ends.Start+c.Int64N((ends.Appended-ends.Start)/3+1)))
	c.catchUp()
}

func (c *ordeal) step(i int) {
	if err := c.trySteps(i); err != nil {
		c.rigs[i].t.Fatal(err)
	}
}

func (c *ordeal) trySteps(i int) error {
	r := c.rigs[i]
	if c.passes[i] == nil {
		rules := r.rules()
		rules.MaxKeys = 2 << c.IntN(6)
		c.passes[i] = r.log(0).Compact(rules)
	}
	for range 1 + c.IntN(30) {
		if more, err := c.passes[i].Step(100 << c.IntN(8)); !more {
			c.passes[i] = nil
			return err
		}
	}
	return nil
}

func (c *ordeal) abandon(i int) {
	if c.passes[i] != nil {
		c.passes[i].Abandon()
		c.passes[i] = nil
	}
}

func (c *ordeal) crash(i int) {
	r := c.rigs[i]
	r.log(0)
	r.disk.SetFault(simdisk.HaltAfter(c.IntN(40)))
	_ = c.trySteps(i)
	c.restart(i)
	if i == 0 {
		r.wantSameTable()
	}
}

func (c *ordeal) restart(i int) {
	c.passes[i] = nil
	c.rigs[i].restart([...]stop{killed, powerCut}[c.IntN(2)])
}

func (c *ordeal) age(i int) { c.rigs[i].now = c.rigs[i].now.Add(tombstoneAge) }

// cutUncommitted compacts with a batch at the log's end that is then cut off.
func (c *ordeal) cutUncommitted(int) {
	r := c.rigs[0]
	c.abandon(0)
	rules := r.rules()
	c.passes[0] = r.log(0).Compact(rules)
	_, err := r.log(0).Append(r.t.Context(), c.newBatch(), c.epoch, 0)
	must(r.t, err)
	c.step(0)
	must(r.t, r.log(0).TruncateTail(rules.Below))
	c.epoch++
}

// damage hurts a segment, and heals it from the other log, through a crash.
func (c *ordeal) damage(i int) {
	c.catchUp()
	r, helper := c.rigs[i], c.rigs[1-i]
	own, other := r.log(0).Compaction(), helper.log(0).Compaction()
	if r.log(0).Bytes() == 0 || own.Overtakes(0, other.Clean) || other.Overtakes(0, own.Clean) {
		return
	}
	c.passes[i] = nil
	r.restart(closed, func() {
		segments := r.segments(0)
		path := segments[c.IntN(len(segments))]
		if size := len(r.read(path)); size == 0 || c.IntN(4) == 0 {
			must(r.t, r.disk.RemoveAll(path))
		} else {
			r.edit(path, [...]func([]byte) []byte{flip(c.IntN(size)), cutOff(1 + c.IntN(size))}[c.IntN(2)])
		}
	})
	r.log(0)
	r.disk.SetFault(simdisk.HaltAfter(c.IntN(150)))
	_ = r.healFrom(helper)
	c.restart(i)
	must(r.t, r.healFrom(helper))
	r.wantSameTable()
}

func TestCompactionSharesALogWithAppendsReadsAndTrims(t *testing.T) {
	r := newRig(t, 1, segmentsOf(2<<10), func(r *rig) { r.opts.Schedule = nil })
	l := r.log(0)
	stopped := make(chan struct{})
	var others sync.WaitGroup
	repeat := func(act func() error) {
		others.Go(func() {
			for {
				select {
				case <-stopped:
					return
				default:
				}
				if err := act(); err != nil && !errors.Is(err, storage.ErrOutOfRange) {
					t.Error(err)
					return
				}
			}
		})
	}
	passes := make(chan struct{}, 1)
	repeat(func() error {
		err := runPass(l, storage.CompactionRules{Below: l.Offsets().Synced, SeenBelow: math.MaxInt64, MaxKeys: 20})
		select {
		case passes <- struct{}{}:
		case <-stopped:
		}
		return err
	})
	repeat(func() error {
		_, err := readAll(l, l.Offsets().Start, 500)
		return err
	})
	for i := range 400 {
		b := keyed(batch.Anonymous(), batch.None, fmt.Sprintf("k%d=%d k%d", i%31, i, i%17))
		_, err := l.Append(t.Context(), b, 1, 0)
		must(t, err)
		if r.written[0] = append(r.written[0], b); i%20 == 0 {
			<-passes
			must(t, l.TrimHead(int64(i/2)))
		}
	}
	close(stopped)
	others.Wait()
	r.wantSameTable()
	must(t, r.store.Close())
}
