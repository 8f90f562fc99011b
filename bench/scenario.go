package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
)

// The columns that are not peers.
const (
	leatColumn     = "leat"
	limitColumn    = "limit"
	baselineColumn = "baseline"
)

// trialTimeout is far beyond what any trial needs. It ends one that hangs.
const trialTimeout = 5 * time.Minute

// A scenario is some rows of the table, and the trials that measure them together.
type scenario struct {
	rows   []row
	trials []trial
	// once is for a scenario that takes too long to repeat.
	once bool
}

type row struct {
	name string
	unit unit
	// baseline says what the row's baseline trial measures, if it has one.
	baseline string
}

// A trial is one run for one column. It returns a figure for each of its
// scenario's rows, or for the first of them, and keeps its files in dir, which starts empty.
type trial struct {
	column string
	run    trialFunc
}

type trialFunc func(ctx context.Context, dir string) ([]float64, error)

// scenarios lists everything that can be measured, in the table's order.
func (l *lab) scenarios() []scenario {
	var all []scenario
	for _, s := range []shape{
		{replicas: 1, durability: synced},
		{replicas: 1, durability: buffered},
		{replicas: 1, durability: buffered, peerAcksFirst: true},
		{replicas: 3, durability: synced},
		{replicas: 3, durability: buffered},
	} {
		for _, s.size = range []recordSize{128, 1 << 10, 5 << 10, 1 << 20} {
			all = append(all, l.throughput(s))
		}
	}
	for _, s := range []shape{
		{size: 128, replicas: 1, partitions: 16},
		{size: 1 << 10, replicas: 1, partitions: 16},
		{size: 1 << 10, replicas: 3, partitions: 16},
		{size: 128, replicas: 1, partitions: 1000},
		{size: 1 << 10, replicas: 1, partitions: 1000},
		{size: 1 << 10, replicas: 3, partitions: 1000},
		{size: 128, replicas: 1, producers: 100},
		{size: 1 << 10, replicas: 1, producers: 100},
		{size: 1 << 10, replicas: 1, zstd: true},
	} {
		s.durability = synced
		all = append(all, l.throughput(s))
	}
	usual := shape{size: 1 << 10, replicas: 1, durability: synced}
	all = append(all, l.manyConsumers(smallSynced, 100), l.manyConsumers(usual, 100), l.catchUp(usual, 10_000), l.startUp(smallSynced))
	for _, s := range []shape{smallSynced, smallReplicated} {
		all = append(all, l.latency(s), l.steady(s, 1000), l.steady(s, 20_000))
	}
	for _, f := range faults {
		all = append(all, l.failover(smallReplicated, f))
	}
	all = append(all,
		l.wideTopic(smallReplicated, 1000),
		l.manyPartitions(smallSynced, 1000),
		l.manyPartitions(smallSynced, 0),
		l.produceCommand(smallSynced),
		l.consumeCommand(smallSynced),
		l.fileSource(smallSynced),
		l.filter(smallSynced),
		l.groupConsume(smallSynced),
		l.rebalance(smallReplicated),
		l.testCluster(),
		l.idleNode(),
		l.stalledConsumer(),
		l.crowd(),
		l.fullNode(),
		l.compaction(smallSynced),
		l.backup(shape{replicas: 1, durability: synced, size: 1 << 10}),
		l.dashboard(1),
		l.dashboard(dashboardPartitions),
	)
	return slices.Concat(all, l.otherClients(), l.httpConnectors(smallSynced), l.sqlSinks(), l.mqttSources(), l.agents(), l.transforms(), l.avroRows(), l.ways())
}

// measure runs the chosen rows, and reports each as soon as it is done.
func measure(ctx context.Context, s settings, progress io.Writer, report func(result) error) error {
	l, err := newLab(s, progress)
	if err != nil {
		return err
	}
	defer l.close()
	// leat's client gives the garbage collector room like this, and the peers' clients should have it too.
	defer runtime.KeepAlive(make([]byte, 64<<20))

	chosen := func(r row) bool { return s.rows.MatchString(r.name) }
	scenarios := slices.DeleteFunc(l.scenarios(), func(sc scenario) bool {
		return !slices.ContainsFunc(sc.rows, chosen) || len(l.chosenTrials(sc)) == 0
	})
	if len(scenarios) == 0 {
		return fmt.Errorf("no row matches %q with a column that matches %q", s.rows, s.columns)
	}
	for _, sc := range scenarios {
		samples, err := l.sample(ctx, sc)
		if err != nil {
			return err
		}
		for i, r := range sc.rows {
			if !chosen(r) {
				continue
			}
			if err := report(newResult(r, samples[i])); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *lab) chosenTrials(sc scenario) []trial {
	return slices.DeleteFunc(slices.Clone(sc.trials), func(t trial) bool { return !l.columns.MatchString(t.column) })
}

// samples are one row's figures, by column.
type samples map[string][]float64

// sample returns the samples of each row. The trials take turns, and each
// repetition begins with a different one, so that drift favours none.
func (l *lab) sample(ctx context.Context, sc scenario) ([]samples, error) {
	byRow := make([]samples, len(sc.rows))
	for i := range byRow {
		byRow[i] = samples{}
	}
	trials, repetitions := l.chosenTrials(sc), l.repetitions
	if sc.once {
		repetitions = 1
	}
	for repetition := range repetitions {
		for turn := range trials {
			t := trials[(repetition+turn)%len(trials)]
			figures, err := l.runTrial(ctx, t)
			for tries := 1; errors.Is(err, nats.ErrNoResponders) && tries < 3; tries++ {
				l.logf("%s: %s: %v, as a new cluster now and then has; running it again", sc.rows[0].name, t.column, err)
				figures, err = l.runTrial(ctx, t)
			}
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", sc.rows[0].name, t.column, err)
			}
			for i, r := range sc.rows[:min(len(figures), len(sc.rows))] {
				byRow[i][t.column] = append(byRow[i][t.column], figures[i])
				l.logf("%s: %s: %s %s", r.name, t.column, formatFigure(figures[i]), r.unit)
			}
		}
	}
	return byRow, nil
}

func (l *lab) runTrial(ctx context.Context, t trial) (figures []float64, err error) {
	limited, cancel := context.WithTimeout(ctx, trialTimeout+2*l.duration)
	defer cancel()
	err = inNewFolder(l.dir, func(dir string) error {
		figures, err = t.run(limited, dir)
		return err
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx) // whatever else failed, this is why
	}
	return figures, err
}
