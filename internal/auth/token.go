package auth

import "context"

type tokenKey struct{}

// WithToken returns a context for a call that showed this token.
func WithToken(ctx context.Context, token string) context.Context {
	return context.WithValue(ctx, tokenKey{}, token)
}

// Token returns the token that a call showed, if any. It is kept apart from the
// Principal, which is logged and forwarded.
func Token(ctx context.Context) string {
	token, _ := ctx.Value(tokenKey{}).(string)
	return token
}
