package history_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/leatstream/leat/internal/history"
)

func TestRecordsAreRemovedOnlyByPolicy(t *testing.T) {
	for name, test := range map[string]struct {
		play func(s scene)
		want history.Rule
	}{
		"as allowed": {func(s scene) {
			s.Removed(1)
			s.StartsAt(2, 0, false)
			reader := s.Reader(0)
			reader.SkipRemoved(1)
			reader.Read(1, s.b.Value())
		}, ""},
		"too soon":          {func(s scene) { s.StartsAt(2, 2, false) }, history.RemovedTooSoon},
		"too soon at last":  {func(s scene) { s.FinalFrom(1, 2, nil) }, history.RemovedTooSoon},
		"brought back":      {func(s scene) { s.Removed(1); s.StartsAt(2, 0, true) }, history.StartWentBack},
		"on one replica":    {func(s scene) { s.holds(2, s.a, s.b) }, history.ReplicasDiffer},
		"a reader too far":  {func(s scene) { s.Reader(0).SkipRemoved(2) }, history.ReaderJumped},
		"a reader not told": {func(s scene) { s.Reader(0).Read(1, s.b.Value()) }, history.ReaderJumped},
		"stored again":      {func(s scene) { s.FinalFrom(1, 1, [][]byte{s.b.Value(), s.a.Value()}) }, history.Duplicated},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			s.a.Acknowledged(0)
			s.b.Acknowledged(1)
			s.AllowRemoval(1)
			s.FinalFrom(1, 1, [][]byte{s.b.Value()})
			test.play(s)
			found, _ := errors.AsType[history.Violations](s.h.Check())
			if (test.want == "") != (found == nil) || found != nil && !slices.ContainsFunc(found, func(v history.Violation) bool { return v.Rule == test.want }) {
				t.Errorf("got %v, want %q", found, test.want)
			}
		})
	}
}
