package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// programs is the folder, in a trip's, that has its own connectors.
const programs = "programs"

// startConnector returns once `leat connector run` has logged a line.
func (t *trip) startConnector(ctx context.Context, kind, parameters string) (*server, error) {
	config := fmt.Appendf(nil, "{name: bench, type: %s, topic: %s, parameters: {%s}}", kind, topicName, parameters)
	if err := errors.Join(os.WriteFile(filepath.Join(t.dir, "connector.yml"), config, 0o600), os.MkdirAll(filepath.Join(t.dir, programs), 0o700)); err != nil {
		return nil, err
	}
	cmd := t.node.command(ctx, "connector", "run", "-c", "connector.yml", "--connector-dir", programs)
	cmd.Env = append(os.Environ(), "LEAT_HOME=home")
	connector, _, err := startCommand(cmd, t.dir, "connector", "")
	return connector, err
}

func (t *trip) runConnector(ctx context.Context, kind, parameters string, until condition) error {
	connector, err := t.startConnector(ctx, kind, parameters)
	if err != nil {
		return err
	}
	defer connector.kill()
	return connector.await(until)
}

func (t *trip) allStored(ctx context.Context) condition {
	return func() (bool, error) {
		stored, err := t.node.Stored(ctx)
		return stored >= t.orders.count(), err
	}
}

// timeSource runs from the start of a source until the topic has the orders.
func (t *trip) timeSource(ctx context.Context, kind, parameters string) (time.Duration, error) {
	return t.timeIn(ctx, t.orders, func() error { return t.runConnector(ctx, kind, parameters, t.allStored(ctx)) })
}

// timeSink fills the topic, and runs from the start of a sink until its target has all.
func (t *trip) timeSink(ctx context.Context, stored series, kind, parameters string, arrived condition) (time.Duration, error) {
	if err := errors.Join(stored.produce(ctx, t.node), t.prepareToWrite(t.orders.count()*int64(smallSynced.size))); err != nil {
		return 0, err
	}
	return timed(func() error { return t.runConnector(ctx, kind, parameters, arrived) })
}

// targetDown is a row for the memory of a sink that cannot deliver its backlog.
func (l *lab) targetDown(name string, backlog int64, peak func(context.Context, *trip) (float64, error)) scenario {
	behind := func(count int64) trialFunc {
		return func(ctx context.Context, dir string) ([]float64, error) {
			var peakMB float64
			err := l.onTrip(ctx, dir, smallSynced.size, count, func(t *trip) (err error) {
				peakMB, err = peak(ctx, t)
				return err
			})
			return []float64{peakMB}, err
		}
	}
	return scenario{
		rows:   []row{{name: name + "/memory/target-down", unit: megabytes, baseline: "a tenth of the backlog"}},
		trials: []trial{{leatColumn, behind(backlog)}, {baselineColumn, behind(backlog / 10)}},
		once:   true,
	}
}

func (t *trip) peakOfSink(ctx context.Context, backlog series, kind, parameters string) (float64, error) {
	if err := backlog.produce(ctx, t.node); err != nil {
		return 0, err
	}
	sink, err := t.startConnector(ctx, kind, parameters)
	if err != nil {
		return 0, err
	}
	defer sink.kill()
	if err := pause(ctx, t.duration); err != nil {
		return 0, err
	}
	return sink.residentMB(residentPeak)
}
