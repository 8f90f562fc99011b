package cli

import (
	"github.com/leatstream/leat/internal/profiling"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/web"
)

// services are what `leat server` runs beside a node's core.
func services() []service.Service { return []service.Service{web.Serve, profiling.Serve} }
