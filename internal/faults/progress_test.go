package faults

import (
	"sync"
	"time"

	"github.com/leatstream/leat/client"
)

// progress is how far the traffic has got.
type progress struct {
	mu         sync.Mutex
	partitions []partitionProgress
	longestGap time.Duration
}

type partitionProgress struct {
	newestSent      time.Time // of the records acknowledged
	lastAnswer      time.Time
	acknowledgedEnd int64
	readEnd         int64
}

func newProgress(partitions int) *progress {
	return &progress{partitions: make([]partitionProgress, partitions)}
}

func (p *progress) noteAcknowledged(partition int, offset int64, sent time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at, now := &p.partitions[partition], time.Now()
	if !at.lastAnswer.IsZero() {
		p.longestGap = max(p.longestGap, now.Sub(at.lastAnswer))
	}
	if sent.After(at.newestSent) {
		at.newestSent = sent
	}
	at.lastAnswer, at.acknowledgedEnd = now, max(at.acknowledgedEnd, offset+1)
}

func (p *progress) noteRead(record client.Record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := &p.partitions[record.Partition]
	at.readEnd = max(at.readEnd, record.Offset+1)
}

// demand returns a test of whether, in every partition, a record sent from now on has
// been acknowledged and read.
func (p *progress) demand() (met func() bool) {
	since, ends := time.Now(), make([]int64, len(p.partitions))
	return func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		met := true
		for i, at := range p.partitions {
			if ends[i] == 0 && at.newestSent.After(since) {
				ends[i] = at.acknowledgedEnd
			}
			met = met && ends[i] != 0 && at.readEnd >= ends[i]
		}
		return met
	}
}

// takeLongestGap is the longest that a partition has gone between acknowledgements
// since the last call.
func (p *progress) takeLongestGap() (gap time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	gap, p.longestGap = p.longestGap, 0
	return gap.Round(time.Millisecond)
}

func (p *progress) readEnd(partition int) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.partitions[partition].readEnd
}
