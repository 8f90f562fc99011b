package config

import (
	"regexp"
	"strings"
)

var listSeparator = regexp.MustCompile(`\s*,\s*|\s+`)

// ParseList reads one or more items, set apart by commas, spaces or both. An empty
// item goes to parse like any other, since it is often a variable that was not set.
func ParseList[T any](list string, parse func(string) (T, error)) ([]T, error) {
	var items []T
	for _, text := range listSeparator.Split(strings.TrimSpace(list), -1) {
		item, err := parse(text)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}
