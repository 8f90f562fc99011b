package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/leatstream/leat/internal/load"
)

// topicName is that of the one topic or stream in each broker.
const topicName = "bench"

// A broker is a running system with one empty topic, and a client connected to it.
type broker interface {
	load.Topic
	close()
}

// A setup is one way to run a system and write to it.
type setup struct {
	name      string
	producers int
	start     func(ctx context.Context, dir string, s shape) (broker, error)
}

// A system is leat or a peer.
type system struct {
	name string
	// bulk has the setups that may be its fastest. Which one is depends on the
	// shape and on the disk, so each row tries them all.
	bulk []setup
	// oneAtATime has the shortest wait for a lone record.
	oneAtATime setup
}

// systems returns those that can keep records in the given shape.
func (l *lab) systems(s shape) []system {
	if s.peerAcksFirst || s.replicas > 1 { // Redis has no replication of equal durability
		return []system{l.leat(), l.nats()}
	}
	return []system{l.leat(), l.nats(), l.redis()}
}

// auditionShare is how many times shorter an audition is than a full run.
const auditionShare = 6

// fastest gives each of a system's bulk setups an audition, and returns the winner.
func (l *lab) fastest(ctx context.Context, sys system, s shape) (setup, error) {
	if len(sys.bulk) == 1 {
		return sys.bulk[0], nil
	}
	w := workloadOf(l.runBytes/auditionShare, s.size)
	w.Duration = l.duration / auditionShare
	rates := make([]float64, len(sys.bulk))
	for i, candidate := range sys.bulk {
		err := inNewFolder(l.dir, func(dir string) error {
			b, err := candidate.start(ctx, dir, s)
			if err != nil {
				return err
			}
			defer b.close()
			w.Producers = candidate.producers
			_, rates[i], err = l.produce(ctx, b, w)
			return err
		})
		if err != nil {
			return setup{}, fmt.Errorf("%s: %w", candidate.name, err)
		}
		l.logf("%s: trying %s with %s: %s %s", s.name("produce"), sys.name, candidate.name, formatFigure(rates[i]), recordsPerSecond)
	}
	return sys.bulk[slices.Index(rates, slices.Max(rates))], nil
}
