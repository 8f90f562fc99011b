package agent

import (
	"context"
	"sync/atomic"
	"time"
)

// A question is put to the cluster by one caller at a time. Its answer also serves all
// those who came before it was put.
type question[T any] struct {
	ask    func(context.Context) (T, error)
	turn   chan struct{}
	latest atomic.Pointer[answer[T]]
}

type answer[T any] struct {
	asked time.Time
	value T
}

func newQuestion[T any](ask func(context.Context) (T, error)) *question[T] {
	q := &question[T]{ask: ask, turn: make(chan struct{}, 1)}
	q.latest.Store(new(answer[T]))
	return q
}

// after returns an answer that was asked for later than a moment.
func (q *question[T]) after(ctx context.Context, moment time.Time) (value T, err error) {
	if a := q.latest.Load(); a.asked.After(moment) {
		return a.value, nil
	}
	select {
	case q.turn <- struct{}{}:
		defer func() { <-q.turn }()
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
	if a := q.latest.Load(); a.asked.After(moment) {
		return a.value, nil
	}
	asked := time.Now()
	if value, err = q.ask(ctx); err == nil {
		q.latest.Store(&answer[T]{asked, value})
	}
	return value, err
}

// close returns the last answer, once nobody is asking. Those who would ask later wait
// until their contexts end.
func (q *question[T]) close() T {
	q.turn <- struct{}{}
	return q.latest.Load().value
}
