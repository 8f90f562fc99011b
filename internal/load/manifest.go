package load

// A Manifest describes the records that a run wrote, so that they can be checked.
//
// Producers take turns at record numbers: of three, the second sends 1, 4, 7 and
// so on. In the same way, record n belongs to lane n % lanes. A lane is one key
// of one producer, and so is a series whose order a broker must keep.
type Manifest struct {
	records records
	lanes   int64
	sent    []int64 // by each producer
}

func newManifest(w Workload) *Manifest {
	producers := max(w.Producers, 1)
	return &Manifest{
		records: newRecords(w.Seed, w.RecordSize, w.Text),
		lanes:   int64(producers * max(w.Keys, 1)),
		sent:    make([]int64, producers),
	}
}

// Count is how many records were written.
func (m *Manifest) Count() (count int64) {
	for _, sent := range m.sent {
		count += sent
	}
	return count
}

// Bytes is the size of all their values.
func (m *Manifest) Bytes() int64 { return m.Count() * int64(m.records.size()) }

// has reports whether record n was written.
func (m *Manifest) has(n int64) bool {
	producers := int64(len(m.sent))
	return n/producers < m.sent[n%producers]
}
