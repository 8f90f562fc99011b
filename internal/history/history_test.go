package history_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/leatstream/leat/internal/history"
)

// scene is a partition to which one producer has sent a, b and c.
type scene struct {
	*history.Partition
	h        *history.History
	producer *history.Producer
	a, b, c  *history.Record
}

func newScene() scene {
	h := history.New()
	p := h.Partition("t/0")
	producer := p.Producer()
	return scene{p, h, producer, producer.Next(0), producer.Next(20), producer.Next(300)}
}

func (s scene) holds(node int, records ...*history.Record) {
	var values [][]byte
	for _, r := range records {
		values = append(values, r.Value())
	}
	s.Final(node, values)
}

func (s scene) reads(records ...*history.Record) {
	reader := s.Reader(0)
	for offset, r := range records {
		reader.Read(int64(offset), r.Value())
	}
}

func TestEachRuleFires(t *testing.T) {
	type rules = []history.Rule
	for _, test := range []struct {
		name    string
		play    func(s scene)
		want    rules
		mention string
	}{
		{"records of unknown fate may be stored or not", func(s scene) {
			s.a.Acknowledged(0)
			s.reads(s.a, s.c)
			s.holds(1, s.a, s.c)
			s.holds(2, s.a, s.c)
		}, nil, ""},
		{"an acknowledged record is gone", func(s scene) {
			s.b.Acknowledged(1)
			s.holds(1, s.a)
		}, rules{history.Lost}, "p0.1 was acknowledged at offset 1"},
		{"an acknowledged record is elsewhere", func(s scene) {
			s.b.Acknowledged(0)
			s.holds(1, s.a, s.b)
		}, rules{history.Lost}, "p0.1"},
		{"a record that was read is gone", func(s scene) {
			s.reads(s.a)
			s.holds(1, s.b)
		}, rules{history.Vanished}, "p0.0 was read at offset 0"},
		{"a record is stored twice", func(s scene) { s.holds(1, s.a, s.b, s.a) }, rules{history.Duplicated}, "p0.0 is at offsets 0 and 2"},
		{"a record is read twice", func(s scene) {
			s.reads(s.a, s.a)
			s.holds(1, s.b, s.a)
		}, rules{history.Duplicated, history.Reordered}, "p0.0 was read at offsets 0 and 1"},
		{"a record is acknowledged twice", func(s scene) {
			s.b.Acknowledged(0)
			s.b.Acknowledged(1)
			s.holds(1, s.a, s.b)
		}, rules{history.Duplicated}, "offsets 0 and 1"},
		{"a record overtakes another", func(s scene) { s.holds(1, s.b, s.a) }, rules{history.Reordered}, "p0.0 at offset 1 comes after p0.1"},
		{"an offset has two values", func(s scene) {
			s.a.Acknowledged(0)
			s.reads(s.b)
			s.holds(1, s.b)
		}, rules{history.TwoValues, history.Lost}, "as p0.0 and as p0.1"},
		{"a value is damaged", func(s scene) {
			value := s.c.Value()
			value[200] ^= 1
			s.Final(1, [][]byte{value})
		}, rules{history.Invented}, "offset 0"},
		{"a value is another partition's (P4)", func(s scene) {
			other := scene{Partition: s.h.Partition("t/1")}
			other.holds(1, s.a)
			s.holds(1)
		}, rules{history.Invented}, "t/1"},
		{"a refused record is stored", func(s scene) {
			s.a.Refused()
			s.holds(1, s.a)
		}, rules{history.RefusedButStored}, "p0.0"},
		{"a reader skips", func(s scene) {
			s.Reader(0).Read(1, s.b.Value())
			s.holds(1, s.a, s.b)
		}, rules{history.ReaderJumped}, "offset 1 in place of 0"},
		{"a reader repeats", func(s scene) {
			reader := s.Reader(0)
			reader.Read(0, s.a.Value())
			reader.Read(0, s.a.Value())
			s.holds(1, s.a)
		}, rules{history.ReaderJumped}, "offset 0 in place of 1"},
		{"the end goes back (R8)", func(s scene) {
			s.AskEnd()(2)
			s.AskEnd()(1)
			s.holds(1, s.a, s.b)
		}, rules{history.EndWentBack}, "given as 1"},
		{"the end omits an acknowledged record (R8)", func(s scene) {
			s.a.Acknowledged(0)
			s.AskEnd()(0)
			s.holds(1, s.a)
		}, rules{history.EndWentBack}, "given as 0"},
		{"the log ends before an end that was given", func(s scene) {
			s.AskEnd()(2)
			s.holds(1, s.a)
		}, rules{history.EndWentBack}, "ends at 1"},
		{"overlapping queries may be answered in any order", func(s scene) {
			slow := s.AskEnd()
			s.AskEnd()(2)
			slow(1)
			s.holds(1, s.a, s.b)
		}, nil, ""},
		{"replicas hold different records", func(s scene) {
			s.holds(1, s.a)
			s.holds(2, s.b)
		}, rules{history.ReplicasDiffer}, "p0.0 on node 1 and p0.1 on node 2"},
		{"one replica is short", func(s scene) {
			s.b.Acknowledged(1)
			s.holds(1, s.a, s.b)
			s.holds(2, s.a)
		}, rules{history.ReplicasDiffer, history.Lost}, "not there on node 2"},
		{"an in-sync replica is behind", func(s scene) {
			s.InSyncHolds(1, 3, 3)
			s.InSyncHolds(2, 1, 3)
			s.holds(1)
		}, rules{history.Unreplicated}, "node 2 is in sync without offsets 1 to 2"},
		{"no final log", func(scene) {}, rules{history.Stalled}, "final log"},
		{"only old records get through", func(s scene) {
			s.h.FaultsStopped()
			s.a.Acknowledged(0)
			s.reads(s.a)
			s.holds(1, s.a)
		}, rules{history.Stalled}, "after the faults"},
		{"a new record gets through", func(s scene) {
			s.h.FaultsStopped()
			d := s.producer.Next(0)
			d.Acknowledged(0)
			s.reads(d)
			s.holds(1, d)
		}, nil, ""},
		{"an excused record may be replaced", func(s scene) {
			s.a.Acknowledged(0)
			s.ExcuseUnread()
			s.b.Acknowledged(1)
			s.AskEnd()(0)
			d := s.producer.Next(0)
			d.Acknowledged(0)
			s.holds(1, d)
		}, nil, ""},
		{"the excuse covers neither what was read nor what came later", func(s scene) {
			s.reads(s.a)
			s.ExcuseUnread()
			s.producer.Next(0).Acknowledged(0)
			s.holds(1, s.b)
		}, rules{history.TwoValues, history.Vanished, history.Lost}, "p0.3"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newScene()
			test.play(s)
			err := s.h.Check()
			found, _ := errors.AsType[history.Violations](err)
			var got rules
			for _, v := range found {
				got = append(got, v.Rule)
			}
			if !slices.Equal(got, test.want) || err != nil && !strings.Contains(err.Error(), test.mention) {
				t.Fatalf("got %v, want %q with %q", err, test.want, test.mention)
			}
			if want := len(got) > 0 && got[0] != history.Stalled; found.Unsafe() != want {
				t.Errorf("Unsafe() is %t", !want)
			}
		})
	}
}

func TestManyGoroutinesFeedOneHistory(t *testing.T) {
	h := history.New()
	h.FaultsStopped()
	var feeders sync.WaitGroup
	for _, name := range []string{"t/0", "t/1", "t/2"} {
		feeders.Go(func() {
			p := h.Partition(name)
			producer, reader := p.Producer(), p.Reader(0)
			var values [][]byte
			for offset := range int64(100) {
				r := producer.Next(50)
				r.Acknowledged(offset)
				reader.Read(offset, r.Value())
				values = append(values, r.Value())
			}
			p.Final(1, values)
		})
	}
	feeders.Wait()
	if err := errors.Join(h.Err(), h.Check()); err != nil {
		t.Fatal(err)
	}
	if got, want := h.Totals(), (history.Totals{Sent: 300, Acknowledged: 300, Read: 300}); got != want {
		t.Errorf("totals are %+v, want %+v", got, want)
	}
}
