package history

// AllowRemoval notes that retention or an operator lets the records below an
// offset go. No other record may be missing from a log's start.
func (p *Partition) AllowRemoval(below int64) {
	p.history.mu.Lock()
	defer p.history.mu.Unlock()
	p.removable = max(p.removable, below)
}

// Removed notes a promise that no in-sync replica has the records below an offset.
func (p *Partition) Removed(below int64) {
	p.history.mu.Lock()
	defer p.history.mu.Unlock()
	p.removed = max(p.removed, below)
}

// StartsAt is for a harness that can see inside nodes. It notes where a replica's
// log starts at one instant.
func (p *Partition) StartsAt(node int, start int64, inSync bool) {
	p.history.mu.Lock()
	defer p.history.mu.Unlock()
	p.checkStart(node, start, inSync)
}

func (p *Partition) checkStart(node int, start int64, inSync bool) {
	if start > p.removable {
		p.report(RemovedTooSoon, "node %d starts at %d, and only the records below %d may go", node, start, p.removable)
	}
	if inSync && start < p.removed {
		p.report(StartWentBack, "node %d starts at %d, after the records below %d were removed", node, start, p.removed)
	}
}

// SkipRemoved notes that the reader was told that the log now starts at an offset.
func (r *Reader) SkipRemoved(start int64) {
	p := r.partition
	p.history.mu.Lock()
	defer p.history.mu.Unlock()
	if start <= r.next || start > p.removable {
		p.report(ReaderJumped, "a reader at offset %d was sent on to %d, and the records below %d may go", r.next, start, p.removable)
	}
	r.next = start
}
