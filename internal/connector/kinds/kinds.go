// Package kinds is the table of the kinds of connector.
package kinds

import (
	"github.com/leatstream/leat/internal/connector"
)

// All returns every kind, by type.
func All() connector.Kinds {
	all := connector.Kinds{}

	// HTTP

	// MQTT

	// SQL

	// Files, and users' own executables

	return all
}
