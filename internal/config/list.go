package config

import (
	"errors"
	"strings"
	"unicode"
)

// ParseList reads one or more items, set apart by commas, spaces or both.
func ParseList[T any](list string, parse func(string) (T, error)) ([]T, error) {
	var items []T
	for text := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		item, err := parse(text)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if len(items) == 0 {
		return nil, errors.New("the list cannot be empty")
	}
	return items, nil
}
