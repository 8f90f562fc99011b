package policy_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

func tokenRequest(name string, read ...string) *leatv1.CreateTokenRequest {
	return &leatv1.CreateTokenRequest{Name: name, Sha256: auth.HashToken(name), Rights: &leatv1.Rights{Read: read}}
}

func (w *world) createToken(req *leatv1.CreateTokenRequest) error {
	return w.do(func(txn *store.Txn) error { return policy.CreateToken(txn, req, 1) })
}

func (w *world) revokeToken(req *leatv1.RevokeTokenRequest) error {
	return w.do(func(txn *store.Txn) error { return policy.RevokeToken(txn, req) })
}

func TestATokenIsCheckedWhenItIsCreated(t *testing.T) {
	w, secret := newWorld(t, 0), auth.NewToken()
	equal(t, w.createToken(tokenRequest("taken", "a-*", "b.?", "[^a-c]_")), nil)
	for phrase, req := range map[string]*leatv1.CreateTokenRequest{
		"already exists":     tokenRequest("taken", "*"),
		"same hash":          {Name: "twin", Sha256: auth.HashToken("taken"), Rights: &leatv1.Rights{Admin: true}},
		"not a valid name":   tokenRequest("a b", "*"),
		"its name is needed": tokenRequest(secret, "*"),
		"64 hex digits":      {Name: "n", Sha256: secret, Rights: &leatv1.Rights{Admin: true}},
		"needs a right":      tokenRequest("n"),
		"takes no patterns":  {Name: "n", Sha256: auth.HashToken("n"), Rights: &leatv1.Rights{Admin: true, Write: []string{"t"}}},
		"32 patterns":        tokenRequest("n", slices.Repeat([]string{"t"}, policy.MaxPatterns+1)...),
		`"" is not`:          tokenRequest("n", ""),
		`"a*[" is not`:       tokenRequest("n", "a*["),
		`"{a,b}" is not`:     tokenRequest("n", "{a,b}"),
		"(250 bytes) is not": tokenRequest("n", strings.Repeat("a", policy.MaxNameLength+1)),
	} {
		if err := w.createToken(req); err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want an error with %q", err, phrase)
		}
	}
	equal(t, len(policy.Tokens(w.View())), 1)
}

func TestARetriedCreateSucceedsAndDoesNotUndoARevocation(t *testing.T) {
	w, create := newWorld(t, 0), tokenRequest("user", "*")
	create.RequestId = "1"
	revoke := &leatv1.RevokeTokenRequest{RequestId: "2", Name: "user"}
	equal(t, errors.Join(w.createToken(create), w.createToken(create)), nil)
	equal(t, errors.Join(w.revokeToken(revoke), w.revokeToken(revoke), w.createToken(create)), nil)
	equal(t, len(policy.Tokens(w.View())), 0)
	equal(t, errors.Is(w.revokeToken(&leatv1.RevokeTokenRequest{Name: "user"}), wire.TokenNotFound), true)
}

func TestTokensAreBoundedInNumber(t *testing.T) {
	w := newWorld(t, 0)
	for n := range policy.MaxTokens {
		if err := w.createToken(tokenRequest(fmt.Sprint(n), "*")); err != nil {
			t.Fatal(err)
		}
	}
	equal(t, errors.Is(w.createToken(tokenRequest("more", "*")), wire.Invalid), true)
}
