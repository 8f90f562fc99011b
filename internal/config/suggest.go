package config

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Closest returns the candidate that a word is most likely a misspelling of, if any is near.
func Closest(word string, candidates []string) (closest string, ok bool) {
	least := min(len(word)/3+2, len(word), 4) // the fewest edits that are too many
	for _, candidate := range candidates {
		if edits := distance(strings.ToLower(word), strings.ToLower(candidate)); edits < least {
			closest, ok, least = candidate, true, edits
		}
	}
	return closest, ok
}

// distance counts two letters that have changed places as one edit.
func distance(a, b string) int {
	edits := levenshtein.ComputeDistance(a, b)
	if edits == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b)))) {
		return 1
	}
	return edits
}
