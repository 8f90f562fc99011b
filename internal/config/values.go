package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Parsed is a single value that parse understands.
func Parsed[T any](into *T, parse func(string) (T, error)) Value {
	return func(text string) error {
		value, err := parse(text)
		if err == nil {
			*into = value
		}
		return err
	}
}

// Text is any single value.
func Text(into *string) Value {
	return func(text string) error { *into = text; return nil }
}

// OneOrMore is a single value, or a list of them.
func OneOrMore(each Value) Shape {
	return Forms{Single: each, List: List(func() Shape { return each })}
}

// Choice is one of some words, in any case.
func Choice[T ~string](into *T, words ...T) Value {
	return func(text string) error {
		var listed []string
		for _, word := range words {
			if strings.EqualFold(string(word), text) {
				*into = word
				return nil
			}
			listed = append(listed, string(word))
		}
		return fmt.Errorf("%q is not one of %s", text, strings.Join(listed, ", "))
	}
}

// Either is one of two words, and notes whether it is the first.
func Either(isFirst *bool, first, second string) Value {
	return Parsed(isFirst, func(text string) (bool, error) {
		var word string
		err := Choice(&word, first, second)(text)
		return word == first, err
	})
}

// Bool is true or false.
func Bool(into *bool) Value { return Either(into, "true", "false") }

// Int is a whole number from least to most.
func Int(into *int, least, most int) Value {
	return Parsed(into, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
		}
		return n, nil
	})
}

// Size is a number of bytes above zero, such as 16384 or '44.0 MB'.
func Size(into *int) Value {
	return Parsed(into, func(text string) (int, error) {
		size, err := ParseSize(text)
		if err == nil && size == 0 {
			err = errors.New("it must be above zero")
		}
		return int(size), err
	})
}
