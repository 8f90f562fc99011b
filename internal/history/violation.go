package history

import (
	"fmt"
	"slices"
	"strings"
)

// Rule names a way to break a promise.
type Rule string

// All but Stalled concern safety.
const (
	Lost             Rule = "lost"               // an acknowledged record is not at its offset
	Vanished         Rule = "vanished"           // a record that was read is not at its offset
	Duplicated       Rule = "duplicated"         // a record is at two offsets
	Reordered        Rule = "reordered"          // a producer's records are out of order
	TwoValues        Rule = "two values"         // an offset was seen with two records
	Invented         Rule = "invented"           // a value is damaged, or belongs elsewhere
	RefusedButStored Rule = "refused but stored" // a producer was wrongly told "no"
	ReaderJumped     Rule = "reader jumped"      // a reader skipped or repeated offsets
	EndWentBack      Rule = "end went back"      // an end offset is below one known before (R8)
	Unreplicated     Rule = "unreplicated"       // an in-sync replica has not synced a committed record
	ReplicasDiffer   Rule = "replicas differ"    // two final logs are not the same
	WrongTable       Rule = "wrong table"        // a reader of a compacted log ends with other keys or values than it holds
	RemovedTooSoon   Rule = "removed too soon"   // a log starts past what retention and truncation allow
	StartWentBack    Rule = "start went back"    // an in-sync replica has records that were said to be removed
	Stalled          Rule = "stalled"            // no progress once faults had stopped
)

// Violation is one broken promise.
type Violation struct {
	Rule      Rule
	Partition string
	Detail    string // names the records and offsets
}

func (v Violation) String() string { return fmt.Sprintf("%s: %s: %s", v.Partition, v.Rule, v.Detail) }

// Violations is the error of a failed check, in the order of discovery.
type Violations []Violation

const maxShownOfRule = 5

// Error shows the first few violations of each rule.
func (vs Violations) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "broken promises: %d", len(vs))
	shown := map[Rule]int{}
	for _, v := range vs {
		if shown[v.Rule]++; shown[v.Rule] <= maxShownOfRule {
			fmt.Fprintf(&text, "\n\t%v", v)
		}
	}
	return text.String()
}

// Unsafe reports whether more is wrong than a lack of progress.
func (vs Violations) Unsafe() bool {
	return slices.ContainsFunc(vs, func(v Violation) bool { return v.Rule != Stalled })
}

func (vs Violations) err() error {
	if len(vs) == 0 {
		return nil
	}
	return slices.Clone(vs)
}
