package cli

import (
	"github.com/leatstream/leat/internal/profiling"
	"github.com/leatstream/leat/internal/records"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/web"
)

// services are what `leat server` runs beside a node's core.
func services() []service.Service {
	return []service.Service{records.Serve, web.Serve, profiling.Serve}
}
