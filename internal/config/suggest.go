package config

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Closest returns the candidate that a word is most likely a misspelling of, if any is near.
func Closest(word string, candidates []string) (closest string, ok bool) {
	least := min(len(word)/3+2, len(word), 4) // the fewest edits that are too many
	for _, candidate := range candidates {
		if edits := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); edits < least {
			closest, ok, least = candidate, true, edits
		}
	}
	return closest, ok
}
