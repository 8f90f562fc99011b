package file

import (
	"errors"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
)

// withPath adds the one key that is required.
func withPath(path *string, keys config.Keys) config.Shape {
	keys["path"] = connector.Text(path)
	return config.Checked{Shape: keys, Check: func() error {
		if *path == "" {
			return errors.New(`key "path" is required`)
		}
		return nil
	}}
}

func either(isSecond *bool, first, second string) config.Value {
	return connector.Parsed(isSecond, func(text string) (bool, error) {
		var word string
		err := connector.Choice(&word, first, second)(text)
		return word == second, err
	})
}

// onItsNode gives the needs of both the source and the sink.
type onItsNode struct{}

// Needs is described at [connector.Needs].
func (onItsNode) Needs() connector.Needs { return connector.Needs{Files: true, Stays: true} }
