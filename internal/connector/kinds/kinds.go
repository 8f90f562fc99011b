// Package kinds is the table of the kinds of connector.
package kinds

import (
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/connector/custom"
	"github.com/leatstream/leat/internal/connector/file"
	"github.com/leatstream/leat/internal/connector/http"
	"github.com/leatstream/leat/internal/connector/mqtt"
	"github.com/leatstream/leat/internal/connector/sql"
)

// All returns every kind, by type.
func All() connector.Kinds {
	all := connector.Kinds{}

	// HTTP
	all["http-source"], all["http-sink"] = http.NewSource, http.NewSink

	// MQTT
	all["mqtt-source"] = mqtt.NewSource

	// SQL
	all["sql-sink"] = sql.NewSink

	// Files, and users' own executables
	all["file-source"], all["file-sink"] = file.NewSource, file.NewSink
	all[connector.CustomSource], all[connector.CustomSink] = custom.NewSource, custom.NewSink

	return all
}
