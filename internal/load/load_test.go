package load

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// memoryTopic keeps records once they are flushed, which takes flushTime.
type memoryTopic struct {
	flushTime time.Duration
	flushErr  error

	mu      sync.Mutex
	values  [][]byte
	keys    map[string]bool
	flushes int
}

func (m *memoryTopic) Producer(context.Context) (Producer, error) {
	return &memoryProducer{topic: m}, nil
}

func (m *memoryTopic) Stored(context.Context) (int64, error) { return int64(len(m.values)), nil }

func (m *memoryTopic) Consume(_ context.Context, each func([]byte) error) error {
	for _, value := range m.values {
		if err := each(value); err != nil {
			return err
		}
	}
	return nil
}

type memoryProducer struct {
	topic  *memoryTopic
	keys   []string
	values [][]byte
}

func (p *memoryProducer) Send(_ context.Context, key, value []byte) error {
	p.keys, p.values = append(p.keys, string(key)), append(p.values, bytes.Clone(value))
	return nil
}

func (p *memoryProducer) Flush(context.Context) error {
	m := p.topic
	time.Sleep(m.flushTime)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range p.keys {
		m.keys[key] = true
	}
	m.values = append(m.values, p.values...)
	m.flushes++
	p.keys, p.values = nil, nil
	return m.flushErr
}

func (*memoryProducer) Close() {}

func newMemoryTopic(flushTime time.Duration) *memoryTopic {
	return &memoryTopic{flushTime: flushTime, keys: map[string]bool{}}
}

func mustProduce(t *testing.T, topic *memoryTopic, w Workload) (*Manifest, Throughput) {
	t.Helper()
	manifest, throughput, err := Produce(t.Context(), topic, w)
	if err != nil {
		t.Fatal(err)
	}
	return manifest, throughput
}

func TestConsumeCatchesFaults(t *testing.T) {
	const count = 120
	// Records this far apart in one producer's output have the same key.
	const lap = 4
	for name, test := range map[string]struct {
		fault func(values [][]byte) [][]byte
		want  error
	}{
		"none":            {func(v [][]byte) [][]byte { return v }, nil},
		"first lost":      {func(v [][]byte) [][]byte { return v[1:] }, ErrMissing},
		"middle lost":     {func(v [][]byte) [][]byte { return slices.Delete(v, 9, 10) }, ErrMissing},
		"last lost":       {func(v [][]byte) [][]byte { return v[:count-1] }, ErrMissing},
		"duplicated":      {func(v [][]byte) [][]byte { return slices.Insert(v, 9, v[9]) }, ErrDuplicated},
		"last duplicated": {func(v [][]byte) [][]byte { return append(v, v[count-1]) }, ErrDuplicated},
		"last replaced":   {func(v [][]byte) [][]byte { return append(v[:count-1], v[0]) }, ErrDuplicated},
		"reordered":       {func(v [][]byte) [][]byte { v[9], v[9+lap] = v[9+lap], v[9]; return v }, ErrMissing},
		"altered":         {func(v [][]byte) [][]byte { v[9][40] ^= 1; return v }, ErrAltered},
		"cut short":       {func(v [][]byte) [][]byte { v[9] = v[9][:3]; return v }, ErrAltered},
	} {
		for shape, w := range map[string]Workload{
			"one lane":   {RecordSize: 64, Count: count},
			"many lanes": {RecordSize: 64, Count: count, Producers: 3, Keys: lap},
		} {
			t.Run(name+"/"+shape, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					topic := newMemoryTopic(0)
					manifest, _ := mustProduce(t, topic, w)
					topic.values = test.fault(topic.values)
					if _, err := Consume(t.Context(), topic, manifest); !errors.Is(err, test.want) {
						t.Errorf("Consume: got %v, want %v", err, test.want)
					}
					// Without Consume's count of what is stored, the checker must find it too.
					checker := manifest.Checker()
					err := topic.Consume(t.Context(), checker.Check)
					if err == nil {
						err = checker.Finish()
					}
					if !errors.Is(err, test.want) {
						t.Errorf("Checker: got %v, want %v", err, test.want)
					}
				})
			})
		}
	}
}

func TestCheckerCatchesEveryFlippedBit(t *testing.T) {
	for _, size := range []int{MinRecordSize, 40} {
		topic := newMemoryTopic(0)
		manifest, _ := mustProduce(t, topic, Workload{RecordSize: size, Count: 1})
		for bit := range size * 8 {
			value := bytes.Clone(topic.values[0])
			value[bit/8] ^= 1 << (bit % 8)
			if manifest.Checker().Check(value) == nil {
				t.Errorf("bit %d of %d bytes was flipped unnoticed", bit, size)
			}
		}
	}
}

func TestConsumeCatchesRecordsOfAnotherRun(t *testing.T) {
	manifest, _ := mustProduce(t, newMemoryTopic(0), Workload{RecordSize: 64, Count: 10})
	for name, w := range map[string]Workload{
		"longer":       {RecordSize: 64, Count: 11},
		"another seed": {RecordSize: 64, Count: 10, Seed: 1},
	} {
		topic := newMemoryTopic(0)
		mustProduce(t, topic, w)
		if _, err := Consume(t.Context(), topic, manifest); !errors.Is(err, ErrAltered) {
			t.Errorf("%s: got %v, want %v", name, err, ErrAltered)
		}
	}
}

func TestNumbersArePrintableAndComeBack(t *testing.T) {
	digits := make([]byte, numberSize)
	for bit := range 48 {
		for _, n := range []int64{1 << bit, 2<<bit - 1} {
			putNumber(digits, n)
			if got, ok := parseNumber(digits); !ok || got != n || slices.Min(digits) <= ' ' || slices.Max(digits) > '~' {
				t.Errorf("%d was written as %q and read as %d, %t", n, digits, got, ok)
			}
		}
	}
}

func TestProduceFollowsTheWorkload(t *testing.T) {
	topic := newMemoryTopic(0)
	_, got := mustProduce(t, topic, Workload{RecordSize: 10, Count: 101, Producers: 2, Keys: 5, InFlight: 20})
	if got.Records != 101 || got.Bytes != 1010 || len(topic.values) != 101 {
		t.Errorf("reported %+v and stored %d, want 101 records of 10 bytes", got, len(topic.values))
	}
	if len(topic.keys) != 10 || topic.flushes != 6 {
		t.Errorf("got %d keys and %d flushes, want 10 and 6", len(topic.keys), topic.flushes)
	}
}

func TestClockStopsAtTheLastAcknowledgement(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, got := mustProduce(t, newMemoryTopic(2*time.Second), Workload{RecordSize: 10, Count: 100})
		if got.RecordsPerSecond() != 50 || got.BytesPerSecond() != 500 {
			t.Errorf("got %+v, want 100 records in 2s", got)
		}
	})
}

func TestLatencyTimesEachRecordUntilTheDuration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topic := newMemoryTopic(3 * time.Millisecond)
		manifest, got, err := Latency(t.Context(), topic, Workload{RecordSize: 10, Duration: 10 * time.Millisecond})
		if want := slices.Repeat(Latencies{topic.flushTime}, 4); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
		if _, err := Consume(t.Context(), topic, manifest); err != nil {
			t.Error(err)
		}
	})
}

func TestPercentile(t *testing.T) {
	latencies := Latencies{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
	for p, want := range map[float64]time.Duration{0: 1, 50: 5, 51: 6, 90: 9, 99.9: 10, 100: 10} {
		if got := latencies.Percentile(p); got != want {
			t.Errorf("percentile %v is %d, want %d", p, got, want)
		}
	}
}

func TestRunsFailWithoutAcknowledgement(t *testing.T) {
	topic := newMemoryTopic(0)
	topic.flushErr = errors.New("disk full")
	w := Workload{RecordSize: 10, Count: 5}
	if _, _, err := Produce(t.Context(), topic, w); !errors.Is(err, topic.flushErr) {
		t.Errorf("Produce: got %v", err)
	}
	if _, _, err := Latency(t.Context(), topic, w); !errors.Is(err, topic.flushErr) {
		t.Errorf("Latency: got %v", err)
	}
}

func TestInvalidWorkloadsAreRefused(t *testing.T) {
	for _, w := range []Workload{{RecordSize: 7, Count: 1}, {RecordSize: 8}, {RecordSize: 8, Count: -1}} {
		if _, _, err := Produce(t.Context(), newMemoryTopic(0), w); err == nil {
			t.Errorf("%+v was accepted", w)
		}
	}
}
