package store

import (
	"sync"

	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
)

// A State is the resources in memory. A Store keeps one in step with its raft
// log; by itself it lets policy run with no disk and no network.
type State struct {
	mu      sync.Mutex
	working *tree // shares with current the nodes that it has not changed
	current View
	history history
	changed chan struct{} // closed and replaced at each revision
}

// NewState returns a state with no resources, at revision zero.
func NewState() *State {
	s := &State{changed: make(chan struct{})}
	s.replace(newTree(), 0)
	return s
}

// View returns the latest revision.
func (s *State) View() View {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// Commit makes a transaction take effect as it would through a Store, under the
// same limits, or returns ErrConflict.
func (s *State) Commit(txn *Txn) error {
	if entry, err := txn.encode(); entry == nil {
		return err
	}
	return s.apply(txn.command)
}

func (s *State) apply(txn *scv1.Transaction) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.current.admits(txn) {
		return ErrConflict
	}
	revision := s.current.revision + 1
	for _, w := range txn.GetWrites() {
		r := &resource{Key: Key{w.GetKind(), w.GetName()}, value: w.GetValue(), revision: revision}
		if w.GetDelete() {
			s.working.Delete(r)
		} else {
			s.working.ReplaceOrInsert(r)
		}
		s.history.add(r.Key, revision)
	}
	s.publishLocked(revision)
	return nil
}

func (s *State) replace(resources *tree, revision uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.working = resources
	s.history = history{forgotten: revision}
	s.publishLocked(revision)
}

func (s *State) publishLocked(revision uint64) {
	s.current = View{s.working.Clone(), revision}
	close(s.changed)
	s.changed = make(chan struct{})
}
