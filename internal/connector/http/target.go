// Package http has the connectors for HTTP: a source that polls, follows a stream or
// listens to a WebSocket, and a sink that makes a request of each record.
package http

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/net/http/httpguts"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
)

// A target is the settings that the source and the sink share.
type target struct {
	endpoint                       url.URL
	method, userAgent, caFile      string
	header                         http.Header
	requestTimeout, connectTimeout time.Duration
	// backoff outlasts the failures that it counts.
	backoff *backoff.ExponentialBackOff
}

func newTarget(method, userAgent string) target {
	return target{
		method: method, userAgent: userAgent, header: http.Header{},
		requestTimeout: 30 * time.Second, connectTimeout: 10 * time.Second,
		backoff: &backoff.ExponentialBackOff{InitialInterval: time.Second, MaxInterval: time.Minute, Multiplier: 1.5, RandomizationFactor: 0.1},
	}
}

func (t *target) keys(schemes ...string) config.Keys {
	return config.Keys{
		"endpoint":             connector.URL(&t.endpoint, schemes...),
		"method":               config.Parsed(&t.method, parseMethod),
		"header":               connector.Headers(t.header),
		"headers":              connector.Headers(t.header),
		"user-agent":           config.Parsed(&t.userAgent, parseUserAgent),
		"ca-file":              config.Text(&t.caFile),
		"http-request-timeout": connector.Duration(&t.requestTimeout),
		"http-connect-timeout": connector.Duration(&t.connectTimeout),
		"backoff-min":          connector.Duration(&t.backoff.InitialInterval),
		"backoff-max":          connector.Duration(&t.backoff.MaxInterval),
	}
}

func (t *target) check() error {
	if t.endpoint.Host == "" {
		return errors.New(`key "endpoint" is required`)
	}
	t.backoff.InitialInterval = min(t.backoff.InitialInterval, t.backoff.MaxInterval)
	return nil
}

// Needs asks for a node with files if there is a CA to read.
func (t *target) Needs() connector.Needs { return connector.Needs{Files: t.caFile != ""} }

func parseMethod(text string) (string, error) {
	method := strings.ToUpper(text)
	if !httpguts.ValidHeaderFieldName(method) || method == http.MethodConnect { // both are tokens
		return "", fmt.Errorf("%q is not a method such as GET, POST or PUT", text)
	}
	return method, nil
}

func parseUserAgent(text string) (string, error) {
	if text = strings.TrimSpace(text); !httpguts.ValidHeaderFieldValue(text) {
		return "", errors.New("it must be one line of text")
	}
	return text, nil
}

// retry says whose failure it is, and waits longer each time. It names only the host,
// since the rest of a webhook's URL is its secret.
func (t *target) retry(err error, atLeast time.Duration) error {
	if status, ok := errors.AsType[statusError](err); ok {
		atLeast = max(atLeast, status.retryAfter)
	}
	return connector.RetryAfter(max(atLeast, t.backoff.NextBackOff()), fmt.Errorf("%s: %w", t.endpoint.Host, err))
}
