package state

// Cells counts the cells and members of every table that is kept up, once for each way to it.
func (s *Store) Cells() (n int) {
	var count func(t *table)
	count = func(t *table) {
		for _, c := range t.cells.items {
			n++
			for m := c.members; m != nil; m = m.next {
				n++
			}
		}
		for _, derived := range t.derived {
			count(derived)
		}
	}
	for _, t := range s.defined() {
		for _, l := range t.lanes {
			count(l.table)
		}
	}
	return n
}
