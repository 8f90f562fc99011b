package web

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/wire"
)

// params are all that a route takes in its query, by name.
type params map[string]param

type param struct {
	set     func(text string) error
	repeats bool
}

func one[T any](target *T, parse func(string) (T, error)) param {
	return param{set: func(text string) (err error) { *target, err = parse(text); return err }}
}

func many[T any](target *[]T, parse func(string) (T, error)) param {
	return param{repeats: true, set: func(text string) error {
		value, err := parse(text)
		*target = append(*target, value)
		return err
	}}
}

func (p params) and(more params) params {
	maps.Copy(p, more)
	return p
}

// read sets the parameters that a request gives, and returns them.
func (p params) read(r *http.Request) (query, error) {
	given, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return query{}, wire.Invalid.Errorf("the query cannot be read (%v); percent-encode its values, as curl's --url-query does", err)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		known, ok := p[name]
		if !ok {
			return query{}, p.unknown(name)
		} else if len(given[name]) > 1 && !known.repeats {
			return query{}, wire.Invalid.Errorf("parameter %q is given more than once", name)
		}
		for _, text := range given[name] {
			if err := known.set(text); err != nil {
				return query{}, wire.Invalid.Errorf("parameter %q: %v", name, err)
			}
		}
	}
	return query{given}, nil
}

func (p params) unknown(name string) error {
	const longest = 40
	name, names := name[:min(len(name), longest)], slices.Sorted(maps.Keys(p))
	if closest, ok := config.Closest(name, names); ok {
		return wire.Invalid.Errorf("there is no parameter %q; did you mean %q?", name, closest)
	} else if len(names) == 0 {
		return wire.Invalid.Errorf("there is no parameter %q, nor any other", name)
	}
	return wire.Invalid.Errorf("there is no parameter %q; the parameters are %s", name, strings.Join(names, ", "))
}

// A query is the parameters that were given.
type query struct{ url.Values }

func (q query) atMostOne(a, b string) error {
	if q.Has(a) && q.Has(b) {
		return wire.Invalid.Errorf("parameters %q and %q cannot be used together", a, b)
	}
	return nil
}

func (q query) needs(name, other string) error {
	if q.Has(name) && !q.Has(other) {
		return wire.Invalid.Errorf("parameter %q needs %q", name, other)
	}
	return nil
}

func parseBytes(text string) ([]byte, error) { return append([]byte{}, text...), nil }

func parseText(text string) (string, error) {
	if text == "" {
		return "", errors.New("it is empty")
	}
	return text, nil
}

func parseBool(text string) (bool, error) {
	text, err := oneOf("true", "false")(text)
	return text == "true", err
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if !slices.Contains(choices, text) {
			return "", fmt.Errorf("%.40q is not %s", text, strings.Join(choices, " or "))
		}
		return text, nil
	}
}

func atLeast(least int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least {
			return 0, fmt.Errorf("%.40q is not a whole number of %d or more", text, least)
		}
		return n, nil
	}
}

func parsePair(text string) (client.Header, error) {
	key, value, found := strings.Cut(text, "=")
	if !found || key == "" {
		return client.Header{}, fmt.Errorf("%.40q is not KEY=VALUE", text)
	}
	return client.Header{Key: key, Value: append([]byte{}, value...)}, nil
}

func parseStart(text string) (client.ConsumerOption, error) {
	number, isTail := strings.CutPrefix(text, "-")
	switch n, err := strconv.ParseUint(number, 10, 63); {
	case text == "beginning":
		return client.FromBeginning(), nil
	case text == "end":
		return client.FromEnd(0), nil
	case err == nil && isTail:
		return client.FromEnd(int64(n)), nil
	case err == nil:
		return client.FromOffset(int64(n)), nil
	}
	if zone := len(text) - len("+01:00"); zone > len(time.DateOnly) && text[zone] == ' ' {
		text = text[:zone] + "+" + text[zone+1:] // in a query, a plus stands for a space
	}
	moment, err := config.ParseTime(text)
	if err != nil {
		return nil, fmt.Errorf("%.40q is not beginning, end, an offset, -N for the last N, a time such as 2026-03-13T09:15:00Z, or an age such as 1h", text)
	}
	return client.FromTime(moment), nil
}
