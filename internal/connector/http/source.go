package http

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"net/http"
	"time"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/wire"
)

// A Source makes records of an endpoint's responses, or of the parts of one.
type Source struct {
	target
	body, delimiter         string
	stream                  bool
	interval, idleTimeout   time.Duration
	outputType, outputParts string
	// subscriptions follow firstSubscription on each new WebSocket.
	firstSubscription string
	subscriptions     []string
	pingMS            int

	// began is what polls are counted from.
	began  time.Time
	events eventPlace
}

// NewSource returns a Source with the default settings.
func NewSource(origin connector.Origin) connector.Settings {
	s := &Source{
		target: newTarget(http.MethodGet, "leat/http-source"), delimiter: "\n", interval: 10 * time.Second,
		outputType: "text", outputParts: "body", pingMS: 10_000,
	}
	if origin.Type == "http" { // the name is from when the default was five minutes
		s.interval = 5 * time.Minute
	}
	return s
}

// Shape implements [connector.Settings].
func (s *Source) Shape() config.Shape {
	keys := s.keys("http", "https", "ws", "wss")
	maps.Copy(keys, config.Keys{
		"body":          config.Text(&s.body),
		"interval":      connector.Duration(&s.interval),
		"stream":        config.Bool(&s.stream),
		"delimiter":     config.Parsed(&s.delimiter, parseDelimiter),
		"idle-timeout":  connector.Duration(&s.idleTimeout),
		"output-type":   config.Choice(&s.outputType, "text", "json"),
		"output-parts":  config.Choice(&s.outputParts, "body", "full"),
		"output-format": config.Choice(&s.outputParts, "body", "full"),
		"websocket-config": config.Keys{
			"subscription-message": config.Text(&s.firstSubscription),
			"subscription-messages": config.OneOrMore(func(text string) error {
				s.subscriptions = append(s.subscriptions, text)
				return nil
			}),
			"ping-interval-ms": config.Int(&s.pingMS, 1, math.MaxInt32),
		},
	})
	return config.Checked{Shape: keys, Check: s.check}
}

func parseDelimiter(text string) (string, error) {
	switch text {
	case "":
		return "", errors.New("it cannot be empty")
	case `\n`, `\r\n`, `\n\n`:
		return "", errors.New("YAML reads a backslash as an escape only in double quotes; put it in those")
	}
	return text, nil
}

func (s *Source) check() error {
	switch {
	case s.isSocket() && (s.method != http.MethodGet || s.body != ""):
		return errors.New("a WebSocket takes no method or body; use websocket_config.subscription_messages")
	case !s.isSocket() && s.endpoint.Host != "" && s.subscribes():
		return errors.New("subscription messages need an endpoint that begins with ws:// or wss://")
	}
	return s.target.check()
}

func (s *Source) isSocket() bool   { return s.endpoint.Scheme == "ws" || s.endpoint.Scheme == "wss" }
func (s *Source) subscribes() bool { return s.firstSubscription != "" || len(s.subscriptions) > 0 }
func (s *Source) polls() bool      { return !s.stream && !s.isSocket() }

// Read implements [connector.Source].
func (s *Source) Read(ctx context.Context, env *connector.Env, out connector.Outlet) error {
	c, err := s.open(env, redirects{confides: s.subscribes()})
	if err != nil {
		return err
	}
	defer c.CloseIdleConnections()
	if s.began.IsZero() {
		if err := s.events.load(env, s.endpoint); err != nil {
			return err
		}
		s.began = time.Now()
	}
	r := &reading{Source: s, caller: c, env: env, out: out}
	visit := r.request
	if s.isSocket() {
		visit = r.listen
	}
	for {
		// Even after a failure, the next request should know all that this one has stored.
		if err := cmp.Or(visit(ctx), r.awaitStored(ctx), s.events.save(0)); err != nil {
			return s.retry(err, s.waitAfter(err))
		}
		if !wire.Pause(ctx, s.untilNext()) {
			return context.Cause(ctx)
		}
	}
}

// untilNext passes over the polls that a slow one has missed.
func (s *Source) untilNext() time.Duration {
	if s.polls() {
		return s.interval - time.Since(s.began)%s.interval
	}
	return cmp.Or(s.events.retry, s.backoff.InitialInterval)
}

// waitAfter is the least wait: a poll that was turned down is not repeated ahead of its time.
func (s *Source) waitAfter(err error) time.Duration {
	if status, ok := errors.AsType[statusError](err); ok && !status.passes() {
		return s.untilNext()
	}
	return s.events.retry
}
