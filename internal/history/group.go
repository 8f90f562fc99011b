package history

// The rules of a Group.
const (
	Skipped          Rule = "skipped"            // a group passed over a record, or never reached it
	Repeated         Rule = "repeated"           // a record was finished twice, and no member's failure excuses it
	PositionAhead    Rule = "position ahead"     // a stored position is past a record that nobody has finished (G2)
	PositionBehind   Rule = "position behind"    // the last member left cleanly, and did not store all it had finished (G2)
	PositionWentBack Rule = "position went back" // a stored position is below one known before (G1)
)

// Group is what a consumer group does with a partition, from offset 0 on. Every
// record must be finished, and at most once by members that leave cleanly.
type Group struct {
	partition *Partition
	cleanly   []bool // by offset: whether a clean member has finished it
	stored    int64  // the highest position that an answer has shown
}

// Group adds a group that has finished nothing.
func (p *Partition) Group() *Group { return &Group{partition: p} }

func (g *Group) next() int64 { return int64(len(g.cleanly)) }

// Finished notes that a member is done with a record, before its consumer learns
// of that. A member is clean unless it is to be killed, silenced or closed without
// a commit: what those finish may be finished again.
func (g *Group) Finished(offset int64, value []byte, clean bool) {
	p := g.partition
	p.Reader(offset).Read(offset, value)
	p.history.mu.Lock()
	defer p.history.mu.Unlock()
	if offset > g.next() {
		p.report(Skipped, "a member was given offset %d, and nobody has finished offset %d", offset, g.next())
	}
	for g.next() <= offset {
		g.cleanly = append(g.cleanly, false)
	}
	if clean && g.cleanly[offset] {
		p.report(Repeated, "offset %d was finished twice by members that did not fail", offset)
	}
	g.cleanly[offset] = g.cleanly[offset] || clean
}

// Progress returns the offset after the last one finished, and the highest
// position that is known to have been stored.
func (g *Group) Progress() (finished, stored int64) {
	g.partition.history.mu.Lock()
	defer g.partition.history.mu.Unlock()
	return g.next(), g.stored
}

// AskPosition is called before a query for the stored position is sent, and its
// result with the answer.
func (g *Group) AskPosition() (answered func(position int64)) {
	p := g.partition
	_, known := g.Progress()
	return func(position int64) {
		p.history.mu.Lock()
		defer p.history.mu.Unlock()
		if position > g.next() {
			p.report(PositionAhead, "position %d is stored, and nobody has finished offset %d", position, g.next())
		}
		if position < known {
			p.report(PositionWentBack, "the stored position was given as %d, after it had reached %d", position, known)
		}
		g.stored = max(g.stored, position)
	}
}

// Ended notes that the last member has left cleanly, with the log ending at end,
// and that the stored position has been asked for since.
func (g *Group) Ended(end int64) {
	p := g.partition
	p.history.mu.Lock()
	defer p.history.mu.Unlock()
	if g.next() < end {
		p.report(Skipped, "nobody has finished offsets %d to %d", g.next(), end-1)
	}
	if g.stored < g.next() {
		p.report(PositionBehind, "position %d is stored, and offset %d was finished", g.stored, g.next()-1)
	}
}
