package client

import (
	"context"
	"crypto/tls"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/wire"
)

type security struct {
	tls   *tls.Config // nil for plain TCP
	token bearer
	// An option settles its matter, even if it says "none".
	tlsChosen, tokenChosen bool
}

// TLS has the client speak TLS, as a cluster with credentials requires.
// With nil, it takes no CA from LEAT_CA_CERT or the profile.
func TLS(config *tls.Config) Option {
	return func(c *Client) { c.tls, c.tlsChosen = config, true }
}

// Token has the client act with the rights of a token from `leat token create`. It is
// never sent in the clear: without TLS, the cluster must have a CA that the system trusts.
// With "", the client takes no token from LEAT_TOKEN or the profile.
func Token(token string) Option {
	return func(c *Client) { c.token, c.tokenChosen = bearer(token), true }
}

// findSettings fills in what the options have left open.
func (c *Client) findSettings() error {
	access, err := config.FindAccess(c.nodes.seeds, "")
	if err != nil {
		return err
	}
	c.nodes.seeds = access.Addresses
	if c.tokenChosen {
		access.Token = string(c.token)
	}
	if !c.tlsChosen {
		if c.tls, err = access.TLSConfig(); err != nil {
			return err
		}
	}
	if access.Token == "" {
		return nil
	}
	token, err := config.ParseToken(access.Token)
	if err != nil {
		return wire.Invalid.Errorf("%v", err)
	}
	if c.token = bearer(token); c.tls == nil {
		c.tls = new(tls.Config)
	}
	return nil
}

// explainSilence returns an ErrTLS in place of a silence that TLS is the cause of.
func (c *Client) explainSilence(ctx context.Context, address string, err error) error {
	if isSilence(err) && ctx.Err() == nil {
		if mismatch := wire.Diagnose(ctx, address, c.dial, c.tls); mismatch != nil {
			return mismatch
		}
	}
	return err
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
