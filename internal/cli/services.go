package cli

import (
	"github.com/leatstream/leat/internal/agent"
	agentfeed "github.com/leatstream/leat/internal/agent/feed"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/connector/kinds"
	"github.com/leatstream/leat/internal/profiling"
	"github.com/leatstream/leat/internal/records"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/web"
	"github.com/leatstream/leat/internal/web/dashboard"
	"github.com/leatstream/leat/internal/web/registry"
)

// services are what `leat server` runs beside a node's core.
func services(folders connector.Folders) []service.Service {
	return []service.Service{
		records.Serve, web.Serve, registry.Serve, dashboard.Serve, profiling.Serve,
		agent.Serve, agentfeed.Serve, connector.Service(kinds.All(), folders),
	}
}
