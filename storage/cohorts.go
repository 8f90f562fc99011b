package storage

import (
	"slices"
	"time"
)

const (
	// cohortsPerAge is how many passes a log makes for its tombstones' sake in the
	// time that one is kept.
	cohortsPerAge = 8
	maxCohorts    = 2 * cohortsPerAge
)

// A cohort is tombstones that go together. They age by the node's clock, from when
// the values that they delete were removed: a record's own time is its producer's word.
type cohort struct {
	end   int64 // they lie below this offset
	since int64 // Unix milliseconds
}

// cohorts are in order of offset. They are shared, and so never changed in place.
type cohorts []cohort

// with adds the tombstones below end, which are to be kept for age from now on.
func (cs cohorts) with(end int64, now time.Time, age time.Duration) cohorts {
	step := max(age.Milliseconds()/cohortsPerAge, 1)
	added := cohort{end: end, since: (now.UnixMilli()/step + 1) * step}
	if n := len(cs); n == maxCohorts || n > 0 && cs[n-1].since >= added.since {
		cs, added.since = cs[:n-1], max(added.since, cs[n-1].since)
	}
	return append(slices.Clip(cs), added)
}

// expiredBelow returns the end of the cohorts that may go, or zero.
func (cs cohorts) expiredBelow(now time.Time, rules CompactionRules) (end int64) {
	for _, c := range cs {
		if now.Before(c.expiry(rules)) || c.end > rules.SeenBelow {
			break
		}
		end = c.end
	}
	return end
}

func (c cohort) expiry(rules CompactionRules) time.Time {
	return time.UnixMilli(c.since).Add(rules.TombstoneAge)
}

// above returns the cohorts that end after offset.
func (cs cohorts) above(offset int64) cohorts {
	for len(cs) > 0 && cs[0].end <= offset {
		cs = cs[1:]
	}
	return cs
}

// below returns the cohorts' parts below end.
func (cs cohorts) below(end int64) cohorts {
	beyond := cs.above(end)
	if len(beyond) == 0 {
		return cs
	}
	return append(slices.Clip(cs[:len(cs)-len(beyond)]), cohort{end: end, since: beyond[0].since})
}
