package sim

import (
	"errors"
	"fmt"
	"time"

	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/spu/replica"
	"github.com/leatstream/leat/storage"
)

// An offer is what the checker may assume of the record at an offset, out of all
// the batches that leaders were given for it.
type offer struct {
	at    time.Duration // the earliest
	bytes int64         // the largest that ends there
}

// retainSometimes has old records removed from a partition that is yet to be created.
func (p *partition) retainSometimes() {
	if p.removes = p.chance(0.5); !p.removes {
		return
	}
	p.config.RetentionMs = pick[int64](p.Rand, 0, 0, 1000, 3000, 8000)
	p.config.MaxPartitionBytes = pick[int64](p.Rand, 0, 0, 2<<10, 4<<10, 64<<10)
	if p.config.GetMaxPartitionBytes() > 0 {
		p.config.SegmentBytes = min(p.config.GetSegmentBytes(), p.config.GetMaxPartitionBytes()/2)
	}
	p.every(pick(p.Rand, time.Second, 10*time.Second), p.truncate)
}

func (p *partition) noteOffer(base int64, b *pending) {
	end := base + int64(len(b.records))
	for int64(len(p.offers)) < end {
		p.offers = append(p.offers, offer{at: p.now})
	}
	p.offers[end-1].bytes = max(p.offers[end-1].bytes, int64(len(b.payload)))
}

// allowRemoval tells the checker which committed records are beyond a limit.
func (p *partition) allowRemoval() {
	committed := p.offers[:len(p.epochs)]
	if keep := time.Duration(p.config.GetRetentionMs()) * time.Millisecond; keep > 0 {
		for p.expired < len(committed) && p.now-committed[p.expired].at >= keep {
			p.expired++
		}
		p.seen.AllowRemoval(int64(p.expired))
	}
	if limit := p.config.GetMaxPartitionBytes(); limit > 0 {
		start, kept := len(committed), int64(0)
		for ; start > 0 && kept < limit-limit/16; start-- {
			kept += committed[start-1].bytes
		}
		p.seen.AllowRemoval(int64(start))
	}
}

// checkStart follows each thing that a node does.
func (p *partition) checkStart(n *node, log *storage.Log, inSync bool) {
	if start := log.Offsets().Start; p.removes {
		if start > p.furthestStart {
			p.furthestStart = start
			p.allowRemoval()
			p.reached(trimmed, n)
		}
		p.seen.StartsAt(int(n.id), start, inSync)
	}
}

// truncate is an operator's, who does not wait for the outcome.
func (p *partition) truncate() bool {
	var conn *connection
	if conn = p.connect(p.lookUp(route{}), func() { conn.abandon() }); conn == nil || p.calm {
		conn.abandon()
		return !p.calm
	}
	start := max(int64(len(p.epochs))-p.Int64N(pick[int64](p.Rand, 1, 5, 50)), 0)
	conn.request(func(r *replica.Replica) {
		err := r.Truncate(start)
		conn.server.tracef("is asked to start %s at %d: %v", p.name, start, err)
		if conn.abandon(); err == nil {
			p.seen.AllowRemoval(start)
			p.reached(truncated, conn.server.node)
		}
	})
	return true
}

// skipRemoved reports whether the reader's next offset was removed.
func (r *reader) skipRemoved(err error, start int64) bool {
	if !errors.Is(err, wire.OffsetOutOfRange) {
		return false
	}
	r.count(readerSkipped)
	r.log.SkipRemoved(start)
	r.next = start
	return true
}

// unremoved returns why retention has yet to come to rest, if it has.
func (p *partition) unremoved(leader *storage.Log) error {
	ends := leader.Offsets()
	if p.draining && p.config.GetRetentionMs() > 0 && ends.Start < ends.Appended {
		return fmt.Errorf("offsets %d to %d do not expire", ends.Start, ends.Appended-1)
	}
	if limit := p.config.GetMaxPartitionBytes(); limit > 0 {
		var start int64
		p.leader().inspect(func() { start, _ = leader.StartKeeping(limit, ends.Appended) }) // A scrub finds what hinders it.
		if start > ends.Start {
			return fmt.Errorf("it holds %d bytes", leader.Bytes())
		}
	}
	return nil
}

// mayForgetProducers reports whether removed batches may have left no snapshot behind.
func (p *partition) mayForgetProducers() bool {
	return p.removes && (p.wound != nil || p.counts[woundHealed]+p.counts[diskFilled]+p.counts[syncFailed] > 0)
}
