package policy

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

const (
	// MaxTokens bounds a cluster's tokens, of which every node has a copy.
	MaxTokens = 1000
	// MaxPatterns bounds a token's read and write patterns together.
	MaxPatterns = 32

	firstAdmin = "admin"
)

var globPattern = regexp.MustCompile(`^[\w.*?\[\]^-]+$`)

// Tokens returns every token, with its hash, by name.
func Tokens(r store.Reader) []*leatv1.Token { return tokens.List(r, "") }

// TokensVersion rises with each change to the tokens.
func TokensVersion(r store.Reader) uint64 { return tokensVersion.get(r) }

// CreateToken stores the hash of a token that its caller has made.
func CreateToken(txn *store.Txn, req *leatv1.CreateTokenRequest, nowMs int64) error {
	return doOnce(txn, req, req.GetName(), func() error {
		if err := checkToken(req); err != nil {
			return err
		}
		switch all := Tokens(txn); {
		case hasToken(txn, req.GetName()):
			return wire.TokenExists.Errorf("token %q already exists: revoke it first, or choose another name", req.GetName())
		case holdsHash(all, req.GetSha256()):
			return wire.TokenExists.Errorf("another token has the same hash: make each from new random bytes")
		case len(all) >= MaxTokens:
			return wire.Invalid.Errorf("a cluster may have %d tokens: revoke one first", MaxTokens)
		}
		rights := req.GetRights() // copied, since unknown fields would have no bound
		putToken(txn, &leatv1.Token{Name: req.GetName(), Sha256: req.GetSha256(), CreatedUnixMs: nowMs, Rights: &leatv1.Rights{
			Admin: rights.GetAdmin(), Monitor: rights.GetMonitor(), Read: rights.GetRead(), Write: rights.GetWrite(),
		}})
		return nil
	})
}

func checkToken(req *leatv1.CreateTokenRequest) error {
	if err := checkTokenName(req.GetName()); err != nil {
		return err
	}
	rights := req.GetRights()
	patterns := slices.Concat(rights.GetRead(), rights.GetWrite())
	switch {
	case !auth.IsHash(req.GetSha256()):
		return wire.Invalid.Errorf("a token is given by its SHA-256, as 64 hex digits in lower case")
	case len(patterns) == 0 && !rights.GetAdmin() && !rights.GetMonitor():
		return wire.Invalid.Errorf("a token needs a right: admin, read, write or monitor")
	case len(patterns) > 0 && rights.GetAdmin():
		return wire.Invalid.Errorf("an admin token reads and writes every topic, so it takes no patterns")
	case len(patterns) > MaxPatterns:
		return wire.Invalid.Errorf("a token may have %d patterns, not %d: cover several topics with one, such as \"orders-*\"", MaxPatterns, len(patterns))
	}
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil || len(pattern) > MaxNameLength || !globPattern.MatchString(pattern) {
			return wire.Invalid.Errorf("%s is not a pattern of topic names: use up to %d of A-Z a-z 0-9 . _ - with * ? and [a-z] as wildcards",
				quote(pattern), MaxNameLength)
		}
	}
	return nil
}

func checkTokenName(name string) error {
	return cmp.Or(auth.CheckNotToken(name), checkName("token", name))
}

// RevokeToken forgets a token.
func RevokeToken(txn *store.Txn, req *leatv1.RevokeTokenRequest) error {
	return doOnce(txn, req, req.GetName(), func() error {
		if err := checkTokenName(req.GetName()); err != nil {
			return err
		}
		token, ok := tokens.Get(txn, req.GetName())
		if !ok {
			return wire.TokenNotFound.Errorf("token %q not found: `leat token list` shows the names", req.GetName())
		}
		isOtherAdmin := func(other *leatv1.Token) bool {
			return other.GetRights().GetAdmin() && other.GetName() != token.GetName()
		}
		if token.GetRights().GetAdmin() && !req.GetForce() && !slices.ContainsFunc(Tokens(txn), isOtherAdmin) {
			return wire.Invalid.Errorf("token %q is the last admin token: create another first, "+
				"or use --force, after which only a node's credentials can create one", token.GetName())
		}
		tokens.Delete(txn, token.GetName())
		tokensVersion.add(txn, 1)
		return nil
	})
}

// Adopted reports whether AdoptAdmin has been given a hash before.
func Adopted(r store.Reader, hash string) bool {
	_, ok := adoptions.Get(r, hash)
	return ok
}

// AdoptAdmin makes an admin token of a hash from a node's credentials. It does so once,
// so that the file cannot bring back a token that has been revoked.
func AdoptAdmin(txn *store.Txn, hash string, nowMs int64) {
	if Adopted(txn, hash) {
		return
	}
	adoptions.Put(txn, hash, new(emptypb.Empty))
	if holdsHash(Tokens(txn), hash) {
		return
	}
	putToken(txn, &leatv1.Token{Name: freeTokenName(txn, firstAdmin), Sha256: hash, CreatedUnixMs: nowMs, Rights: &leatv1.Rights{Admin: true}})
}

// freeTokenName gives a name that is taken a number.
func freeTokenName(r store.Reader, wanted string) string {
	name := wanted
	for n := 2; hasToken(r, name); n++ {
		suffix := fmt.Sprintf("-%d", n)
		name = wanted[:min(len(wanted), MaxNameLength-len(suffix))] + suffix
	}
	return name
}

func hasToken(r store.Reader, name string) bool {
	_, ok := tokens.Get(r, name)
	return ok
}

func holdsHash(all []*leatv1.Token, hash string) bool {
	return slices.ContainsFunc(all, func(token *leatv1.Token) bool { return token.GetSha256() == hash })
}

func putToken(txn *store.Txn, token *leatv1.Token) {
	tokens.Put(txn, token.GetName(), token)
	tokensVersion.add(txn, 1)
}
