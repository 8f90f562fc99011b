package leattest

import (
	"log/slog"

	"github.com/leatstream/leat/internal/testcluster"
)

// An Option configures a Cluster.
type Option func(*testcluster.Settings)

// Nodes is how many nodes to run, with IDs from 1. The default is one. All hold
// partitions, and the first three, or the first of fewer, are controllers too.
func Nodes(n int) Option {
	return func(s *testcluster.Settings) { s.Nodes = n }
}

// Logger is where the cluster logs. By default Start sends warnings and errors
// to the test's output, and New drops them.
func Logger(logger *slog.Logger) Option {
	return func(s *testcluster.Settings) { s.Logger = logger }
}

// Secure gives the cluster a CA of its own, and has it refuse callers without TLS
// and a token. Client, Connect and Env come with the CA and an admin's token.
func Secure() Option {
	return func(s *testcluster.Settings) { s.Secure = true }
}
