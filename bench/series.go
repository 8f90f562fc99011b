package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"

	"github.com/leatstream/leat/internal/load"
)

// A series is values that go round a pool, so that millions cost little to make and to check.
type series struct {
	pool   [][]byte
	rounds int64
}

// An encoding appends what stands for a value.
type encoding func(to, value []byte) []byte

// draw returns about so many values, which are new in each run of the program.
func (l *lab) draw(c corpus, size recordSize, count int64) series {
	r := rand.New(rand.NewPCG(l.seed, uint64(size)))
	s := series{rounds: count*int64(size)/corpusBytes + 1}
	for range max(count/s.rounds, 1) {
		s.pool = append(s.pool, c(nil, r, int(size)))
	}
	return s
}

func (s series) count() int64 { return int64(len(s.pool)) * s.rounds }

func (s series) at(n int64) []byte { return s.pool[n%int64(len(s.pool))] }

func (s series) each(do func(value []byte) error) error {
	for range s.rounds {
		for _, value := range s.pool {
			if err := do(value); err != nil {
				return err
			}
		}
	}
	return nil
}

// as returns the series with each value encoded.
func (s series) as(encode encoding) series {
	encoded := series{rounds: s.rounds}
	for _, value := range s.pool {
		encoded.pool = append(encoded.pool, encode(nil, value))
	}
	return encoded
}

func (s series) produce(ctx context.Context, sink load.Sink) error {
	producer, err := sink.Producer(ctx)
	if err != nil {
		return err
	}
	defer producer.Close()
	if err := s.each(func(value []byte) error { return producer.Send(ctx, nil, value) }); err != nil {
		return err
	}
	return producer.Flush(ctx)
}

// A text is a series as one stream of bytes.
type text struct {
	round  []byte
	rounds int64
}

func (s series) text(encode encoding) text {
	t := text{rounds: s.rounds}
	for _, value := range s.pool {
		t.round = encode(t.round, value)
	}
	return t
}

func (t text) size() int64 { return int64(len(t.round)) * t.rounds }

func (t text) reader() io.Reader {
	rounds := make([]io.Reader, t.rounds)
	for i := range rounds {
		rounds[i] = bytes.NewReader(t.round)
	}
	return io.MultiReader(rounds...)
}

func (t text) save(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, t.reader())
	return errors.Join(err, file.Close())
}

// An expectation is a writer that takes nothing but its text.
type expectation struct {
	text
	matched int64
	due     []byte // the rest of this round
}

func (s series) expect(encode encoding) *expectation { return &expectation{text: s.text(encode)} }

func (e *expectation) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if e.matched == e.size() {
			return 0, fmt.Errorf("%.200q came after the end", rest)
		}
		if len(e.due) == 0 {
			e.due = e.round
		}
		n := min(len(rest), len(e.due))
		if !bytes.Equal(rest[:n], e.due[:n]) {
			return 0, fmt.Errorf("at byte %d, %.400q came when %.400q was due", e.matched, rest, e.due)
		}
		rest, e.due, e.matched = rest[n:], e.due[n:], e.matched+int64(n)
	}
	return len(p), nil
}

// line takes a value and a line break.
func (e *expectation) line(value []byte) error {
	_, err := e.Write(value)
	if err == nil {
		_, err = e.Write([]byte("\n"))
	}
	return err
}

// finish checks that all of the text has come.
func (e *expectation) finish() error {
	if e.matched < e.size() {
		return fmt.Errorf("%d bytes came, of %d", e.matched, e.size())
	}
	return nil
}
