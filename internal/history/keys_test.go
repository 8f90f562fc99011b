package history_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/history"
)

func TestACompactedLogIsJudgedAsATable(t *testing.T) {
	// a=1 b=1 a=2 b(deleted) c=1 were acknowledged. An x says which of them a log or a reader has.
	for name, c := range map[string]struct {
		logs []string
		read string
		want history.Rule
	}{
		"replicas are compacted differently": {[]string{"xxxxx", "--xxx", "--x-x"}, "-xxxx", ""},
		"a latest value is removed":          {[]string{"--x--"}, "--x--", history.Lost},
		"an older value is left":             {[]string{"x---x"}, "x---x", history.Lost},
		"a deleted value is back":            {[]string{"-xx-x"}, "-xx-x", history.Lost},
		"it is back on one replica":          {[]string{"--x-x", "-xx-x"}, "--x-x", history.ReplicasDiffer},
		"a reader misses the tombstone":      {[]string{"--x-x"}, "xxx-x", history.WrongTable},
	} {
		t.Run(name, func(t *testing.T) {
			h := history.New()
			p := h.Partition("t")
			p.Compact()
			producer, reader := p.Producer(), p.Reader(0)
			logs := make([][][]byte, len(c.logs))
			for offset, key := range strings.Fields("a b a b c") {
				record := producer.NextKeyed(0, key, offset == 3)
				record.Acknowledged(int64(offset))
				if c.read[offset] == 'x' {
					reader.Read(int64(offset), record.Value())
				}
				for node, log := range c.logs {
					if logs[node] = append(logs[node], nil); log[offset] == 'x' {
						logs[node][offset] = record.Value()
					}
				}
			}
			reader.Finished()
			for node, values := range logs {
				p.Final(node, values)
			}
			found, _ := errors.AsType[history.Violations](h.Check())
			if wanted := slices.ContainsFunc(found, func(v history.Violation) bool { return v.Rule == c.want }); !wanted && (c.want != "" || found != nil) {
				t.Fatalf("found %v, want %q", found, c.want)
			}
		})
	}
}
