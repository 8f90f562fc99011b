package avro

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A fault is an error with the path to where it arose. It gains a step from each
// value that it passes on its way out, so success pays nothing for it.
type fault struct {
	cause string
	at    int  // the byte of the datum, or -1
	final bool // a limit, which no other branch of a union would escape

	step  string
	inner *fault // the rest of the path
	depth int
}

func faultf(format string, args ...any) *fault {
	return &fault{cause: fmt.Sprintf(format, args...), at: -1}
}

func limitf(format string, args ...any) *fault {
	f := faultf(format, args...)
	f.final = true
	return f
}

func (f *fault) inField(name string) *fault { return f.in("." + name) }

// inElement adds the position of an array's item, or the key of a map's.
func (f *fault) inElement(t *node, i int, key string) *fault {
	if t.kind == mapKind {
		return f.in(fmt.Sprintf("[%.32q]", key))
	}
	return f.in("[" + strconv.Itoa(i) + "]")
}

func (f *fault) in(step string) *fault {
	outer := *f
	outer.step, outer.inner, outer.depth = step, f, f.depth+1
	return &outer
}

// asError returns nil for a nil fault.
func (f *fault) asError() error {
	if f == nil {
		return nil
	}
	var place []string
	if f.depth > 0 {
		place = append(place, f.path())
	}
	if f.at >= 0 {
		place = append(place, fmt.Sprintf("at byte %d of the datum", f.at))
	}
	if place == nil {
		return errors.New(f.cause)
	}
	return errors.New(strings.Join(place, ", ") + ": " + f.cause)
}

// path leaves out the middle of a long one.
func (f *fault) path() string {
	const ends = 6
	var steps []string
	for ; f.inner != nil; f = f.inner {
		steps = append(steps, f.step)
	}
	if len(steps) > 2*ends {
		steps = slices.Replace(steps, ends, len(steps)-ends, "…")
	}
	if path, ok := strings.CutPrefix(strings.Join(steps, ""), "."); ok {
		return "field " + path
	}
	return "item " + strings.Join(steps, "")
}
