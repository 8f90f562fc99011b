package store

import (
	"sync"

	"github.com/leatstream/leat/internal/wire"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
)

// A State is the resources in memory. A Store keeps one in step with its raft
// log; by itself it lets policy run with no disk and no network.
type State struct {
	mu      sync.Mutex
	working *tree // shares with current the nodes that it has not changed
	current View
	history history
	changed wire.Broadcast // at each revision
}

// NewState returns a state with no resources, at revision zero.
func NewState() *State {
	s := new(State)
	s.replace(View{resources: newTree()})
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
	revision := s.current.applied() + 1
	for _, w := range txn.GetWrites() {
		r := &resource{Key: Key{w.GetKind(), w.GetName()}, value: w.GetValue(), revision: revision}
		if w.GetDelete() {
			s.working.Delete(r)
		} else {
			s.working.ReplaceOrInsert(r)
		}
		if !txn.GetQuiet() {
			s.history.add(r.Key, revision)
		}
	}
	if txn.GetQuiet() {
		s.current = View{s.working.Clone(), s.current.revision, s.current.quiet + 1}
	} else {
		s.publishLocked(revision, 0)
	}
	return nil
}

func (s *State) replace(view View) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.working = view.resources
	s.history = history{forgotten: view.revision}
	s.publishLocked(view.revision, view.quiet)
}

func (s *State) publishLocked(revision, quiet uint64) {
	s.current = View{s.working.Clone(), revision, quiet}
	s.changed.Wake()
}
