package history_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/leatstream/leat/internal/history"
)

// groupScene is a scene whose three records a group reads.
type groupScene struct {
	*history.Group
	records []*history.Record
}

const clean, failing = true, false

func (s groupScene) finishes(clean bool, offsets ...int64) {
	for _, offset := range offsets {
		s.Finished(offset, s.records[offset].Value(), clean)
	}
}

func (s groupScene) stores(position int64) { s.AskPosition()(position) }

func TestEachGroupRuleFires(t *testing.T) {
	for _, test := range []struct {
		name string
		play func(s groupScene)
		want history.Rule
	}{
		{"a failing member repeats, and is repeated", func(s groupScene) {
			s.finishes(failing, 0, 1)
			s.finishes(clean, 0, 1, 2)
			s.finishes(failing, 2)
			s.stores(3)
			s.Ended(3)
		}, ""},
		{"a slow answer may be out of date", func(s groupScene) {
			s.finishes(clean, 0, 1)
			answered := s.AskPosition()
			s.stores(2)
			answered(1)
		}, ""},
		{"a record is passed over", func(s groupScene) { s.finishes(failing, 0, 2) }, history.Skipped},
		{"the last record is never reached", func(s groupScene) {
			s.finishes(clean, 0, 1)
			s.stores(2)
			s.Ended(3)
		}, history.Skipped},
		{"clean members repeat a record", func(s groupScene) {
			s.finishes(clean, 0)
			s.finishes(failing, 0)
			s.finishes(clean, 0)
		}, history.Repeated},
		{"a member is given a damaged value", func(s groupScene) { s.Finished(0, []byte("x"), clean) }, history.Invented},
		{"G2: what was only fetched is stored", func(s groupScene) {
			s.finishes(clean, 0)
			s.stores(2)
		}, history.PositionAhead},
		{"G2: the last record is never stored", func(s groupScene) {
			s.finishes(clean, 0, 1, 2)
			s.stores(2)
			s.Ended(3)
		}, history.PositionBehind},
		{"G1: a zombie stores its position", func(s groupScene) {
			s.finishes(clean, 0, 1)
			s.stores(2)
			s.stores(1)
		}, history.PositionWentBack},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newScene()
			test.play(groupScene{s.Group(), []*history.Record{s.a, s.b, s.c}})
			found, _ := errors.AsType[history.Violations](s.h.Err())
			other := func(v history.Violation) bool { return v.Rule != test.want }
			if slices.ContainsFunc(found, other) || test.want != "" && len(found) == 0 {
				t.Errorf("wanted %q, and found %v", test.want, found)
			}
		})
	}
}
