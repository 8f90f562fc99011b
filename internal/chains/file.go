// Package chains is what every user of SmartModule chains shares: transforms files, what
// to do with a record that a module refuses, and a runner for chains outside the SPU.
package chains

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/config"
)

// ParseFile reads a transforms file. Its errors name the line and the key.
func ParseFile(text []byte) ([]client.Step, error) {
	var steps []client.Step
	listed := false
	list := config.Checked{Shape: Transforms(&steps), Check: func() error { listed = true; return nil }}
	if err := config.ParseShaped(text, config.Keys{"transforms": list}); err != nil {
		return nil, err
	}
	if !listed { // to pass every record on as it is would hide the mistake
		return nil, errors.New(`there are no steps; list them under "transforms:", each as "- uses: NAME"`)
	}
	return steps, nil
}

// ParseLine reads one step, written as a JSON object.
func ParseLine(text string) (step client.Step, err error) {
	if err := config.ParseShaped([]byte(text), stepShape(func(s client.Step) { step = s })); err != nil {
		return step, errors.New(strings.Replace(strings.TrimPrefix(err.Error(), "line 1: "), "not valid YAML", "not valid JSON", 1))
	}
	if step.Module == "" {
		return step, errors.New(`expected a step, such as {"uses":"regex-filter","with":{"regex":"cat"}}`)
	}
	return step, nil
}

// Transforms is the shape of the "transforms" key of any file. It appends to steps.
func Transforms(steps *[]client.Step) config.Shape {
	return config.List(func() config.Shape {
		return stepShape(func(step client.Step) { *steps = append(*steps, step) })
	})
}

func stepShape(use func(client.Step)) config.Shape {
	step := client.Step{Params: map[string]string{}}
	keys := config.Keys{
		"uses":   config.Value(func(name string) error { step.Module = strings.TrimSpace(name); return nil }),
		"with":   config.Params(func(key, text string) { step.Params[key] = text }),
		"invoke": config.Value(func(string) error { return nil }), // in Fluvio's older guides; it ignores the key too
		"lookback": config.Keys{
			"last": config.Value(func(text string) (err error) { step.Lookback.Last, err = parseCount(text); return err }),
			"age":  config.Value(func(text string) (err error) { step.Lookback.Age, err = config.ParseDuration(text); return err }),
		},
	}
	return config.Checked{Shape: keys, Check: func() error {
		if step.Module == "" {
			return errors.New(`a step needs the key "uses", with a smartmodule's name`)
		}
		use(step)
		return nil
	}}
}

func parseCount(text string) (int64, error) {
	count, err := strconv.ParseInt(text, 10, 64)
	if err != nil || count < 0 {
		return 0, fmt.Errorf("%q is not a number of records, such as 100", text)
	}
	return count, nil
}
