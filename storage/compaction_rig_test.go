package storage_test

import (
	"fmt"
	"maps"
	"math"
	"strings"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/storage"
)

const tombstoneAge = time.Hour

// A table is what records come to: each key's latest value, with its offset.
type table map[string]string

func tableOf(batches []batch.Batch, from int64) table {
	t := table{}
	for _, b := range batches {
		reader := b.Reader()
		for record := (batch.Record{}); reader.Next(&record); {
			if record.Offset < from {
				continue
			}
			if key := string(record.Key); record.Key == nil {
				t[fmt.Sprint("keyless at ", record.Offset)] = string(record.Value)
			} else if record.Value == nil {
				delete(t, key)
			} else {
				t[key] = fmt.Sprintf("%s@%d", record.Value, record.Offset)
			}
		}
	}
	return t
}

// keyed makes a batch of words such as "a=1", "a" for its tombstone, and "=1" for no key.
func keyed(producer batch.Producer, compression batch.Compression, words string) batch.Batch {
	var builder batch.Builder
	for i, word := range strings.Fields(words) {
		record := batch.Record{Offset: int64(i)}
		key, value, hasValue := strings.Cut(word, "=")
		if key != "" {
			record.Key = []byte(key)
		}
		if hasValue {
			record.Value = []byte(value)
		}
		builder.Add(&record)
	}
	b := builder.Finish().Compress(compression)
	b.Seal(producer)
	return b
}

// put appends a batch for each of the texts to partition 0, and syncs it.
func (r *rig) put(epoch int32, texts ...string) {
	r.t.Helper()
	for _, words := range texts {
		r.putBatch(epoch, keyed(batch.Anonymous(), batch.None, words))
	}
}

func (r *rig) putBatch(epoch int32, b batch.Batch) {
	r.t.Helper()
	_, err := r.log(0).Append(r.t.Context(), b, epoch, 0)
	must(r.t, err)
	r.written[0] = append(r.written[0], b)
	r.settle()
}

func (r *rig) rules() storage.CompactionRules {
	return storage.CompactionRules{Below: r.log(0).Offsets().Synced, SeenBelow: math.MaxInt64, TombstoneAge: tombstoneAge}
}

func runPass(l *storage.Log, rules storage.CompactionRules) (err error) {
	for pass, more := l.Compact(rules), true; more; {
		more, err = pass.Step(1 << 20)
	}
	return err
}

func (r *rig) compact() {
	r.t.Helper()
	must(r.t, runPass(r.log(0), r.rules()))
}

// dropTombstones compacts, lets the tombstones expire, and compacts again.
func (r *rig) dropTombstones() {
	r.t.Helper()
	r.compact()
	r.now = r.now.Add(2 * tombstoneAge)
	r.compact()
}

func (r *rig) batches() []batch.Batch {
	r.t.Helper()
	batches, err := readAll(r.log(0), r.log(0).Offsets().Start, 1<<20)
	must(r.t, err)
	return batches
}

// wantRecords checks partition 0 against words such as "3:a=1", which have offsets.
func (r *rig) wantRecords(want string) {
	r.t.Helper()
	var words []string
	for _, b := range r.batches() {
		reader := b.Reader()
		for record := (batch.Record{}); reader.Next(&record); {
			word := fmt.Sprintf("%d:%s", record.Offset, record.Key)
			if record.Value != nil {
				word += "=" + string(record.Value)
			}
			words = append(words, word)
		}
	}
	equal(r.t, "the log", strings.Join(words, " "), want)
}

// wantSameTable checks that partition 0 comes to what all that was written does.
func (r *rig) wantSameTable() {
	r.t.Helper()
	start := r.log(0).Offsets().Start
	got, want := tableOf(r.batches(), start), tableOf(r.written[0], start)
	if !maps.Equal(got, want) {
		r.t.Fatalf("the log comes to\n%v\nand what was written to\n%v", got, want)
	}
	must(r.t, r.log(0).Damage())
}

// copyFrom has partition 0 take up to count batches from another's, as a follower does.
func (r *rig) copyFrom(leader *rig, count int) error {
	r.t.Helper()
	from, to := leader.log(0), r.log(0)
	for end := from.Offsets().Appended; count > 0 && to.Offsets().Appended < end; count-- {
		data, err := from.Read(max(to.Offsets().Appended, from.Offsets().Start), end, 1, allocate)
		must(r.t, err)
		if err := to.Inherit(from.Compaction()); err != nil {
			return err
		}
		must(r.t, to.AppendStamped(r.t.Context(), data, 0))
		r.settle()
	}
	r.written[0] = leader.written[0]
	return nil
}

// healFrom repairs all damage to partition 0 with another's, a batch at a time.
func (r *rig) healFrom(helper *rig) error {
	l := r.log(0)
	for {
		_, err := readAll(l, l.Offsets().Start, 1<<20)
		damage, damaged := l.Damage().(*storage.CorruptError) //nolint:errorlint // It is not wrapped.
		if !damaged {
			return err
		}
		data, err := helper.log(0).Read(damage.Lost.Base, damage.Lost.End, 1, allocate)
		must(r.t, err)
		if err := l.Repair(helper.log(0).Compaction(), data); err != nil {
			return err
		}
	}
}
