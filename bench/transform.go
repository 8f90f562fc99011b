package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// A task is a transform, and the records that it is for.
type task struct {
	name   string
	corpus corpus
	params map[string]string
	// guest is what Fluvio's engine runs. So does leat's, unless there is a builtin.
	guest   tool
	builtin string
}

var (
	filterTask   = task{name: "filter", corpus: order, guest: filterTool, params: map[string]string{"text": `"refunded"`}}
	jsonMapTask  = task{name: "json-map", corpus: order, guest: benchGuest("reshape")}
	arrayMapTask = task{name: "array-map", corpus: items, guest: benchGuest("elements")}
)

// transforms lists the scenarios whose rows begin with transform/.
func (l *lab) transforms() (all []scenario) {
	guests := []task{filterTask, jsonMapTask, arrayMapTask}
	for _, t := range guests {
		all = append(all, l.oneCore(t, 128), l.oneCore(t, 5<<10))
	}
	return all
}

func transformRow(parts ...string) string { return "transform/" + strings.Join(parts, "/") }

// An agreement holds all the runs of a scenario, whatever their column, to the results of the first.
type agreement struct{ first digest }

// check takes JSON values on lines, and disregards the order of their keys.
func (a *agreement) check(lines []byte) (count int64, err error) {
	var got digest
	for line := range bytes.Lines(lines) {
		var value any
		if err := json.Unmarshal(line, &value); err != nil {
			return 0, fmt.Errorf("the result %q is not JSON: %w", line, err)
		}
		sorted, _ := json.Marshal(value) // it was just decoded
		_ = got.add(sorted)
	}
	if got.count == 0 {
		return 0, errors.New("there are no results")
	} else if a.first.count == 0 {
		a.first = got
	} else if got != a.first {
		return 0, fmt.Errorf("the results are %+v, and those of an earlier run were %+v", got, a.first)
	}
	return got.count, nil
}
