package connector_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/connector/connectortest"
	"github.com/leatstream/leat/leattest"
)

// A sourceFunc and a sinkFunc are kinds that a test scripts.
type (
	sourceFunc func(context.Context, *connector.Env, connector.Outlet) error
	sinkFunc   func(context.Context, *connector.Env, connector.Inlet) error
)

var anySettings = config.Params(func(string, string) {})

func (sourceFunc) Shape() config.Shape { return anySettings }
func (sinkFunc) Shape() config.Shape   { return anySettings }

func (f sourceFunc) Read(ctx context.Context, env *connector.Env, out connector.Outlet) error {
	return f(ctx, env, out)
}

func (f sinkFunc) Write(ctx context.Context, env *connector.Env, in connector.Inlet) error {
	return f(ctx, env, in)
}

// start runs a scripted kind on the topic "t", with further lines of config.
func start(t testing.TB, c *leattest.Cluster, settings connector.Settings, more string) *connectortest.Run {
	t.Helper()
	kind := "fake-source"
	if _, ok := settings.(sinkFunc); ok {
		kind = "fake-sink"
	}
	options := connectortest.Options{Kinds: connector.Kinds{kind: func(connector.Origin) connector.Settings { return settings }}}
	return options.Start(t, c.Client(), fmt.Sprintf("name: c\ntype: %s\ntopic: t\n%s", kind, more))
}

func numbers(from, to int) (values []string) {
	for n := from; n < to; n++ {
		values = append(values, strconv.Itoa(n))
	}
	return values
}
