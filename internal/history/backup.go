package history

// BeginBackup is called before a backup begins. Its result judges the values of a log that
// was restored from it, from offset 0 on, and returns Violations or nil. That log has to be
// a prefix of this one, with all that anyone knew of when the backup began.
func (p *Partition) BeginBackup() (check func(values [][]byte) error) {
	p.history.mu.Lock()
	defer p.history.mu.Unlock()
	known := max(p.end, p.promised)
	return func(values [][]byte) error {
		p.history.mu.Lock()
		defer p.history.mu.Unlock()
		log := p.identifyAll(0, values)
		restored := *p
		restored.finals = map[int][]*Record{0: log}
		a := audit{Partition: &restored}
		a.checkOrder(0)
		if end := int64(len(log)); end < known {
			a.fail(Lost, "the restored log ends at %d, and had reached %d before the backup", end, known)
		}
		mayBeRemoved := p.compactionOf(log)
		for offset, r := range log {
			if seen := p.seen[int64(offset)]; seen != nil && seen != r && !mayBeRemoved(seen, int64(offset)) {
				a.fail(Lost, "%v was at offset %d, where the restored log has %v", seen, offset, r)
			}
		}
		return a.found.err()
	}
}
