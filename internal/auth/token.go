package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/leatstream/leat/internal/wire"
)

// AdminHashFile is the file in a node's credentials that has the first admin token's hash.
const AdminHashFile = "admin.sha256"

const (
	tokenPrefix = "leat_"
	secretBytes = 32
)

var anyToken = regexp.MustCompile(fmt.Sprintf("%s[0-9a-f]{%d}", tokenPrefix, 2*secretBytes))

// NewToken returns a token that no cluster knows yet.
func NewToken() string {
	var secret [secretBytes]byte
	_, _ = rand.Read(secret[:]) // it never fails
	return tokenPrefix + hex.EncodeToString(secret[:])
}

// DeriveToken returns the nth token of a random key. None tells anything of the others.
func DeriveToken(key []byte, n uint64) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(binary.BigEndian.AppendUint64(nil, n))
	return tokenPrefix + hex.EncodeToString(mac.Sum(nil))
}

// HashToken returns all that a cluster keeps of a token: its SHA-256, in hex.
func HashToken(token string) string {
	hash := sha256.Sum256([]byte(token))
	return hex.EncodeToString(hash[:])
}

// IsHash reports whether text could have come from HashToken.
func IsHash(text string) bool { return isHex(text, sha256.Size) }

// CheckNotToken keeps a token that is given in place of its name out of messages and logs.
func CheckNotToken(name string) error {
	if anyToken.MatchString(name) {
		return wire.Invalid.Errorf("that is a token, and its name is needed: `leat token list` shows the names")
	}
	return nil
}

func isToken(text string) bool {
	secret, ok := strings.CutPrefix(text, tokenPrefix)
	return ok && isHex(secret, secretBytes)
}

func isHex(text string, bytes int) bool {
	return len(text) == 2*bytes && strings.Trim(text, "0123456789abcdef") == ""
}

// ReadAdminHash returns the hash in a folder's AdminHashFile, or "" if it has no such file.
func ReadAdminHash(dir string) (string, error) {
	path := filepath.Join(dir, AdminHashFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("cannot read the hash of the first admin token: %w", err)
	}
	// sha256sum puts a file's name after the hash.
	words := strings.Fields(strings.ToLower(strings.TrimPrefix(string(text), "\uFEFF")))
	if len(words) == 0 || !IsHash(words[0]) {
		return "", fmt.Errorf("%s must hold the SHA-256 of a token, as 64 hex digits: correct it or remove it", path)
	}
	return words[0], nil
}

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
