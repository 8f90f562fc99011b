package storage

// TrimHead is [Store.Trim] for one log.
func (l *Log) TrimHead(start int64) error {
	return l.store.Trim([]Trim{{Log: l, Start: start, Epoch: l.EpochBefore(start)}})[0]
}
