// Package services has a leattest cluster serve what `leat server` offers to programs
// that do not use the Go client: the Records gRPC service, the HTTP API, the schema
// registry and Web Agents.
//
//	cluster := leattest.Start(t, services.All())
//
// It is a package of its own so that other tests need not link them.
package services

import (
	"github.com/leatstream/leat/internal/agent"
	"github.com/leatstream/leat/internal/agent/feed"
	"github.com/leatstream/leat/internal/records"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/internal/web"
	"github.com/leatstream/leat/internal/web/registry"
	"github.com/leatstream/leat/leattest"
)

// All runs them all on every node.
func All() leattest.Option {
	return func(s *testcluster.Settings) {
		s.Services = []service.Service{records.Serve, web.Serve, registry.Serve, agent.Serve, feed.Serve}
	}
}
