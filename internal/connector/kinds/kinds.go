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
	return connector.Kinds{
		"http-source": http.NewSource, "http-sink": http.NewSink,
		"mqtt-source": mqtt.NewSource,
		"sql-sink":    sql.NewSink,
		"file-source": file.NewSource, "file-sink": file.NewSink,

		connector.CustomSource: custom.NewSource, connector.CustomSink: custom.NewSink,
	}
}
