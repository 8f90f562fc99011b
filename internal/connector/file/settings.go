package file

import (
	"errors"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
)

// withPath adds the one key that is required.
func withPath(path *string, keys config.Keys) config.Shape {
	keys["path"] = config.Text(path)
	return config.Checked{Shape: keys, Check: func() error {
		if *path == "" {
			return errors.New(`key "path" is required`)
		}
		return nil
	}}
}

// onItsNode gives the needs of both the source and the sink.
type onItsNode struct{}

// Needs keeps the connector with its files.
func (onItsNode) Needs() connector.Needs { return connector.Needs{Files: true, Stays: true} }
