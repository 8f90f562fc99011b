package spu

import (
	"context"
	"time"

	"github.com/leatstream/leat/spu/replica"
)

// An Observer is told what a stream's end does not show. It must not block.
type Observer interface {
	// Produced is called for each batch, with the time from its arrival to its result.
	Produced(took time.Duration, err error)
	// Refused is called when a caller lacks the right to a partition.
	Refused(ctx context.Context, err error)
}

type unobserved struct{}

func (unobserved) Produced(time.Duration, error)  {}
func (unobserved) Refused(context.Context, error) {}

// Report is [replica.Set.Report], and empty until the SPU has started.
func (s *SPU) Report() map[string]*replica.TopicReport {
	if !s.started.Load() {
		return nil
	}
	return s.replicas.Report()
}

// TopicName is [replica.Set.TopicName].
func (s *SPU) TopicName(topic uint64) string {
	if !s.started.Load() {
		return ""
	}
	return s.replicas.TopicName(topic)
}
