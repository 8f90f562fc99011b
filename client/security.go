package client

import (
	"context"
	"crypto/tls"

	"google.golang.org/grpc/credentials"

	"github.com/leatstream/leat/internal/wire"
)

// TLS has the client speak TLS, as a cluster with credentials requires.
func TLS(config *tls.Config) Option {
	return func(c *Client) { c.tls = config }
}

// Token has the client act with the rights of a token from `leat token create`. It is
// never sent in the clear: without TLS, the cluster must have a CA that the system trusts.
func Token(token string) Option {
	return func(c *Client) { c.token = bearer(token) }
}

func (c *Client) transport() credentials.TransportCredentials {
	if c.tls == nil && c.token != "" {
		return wire.Transport(new(tls.Config))
	}
	return wire.Transport(c.tls)
}

// A bearer adds a token to every call.
type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	if b == "" {
		return nil, nil
	}
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func (b bearer) RequireTransportSecurity() bool { return b != "" }
