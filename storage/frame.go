package storage

// frameAlignment keeps a frame out of the disk sectors of the one before it,
// and says where to look for the next frame after a damaged one.
const frameAlignment = 512

// A journalEntry says that a log is synced up to end. Its data, if it has any,
// are the segment's bytes just before end, and the entry is then their only
// durable copy until the log is flushed.
type journalEntry struct {
	log    LogID
	end    position
	epochs epochTable // of what is new since the log's entry before
	data   []byte
	// standsIn says that it is an echo in place of a damaged entry, which may have had data.
	standsIn bool
	unix     int64 // its frame's, during a replay
}

// A frame is what one commit adds to the journal.
type frame struct {
	number  int64 // never reused
	entries []journalEntry
	unix    int64 // when it was written, in seconds; zero if it does not say

	// previous is the frame that was synced last before this one, or zero. Had
	// it not been whole, this frame would not have been written; so if it is
	// missing, that is damage and not the journal's end.
	previous       int64
	beforePrevious int64
	// echo repeats the previous frame's entries without their data, so that
	// what was lost with a frame is known.
	echo []journalEntry
}

// encode builds the frame in buf, padded to the alignment.
func (f *frame) encode(buf []byte, t tag) []byte {
	e := newEncoder(buf)
	e.ints(f.number, f.previous, f.beforePrevious)
	for _, entries := range [...][]journalEntry{f.echo, f.entries} {
		e.count(len(entries))
		for _, entry := range entries {
			e.logID(entry.log)
			entry.end.encode(&e)
			entry.epochs.encode(&e)
			e.bytes(entry.data)
		}
	}
	e.ints(f.unix)
	return padTo(e.seal(t), frameAlignment)
}

// decodeFrames returns every whole frame in a journal file, stale ones
// included, and how many others begin like a frame but are not whole. The
// frames point into data.
func decodeFrames(data []byte, t tag) (frames []frame, broken int) {
	for len(data) > 0 {
		size := frameAlignment
		if t.begins(data) {
			d := newDecoder(t, data)
			sealedSize := envelopeSize + len(d.rest)
			if f := decodeFrame(d); d.done() {
				frames = append(frames, f)
				size = roundUp(sealedSize, frameAlignment)
			} else {
				broken++
			}
		}
		data = data[min(size, len(data)):]
	}
	return frames, broken
}

func decodeFrame(d *decoder) frame {
	f := frame{
		number: d.int(), previous: d.int(), beforePrevious: d.int(),
		echo:    decodeList(d, decodeJournalEntry),
		entries: decodeList(d, decodeJournalEntry),
	}
	if !d.done() {
		f.unix = d.int()
	}
	return f
}

func decodeJournalEntry(d *decoder) journalEntry {
	entry := journalEntry{log: d.logID(), end: decodePosition(d), epochs: decodeEpochs(d), data: d.bytes()}
	if entry.end.segment < 0 || entry.end.offset < entry.end.segment || entry.end.bytes < int64(len(entry.data)) {
		d.fail()
	}
	return entry
}
