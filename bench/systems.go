package main

import (
	"context"
	"fmt"
)

// A setup is one way to run a system and write to it.
type setup struct {
	name      string
	producers int
	// flushes marks a producer that holds records back until it is flushed.
	flushes bool
	start   func(ctx context.Context, dir string, s shape) (broker, error)
}

// A system is leat or a peer.
type system struct {
	name  string
	tools []tool
	// bulk has the setups that may be its fastest, and steady those that may deliver soonest at
	// a fixed rate. Which one does depends on the shape and on the disk, so each row tries them all.
	bulk, steady []setup
	// oneAtATime has the shortest wait for a lone record.
	oneAtATime setup
	// fresh starts new servers, if its setups share theirs.
	fresh func(ctx context.Context, dir string, s shape) (broker, error)
}

// systems returns those that can keep records in the given shape.
func (l *lab) systems(s shape) []system {
	switch {
	case s.peerAcksFirst:
		return []system{l.leat(), l.nats()}
	case s.zstd:
		return []system{l.leat(), l.kafka()}
	case s.replicas > 1: // Redis has no replication of equal durability
		return []system{l.leat(), l.kafka(), l.nats()}
	}
	return []system{l.leat(), l.kafka(), l.nats(), l.redis()}
}

// withBroker returns a trial that runs on a setup's broker.
func withBroker(with setup, s shape, run func(ctx context.Context, dir string, b broker) ([]float64, error)) trialFunc {
	return func(ctx context.Context, dir string) ([]float64, error) {
		b, err := with.start(ctx, dir, s)
		if err != nil {
			return nil, err
		}
		defer b.close()
		return run(ctx, dir, b)
	}
}

// withBest returns a trial of the setup that does best in a short audition, by one of its figures.
func (l *lab) withBest(setups []setup, by row, figure int, audition, full func(setup) trialFunc) trialFunc {
	var chosen trialFunc
	if len(setups) == 1 {
		chosen = full(setups[0])
	}
	return func(ctx context.Context, dir string) ([]float64, error) {
		if chosen != nil {
			return chosen(ctx, dir)
		}
		var best *float64
		for _, candidate := range setups {
			figures, err := l.runTrial(ctx, trial{run: audition(candidate)})
			if err != nil {
				chosen = nil
				return nil, fmt.Errorf("%s: %w", candidate.name, err)
			}
			l.logf("%s: trying %s: %s %s", by.name, candidate.name, formatFigure(figures[figure]), by.unit)
			if best == nil || *by.unit.ratio(&figures[figure], best) > 1 {
				best, chosen = &figures[figure], full(candidate)
			}
		}
		return chosen(ctx, dir)
	}
}

// auditionShare is how many times shorter an audition is than a full run.
const auditionShare = 6

// withFastest returns a trial of the setup that writes fastest.
func (l *lab) withFastest(sys system, s shape, full func(setup) trialFunc) trialFunc {
	w := workloadOf(l.runBytes/auditionShare, s.size)
	w.Duration = l.duration / auditionShare
	return l.withBest(sys.bulk, row{name: s.name("produce"), unit: recordsPerSecond}, 0, func(with setup) trialFunc {
		return withBroker(with, s, func(ctx context.Context, _ string, b broker) ([]float64, error) {
			sink, w := s.writers(b, with, w)
			_, rate, err := l.produce(ctx, sink, w)
			return []float64{rate}, err
		})
	}, full)
}
