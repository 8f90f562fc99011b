package main

import "context"

// callers is how many write at once where each waits for its every request.
const callers = 4

// An otherClient is not leat's own.
type otherClient struct {
	name      string
	producers int
	// reads is false if it would read just as another does.
	reads   bool
	connect func(*leatNode) (broker, error)
}

var (
	httpLines       = otherClient{"http", callers, true, overHTTP("lines", appendLine)}
	httpRecords     = otherClient{"http/jsonl", callers, false, overHTTP("jsonl", appendJSONRecord)}
	recordsStreamed = otherClient{"records", 1, true, overRecords(streamSender)}
	recordsUnary    = otherClient{"records/unary", callers, false, overRecords(unarySender)}
	recordsNumbered = otherClient{"records/producer-id", 1, false, overRecords(numberedSender)}
)

// otherClients has the rows for TLS, HTTP and the Records service.
func (l *lab) otherClients() (all []scenario) {
	for _, s := range []shape{smallSynced, smallReplicated} {
		for _, s.size = range []recordSize{128, 1 << 10, 5 << 10} {
			all = append(all, l.otherClientsFor(s)...)
		}
	}
	others := l.sharedTrials(smallSynced, func(sys system) trialFunc { return l.loneRecords(sys.oneAtATime, smallSynced) })
	for _, c := range []otherClient{httpLines, recordsStreamed, recordsUnary} {
		all = append(all, scenario{
			rows:   []row{{name: smallSynced.name("latency", c.name), unit: microseconds, baseline: "Go client"}},
			trials: append([]trial{{leatColumn, l.loneRecords(l.through(c).oneAtATime, smallSynced)}}, others...),
		})
	}
	return all
}

func (l *lab) otherClientsFor(s shape) (all []scenario) {
	w := l.workload(s.size)
	w.Count = max(w.Count/2, 1) // there are many rows
	secured := s
	secured.secured = true
	compare := func(s shape, reads bool, baseline string, trials []trial, name ...string) {
		sc := scenario{trials: trials, rows: []row{{name: s.name("produce", name...), unit: recordsPerSecond, baseline: baseline}}}
		if reads {
			sc.rows = append(sc.rows, row{name: s.name("consume", name...), unit: recordsPerSecond, baseline: baseline})
		}
		all = append(all, sc)
	}

	others := l.sharedTrials(s, func(sys system) trialFunc { return l.writeAndRead(sys, s, w) })
	plain, overTLS := others[0], l.shared(l.writeAndRead(l.leat(), secured, w))
	compare(secured, s.replicas == 1, "plain", []trial{{leatColumn, overTLS}, plain})
	if s.replicas > 1 || s.size > 1<<10 {
		return all
	}
	for _, c := range []otherClient{httpLines, httpRecords, recordsStreamed, recordsUnary, recordsNumbered} {
		trials := append([]trial{{leatColumn, l.writeAndRead(l.through(c), s, w)}}, others...)
		compare(s, c.reads, "Go client", trials, c.name)
		if c.reads && s.size == 1<<10 {
			trials = []trial{{leatColumn, l.writeAndRead(l.through(c), secured, w)}, {baselineColumn, overTLS}}
			compare(secured, true, "Go client with TLS", trials, c.name)
		}
	}
	return all
}

// through is leat as another client's users have it.
func (l *lab) through(c otherClient) system {
	only := setup{name: c.name, producers: c.producers, start: func(ctx context.Context, dir string, s shape) (broker, error) {
		node, err := l.startLeat(ctx, dir, s)
		if err != nil {
			return nil, err
		}
		b, err := c.connect(node)
		if err != nil {
			node.close()
		} else if !c.reads {
			b = writeOnly{b, node}
		}
		return b, err
	}}
	return system{name: leatColumn, bulk: []setup{only}, oneAtATime: only}
}

// A writeOnly broker has its records checked by the Go client, which is the quickest.
type writeOnly struct {
	broker
	node *leatNode
}

func (w writeOnly) Consume(ctx context.Context, each func(value []byte) error) error {
	return w.node.Consume(ctx, each)
}

// sharedTrials has a shared trial for each system. The first is leat's own client, as the baseline.
func (l *lab) sharedTrials(s shape, of func(system) trialFunc) (trials []trial) {
	for _, sys := range l.systems(s) {
		trials = append(trials, trial{sys.name, l.shared(of(sys))})
	}
	trials[0].column = baselineColumn
	return trials
}

// shared lets several scenarios have one trial's runs. The first to ask makes them.
func (l *lab) shared(run trialFunc) trialFunc {
	var runs [][]float64
	asked := 0
	return func(ctx context.Context, dir string) ([]float64, error) {
		if asked < l.repetitions {
			figures, err := run(ctx, dir)
			if err != nil {
				return nil, err
			}
			runs = append(runs, figures)
		}
		asked++
		return runs[(asked-1)%len(runs)], nil
	}
}
