package web

import (
	"cmp"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/wire"
)

// A chain is the SmartModules that a request's records pass through.
type chain struct {
	steps   []client.Step
	onError chains.OnError

	only  client.Step // of "smartmodule"
	pairs []client.Header
}

func (c *chain) params() params {
	return params{
		"smartmodule":       one(&c.only.Module, parseText),
		"param":             many(&c.pairs, parsePair),
		"aggregate-initial": one(&c.only.Initial, parseBytes),
		"transform":         many(&c.steps, chains.ParseLine),
		"on-error":          one(&c.onError, chains.ParseOnError),
	}
}

// assemble completes the steps, once the parameters are read.
func (c *chain) assemble(q query) error {
	err := cmp.Or(q.atMostOne("smartmodule", "transform"), q.needs("param", "smartmodule"), q.needs("aggregate-initial", "smartmodule"))
	if err != nil || q.Has("transform") {
		return err
	} else if !q.Has("smartmodule") {
		return q.needs("on-error", "smartmodule")
	}
	c.only.Params = map[string]string{}
	for _, pair := range c.pairs {
		if _, repeated := c.only.Params[pair.Key]; repeated {
			return wire.Invalid.Errorf(`parameter "param" gives %.40q twice`, pair.Key)
		}
		c.only.Params[pair.Key] = string(pair.Value)
	}
	if c.only.Initial != nil {
		c.only.Kind = "aggregate" // any other kind would ignore it
	}
	c.steps = []client.Step{c.only}
	return nil
}

func (c *chain) consumerOptions() []client.ConsumerOption {
	return append(c.onError.ConsumerOptions(nil), client.Chain(c.steps...))
}
