package service

import (
	"context"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

const (
	// idleTime is how long a shelf keeps what nobody is using.
	idleTime = 30 * time.Second
	// maxKept is how many things a shelf holds. Past that, each is closed after use.
	maxKept = 1024
)

// A shelf shares things that are costly to open, and closes them once they lie idle.
type shelf[K comparable, V any] struct {
	open   func(context.Context, K) (V, error)
	usable func(V) bool
	close  func(V)
	// maxUsers, unless zero, is how many may share a thing. Those who come later get another.
	maxUsers int

	mu       sync.Mutex
	items    map[K]*item[V]
	openings map[K]*opening
	expiring sync.WaitGroup
}

type item[V any] struct {
	value  V
	users  int
	expiry *time.Timer // while it has no users
}

// An opening is one borrower's, and others who want the same wait for it.
type opening struct {
	done   chan struct{}
	outage error // which they would only meet again, one after another
}

func (s *shelf[K, V]) borrow(ctx context.Context, key K) (value V, release func(), err error) {
	it := s.find(key)
	for it == nil {
		if it, err = s.openOrAwait(ctx, key); err != nil {
			return value, nil, err
		}
	}
	return it.value, func() { s.giveBack(key, it) }, nil
}

// openOrAwait returns no item if another borrower's opening has left none to share.
func (s *shelf[K, V]) openOrAwait(ctx context.Context, key K) (*item[V], error) {
	o, own := s.beginOpening(key)
	if !own {
		select {
		case <-o.done:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		if o.outage != nil {
			return nil, o.outage
		}
		return s.find(key), nil
	}
	defer s.endOpening(key, o)
	if it := s.find(key); it != nil { // an opening may have ended just now
		return it, nil
	}
	value, err := s.open(ctx, key)
	if err != nil {
		if wire.Passing(err) && ctx.Err() == nil {
			o.outage = err
		}
		return nil, err
	}
	it := &item[V]{value: value, users: 1}
	s.keep(key, it)
	return it, nil
}

func (s *shelf[K, V]) beginOpening(key K) (o *opening, own bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.openings[key]; o != nil {
		return o, false
	}
	if s.openings == nil {
		s.openings = map[K]*opening{}
	}
	s.openings[key] = &opening{done: make(chan struct{})}
	return s.openings[key], true
}

func (s *shelf[K, V]) endOpening(key K, o *opening) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.openings, key)
	close(o.done)
}

// find counts the caller among the users of the item that it returns, if any.
func (s *shelf[K, V]) find(key K) *item[V] {
	s.mu.Lock()
	it := s.items[key]
	if it != nil && it.users > 0 && it.users == s.maxUsers {
		delete(s.items, key) // its last user closes it
		it = nil
	}
	if it != nil {
		it.users++
		s.stopExpiryLocked(it)
	}
	s.mu.Unlock()
	if it != nil && !s.usable(it.value) {
		s.giveBack(key, it)
		return nil
	}
	return it
}

// keep offers a new item to later borrowers, unless they have one already.
func (s *shelf[K, V]) keep(key K, it *item[V]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.items == nil {
		s.items = map[K]*item[V]{}
	}
	if s.items[key] == nil && len(s.items) < maxKept {
		s.items[key] = it
	}
}

func (s *shelf[K, V]) giveBack(key K, it *item[V]) {
	usable := s.usable(it.value)
	s.mu.Lock()
	if !usable && s.items[key] == it {
		delete(s.items, key)
	}
	it.users--
	idle, kept := it.users == 0, s.items[key] == it
	if idle && kept {
		s.startExpiryLocked(key, it)
	}
	s.mu.Unlock()
	if idle && !kept {
		s.close(it.value)
	}
}

func (s *shelf[K, V]) startExpiryLocked(key K, it *item[V]) {
	s.expiring.Add(1)
	var timer *time.Timer
	timer = time.AfterFunc(idleTime, func() {
		defer s.expiring.Done()
		s.mu.Lock()
		expired := it.expiry == timer
		if expired {
			delete(s.items, key)
		}
		s.mu.Unlock()
		if expired {
			s.close(it.value)
		}
	})
	it.expiry = timer
}

func (s *shelf[K, V]) stopExpiryLocked(it *item[V]) {
	if it.expiry != nil && it.expiry.Stop() {
		s.expiring.Done()
	}
	it.expiry = nil
}

// clear closes everything, once all has been given back.
func (s *shelf[K, V]) clear() {
	s.mu.Lock()
	items := s.items
	s.items = nil
	for _, it := range items {
		s.stopExpiryLocked(it)
	}
	s.mu.Unlock()
	for _, it := range items {
		s.close(it.value)
	}
	s.expiring.Wait()
}
