package sim_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A mutation is a bug, planted in the product's source, that the checker must call
// unsafe within so many seeds. `make soak` builds and runs each.
type mutation struct {
	name     string
	seeds    int
	file     string
	old, new string
}

var mutations = []mutation{
	{"no sync of the journal", 100, "storage/journal.go",
		"err := active.file.Sync();", "err := error(nil);"},
	{"no sync of segments", 100, "storage/flush.go",
		"l.withFile(seg, File.Sync)", "error(nil)"},
	{"no epoch check (R3)", 10_000, "spu/replica/replica.go",
		"return note.GetLeaderEpoch() == r.state.GetLeaderEpoch()", "return true"},
	{"a journal file reused before its logs are flushed", 100, "storage/checkpoint.go",
		"return logs[i].flush(cacheLagAtCheckpoint)", "return nil"},
	{"a journal file reused after a failed flush (S13)", 3000, "storage/journal.go",
		"return f.covers[id]", "return false"},
	{"an unsure leader compares no tails (S3)", 3000, "spu/replica/leader.go",
		"r.sure || r.hasLongestLogLocked()", "true"},
	{"a joiner is not counted (R5)", 1000, "spu/replica/leader.go",
		"return f.inSync || f.near || f.node == l.admitting.node", "return f.inSync"},
	{"no new epoch after a restart (R11)", 10_000, "sc/policy/register.go",
		"d.restarted(id)", ""},
	{"any incarnation is admitted (R6)", 1000, "sc/policy/changes.go",
		" && d.byID[id].GetIncarnation() == incarnation", ""},
	{"a new leader forgets what was promised (R8)", 100, "spu/replica/leader.go",
		"max(r.committed, r.lead.inherited, r.lead.acknowledged)", "max(r.committed, r.lead.acknowledged)"},
	{"a follower's write counts as a sync", 1000, "spu/replica/follower.go",
		"min(f.report.GetSynced(), tail.GetOffset())", "tail.GetOffset()"},
	{"a tail's epoch is not compared (R2)", 1000, "spu/replica/disk.go",
		"return a.GetOffset() == b.GetOffset() && a.GetEpoch() == b.GetEpoch()", "return a.GetOffset() == b.GetOffset()"},
	{"records expire early", 100, "spu/replica/retention.go",
		"now.Add(-keep)", "now.Add(-keep / 2)"},
	{"a leader trims before its followers (I7)", 100, "spu/replica/retention.go",
		"followed = min(followed, f.start)", ""},
	{"a replica joins with removed records (I7)", 1000, "spu/replica/requests.go",
		"f.start >= max(r.ends.Start, r.trimming.to)", "true"},
	{"a refill brings no producers (P3)", 3000, "storage/snapshot.go",
		"l.producers.before(offset)", "newProducers()"},
	{"a damaged leader takes retries (P1)", 10_000, "spu/replica/serve.go",
		"!r.log.KnowsProducers()", "false"},
	{"an overtaken follower goes on (R9)", 1000, "storage/compaction.go",
		"!empty && source.Overtakes(end, l.Compaction().Clean)", "false"},
	{"an overtaken reader goes on", 100, "spu/replica/compacted.go",
		"case compaction.Overtakes(from, *horizon):", "case false:"},
	{"a reader keeps its horizon on another replica", 10_000, "spu/replica/compacted.go",
		"new(min(*horizon, compaction.Clean))", "new(max(*horizon, compaction.Clean))"},
	{"records that are not committed replace others", 3000, "storage/pass.go",
		"min(p.rules.Below, ends.Appended)", "ends.Appended"},
}

// apply returns the file's path and its mutated source.
func (m mutation) apply(t *testing.T) (path, source string) {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", m.file))
	if err != nil {
		t.Fatal(err)
	}
	original, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if n := strings.Count(string(original), m.old); n != 1 {
		t.Fatalf("%s has %q %d times, not once: plant this bug in the code as it is now", m.file, m.old, n)
	}
	return path, strings.Replace(string(original), m.old, m.new, 1)
}

func TestMutationsFitTheSource(t *testing.T) {
	for _, m := range mutations {
		t.Run(m.name, func(t *testing.T) { m.apply(t) })
	}
}
