package store

// A Status is how far a member has got in raft.
type Status struct {
	Term, Committed, Applied uint64
	// LeaderChanges counts the times that it has learnt of a leader since it opened.
	LeaderChanges uint64
}

// Status waits for neither the disk nor the other members.
func (s *Store) Status() Status {
	return Status{Term: s.raft.CurrentTerm(), Committed: s.raft.CommitIndex(), Applied: s.raft.AppliedIndex(), LeaderChanges: s.leaderChanges.Load()}
}
