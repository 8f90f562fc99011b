package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/leatstream/leat/internal/config"
)

// A setter is a flag whose values go to a function. Its usage text names the
// value in backquotes, and gives any default.
type setter func(text string) error

func (s setter) Set(text string) error { return s(text) }
func (setter) String() string          { return "" }
func (setter) Type() string            { return "value" }

// parsed returns a flag that stores its value in target.
func parsed[T any](target *T, parse func(string) (T, error)) pflag.Value {
	return each(parse, func(value T) { *target = value })
}

// optional is like parsed, but leaves target nil unless the flag is given.
func optional[T any](target **T, parse func(string) (T, error)) pflag.Value {
	return each(parse, func(value T) { *target = &value })
}

// each returns a flag that passes on every value that it is given.
func each[T any](parse func(string) (T, error), use func(T)) pflag.Value {
	return setter(func(text string) error {
		value, err := parse(text)
		if err == nil {
			use(value)
		}
		return err
	})
}

// A listSetter is a flag that takes several items at a time, and may be repeated.
type listSetter struct{ pflag.Value }

// listed returns a flag that adds its items to target, and refuses one that is there already.
func listed[T comparable](target *[]T, parse func(string) (T, error)) pflag.Value {
	return listSetter{setter(func(list string) error {
		_, err := config.ParseList(list, func(text string) (T, error) {
			item, err := parse(text)
			if err == nil && slices.Contains(*target, item) {
				err = fmt.Errorf("%s is listed twice", text)
			}
			*target = append(*target, item)
			return item, err
		})
		return err
	})}
}

// optionFlag returns a flag that adds an option to a list for each value.
func optionFlag[T, Option any](options *[]Option, parse func(string) (T, error), option func(T) Option) pflag.Value {
	return each(parse, func(value T) { *options = append(*options, option(value)) })
}

// between returns a parser of decimal numbers from least to most.
func between[T int | int32 | int64](least, most T) func(string) (T, error) {
	return func(text string) (T, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		switch {
		case err != nil:
			return 0, fmt.Errorf("%q is not a whole number", text)
		case n < int64(least):
			return 0, fmt.Errorf("it must be at least %d, not %d", least, n)
		case n > int64(most):
			return 0, fmt.Errorf("it must be at most %d, not %d", most, n)
		}
		return T(n), nil
	}
}

func parseOffset(text string) (int64, error)  { return between[int64](0, math.MaxInt64)(text) }
func parsePartition(text string) (int, error) { return between(0, math.MaxInt32)(text) }
func parseCount(text string) (int, error)     { return between(1, math.MaxInt32)(text) }
func parseBytes(text string) ([]byte, error)  { return []byte(text), nil }

// parseByteCount reads a size that is above zero and fits in memory.
func parseByteCount(text string) (int, error) {
	bytes, err := config.ParseSize(text)
	if err == nil && bytes == 0 {
		err = errors.New("it must be above zero")
	}
	return int(min(bytes, math.MaxInt32)), err
}

func parseText(text string) (string, error) {
	if text == "" {
		return "", errors.New("it cannot be empty")
	}
	return text, nil
}

// oneOf returns a parser of a few words. It overlooks case, hyphens and underscores.
func oneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		letters := strings.NewReplacer("-", "", "_", "").Replace
		i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(letters(choice), letters(text)) })
		if i < 0 {
			return "", fmt.Errorf("%q is not supported; choose from %s", text, strings.Join(choices, ", "))
		}
		return choices[i], nil
	}
}

// addChoiceFlag adds a flag that takes one of a few words, which the shell completes.
func addChoiceFlag(cmd *cobra.Command, name, shorthand, usage string, use func(string), choices ...string) {
	cmd.Flags().VarP(each(oneOf(choices...), use), name, shorthand, usage)
	completeFlag(cmd, name, completeWords(choices...))
}

// addConfigFlag adds -c, which names a YAML file.
func addConfigFlag(cmd *cobra.Command, path *string, usage string) {
	cmd.Flags().VarP(parsed(path, parseText), "config", "c", usage)
	completeFlag(cmd, "config", completeFiles("yaml", "yml"))
}

// addIsolationFlag adds Fluvio's --isolation, whose weaker level gets the stronger's promise.
func addIsolationFlag(cmd *cobra.Command, promise string) {
	addChoiceFlag(cmd, "isolation", "", "either `LEVEL`, read_committed or read_uncommitted, "+promise,
		func(string) {}, "read_committed", "read_uncommitted")
}

type keyValue struct{ key, value string }

func parseKeyValue(text string) (keyValue, error) {
	key, value, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return keyValue{}, fmt.Errorf("%q is not of the form KEY=VALUE", text)
	}
	return keyValue{key, value}, nil
}

// addFlagAliases lets flags answer to other long names too.
func addFlagAliases(cmd *cobra.Command, realNames map[string]string) {
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(realNames[name], name))
	})
}

// A switchSetter is a flag that help shows with no value, as it does a bool.
type switchSetter struct{ pflag.Value }

func (switchSetter) Type() string     { return "bool" }
func (switchSetter) IsBoolFlag() bool { return true }
