package connector

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/leatstream/leat/internal/config"
)

// These are the shapes that kinds share, beside those of package config. None has to know about secrets: by the
// time that a shape is read, `${{ secrets.NAME }}` and `{secret: {name: NAME}}` have become their values.

// Duration is a length of time above zero: 5s, a bare number of seconds, or {secs: 5, nanos: 0}.
func Duration(into *time.Duration) config.Shape {
	return config.Checked{Shape: durationOrZero(into), Check: func() error {
		if *into <= 0 {
			return errors.New("it must be above zero")
		}
		return nil
	}}
}

func durationOrZero(into *time.Duration) config.Shape {
	var secs, nanos int
	return config.Forms{
		Single: config.Parsed(into, func(text string) (time.Duration, error) {
			if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 0 && seconds <= math.MaxInt32 {
				return time.Duration(seconds * float64(time.Second)), nil
			}
			return config.ParseDuration(text)
		}),
		Map: config.Checked{
			Shape: config.Keys{"secs": config.Int(&secs, 0, math.MaxInt32), "nanos": config.Int(&nanos, 0, math.MaxInt32)},
			Check: func() error { *into = time.Duration(secs)*time.Second + time.Duration(nanos); return nil },
		},
	}
}

// Headers is one "Name: value", a list of them, or a map. It adds to into.
func Headers(into http.Header) config.Shape {
	add := func(name, value string) error {
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return errors.New(`a header is written "Name: value", on one line`)
		}
		into.Add(name, value)
		return nil
	}
	line := config.Value(func(text string) error {
		name, value, found := strings.Cut(text, ":")
		if !found {
			name = ""
		}
		return add(name, value)
	})
	byName := config.Entries(func(name string) config.Shape {
		return config.Value(func(value string) error { return add(name, value) })
	})
	item := func() config.Shape { return config.Forms{Single: line, Map: byName} }
	return config.Forms{Single: line, Map: byName, List: config.List(item)}
}

// URL is one with a host, and one of these schemes.
func URL(into *url.URL, schemes ...string) config.Value {
	return config.Parsed(into, func(text string) (url.URL, error) { return ParseURL(text, schemes...) })
}

// ParseURL is URL for a value from elsewhere. Its errors quote no part of the text.
func ParseURL(text string, schemes ...string) (url.URL, error) {
	parsed, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil:
		return url.URL{}, errors.New("it is not a valid URL; check its port, and write a password's / ? # and % as %2F %3F %23 and %25")
	case !slices.Contains(schemes, parsed.Scheme):
		return url.URL{}, fmt.Errorf("the URL must begin with %s://", strings.Join(schemes, ":// or "))
	case parsed.Hostname() == "":
		return url.URL{}, errors.New("the URL has no host")
	}
	return *parsed, nil
}
