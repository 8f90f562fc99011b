package client

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/leatstream/leat/internal/auth"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// Rights are what a token lets its holder do.
type Rights struct {
	// Admin may do everything, and takes no patterns.
	Admin bool
	// Monitor sees all metrics, and no records.
	Monitor bool
	// Read and Write are patterns of topic names, with * ? and [a-z] as wildcards.
	Read, Write []string
}

// A TokenInfo is what a cluster tells of a token. The token itself cannot be had again.
type TokenInfo struct {
	Name string
	Rights
	Created time.Time
}

// CreateToken returns a new token, which works on every node at once, or
// ErrTokenExists. It is made here, and the cluster is sent only its hash.
func (a *Admin) CreateToken(ctx context.Context, name string, rights Rights) (token string, err error) {
	if err := auth.CheckNotToken(name); err != nil {
		return "", err
	}
	token = auth.NewToken()
	_, err = command(ctx, a.client, leatv1.AdminClient.CreateToken, &leatv1.CreateTokenRequest{
		RequestId: rand.Text(), Name: name, Sha256: auth.HashToken(token),
		Rights: &leatv1.Rights{Admin: rights.Admin, Monitor: rights.Monitor, Read: rights.Read, Write: rights.Write},
	})
	if err != nil {
		return "", err
	}
	return token, nil
}

// Tokens lists the tokens by name.
func (a *Admin) Tokens(ctx context.Context) ([]TokenInfo, error) {
	response, err := query(ctx, a.client, leatv1.AdminClient.ListTokens, &leatv1.ListTokensRequest{})
	return convert(response.GetTokens(), func(token *leatv1.Token) TokenInfo {
		r := token.GetRights()
		return TokenInfo{token.GetName(), Rights{r.GetAdmin(), r.GetMonitor(), r.GetRead(), r.GetWrite()}, time.UnixMilli(token.GetCreatedUnixMs())}
	}), err
}

// A RevokeOption changes what RevokeToken allows.
type RevokeOption func(*leatv1.RevokeTokenRequest)

// EvenLastAdmin lets the last admin token be revoked. Only a node's credentials can
// then create another.
func EvenLastAdmin() RevokeOption {
	return func(r *leatv1.RevokeTokenRequest) { r.Force = true }
}

// RevokeToken ends a token and its open streams, or returns ErrTokenNotFound. When it
// returns, every node that is in touch with the controllers refuses the token.
func (a *Admin) RevokeToken(ctx context.Context, name string, options ...RevokeOption) error {
	if err := auth.CheckNotToken(name); err != nil {
		return err
	}
	request := &leatv1.RevokeTokenRequest{RequestId: rand.Text(), Name: name}
	for _, option := range options {
		option(request)
	}
	_, err := command(ctx, a.client, leatv1.AdminClient.RevokeToken, request)
	return err
}
