package client

import "context"

// Token has the client act with the rights of a token from `leat token create`.
func Token(token string) Option {
	return func(c *Client) { c.token = bearer(token) }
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
