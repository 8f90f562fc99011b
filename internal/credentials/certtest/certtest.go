// Package certtest stands in for an organization's own CA in tests.
package certtest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/credentials"
)

// A Holder has a certificate and its key.
type Holder struct {
	*x509.Certificate
	Key crypto.Signer

	t testing.TB
}

// A Change alters a holder before its certificate is signed.
type Change func(*Holder)

// Until sets when a certificate ends.
func Until(end time.Time) Change { return func(h *Holder) { h.NotAfter = end } }

// WithoutUnit makes a certificate that is not a node's.
func WithoutUnit(h *Holder) { h.Subject.OrganizationalUnit = nil }

// NewCA returns a root.
func NewCA(t testing.TB, changes ...Change) *Holder { return (&Holder{t: t}).Intermediate(changes...) }

// Intermediate returns a CA below this one.
func (h *Holder) Intermediate(changes ...Change) *Holder {
	return h.sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "CA " + rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, changes)
}

// Node returns a node at 127.0.0.1.
func (h *Holder) Node(changes ...Change) *Holder {
	return h.sign(&x509.Certificate{
		Subject: pkix.Name{OrganizationalUnit: []string{"leat-node"}}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}, changes)
}

func (h *Holder) sign(template *x509.Certificate, changes []Change) *Holder {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	h.must(err)
	template.NotBefore, template.NotAfter = time.Now().AddDate(-1, 0, 0), time.Now().AddDate(1, 0, 0)
	signed := &Holder{template, key, h.t}
	for _, change := range changes {
		change(signed)
	}
	if h.Certificate == nil {
		h = signed
	}
	der, err := x509.CreateCertificate(rand.Reader, template, h.Certificate, signed.Key.Public(), h.Key)
	h.must(err)
	signed.Certificate, err = x509.ParseCertificate(der)
	h.must(err)
	return signed
}

// PEM is the certificate.
func (h *Holder) PEM() string { return config.EncodeCertificates([]*x509.Certificate{h.Certificate}) }

// KeyPEM is the key.
func (h *Holder) KeyPEM() string {
	der, err := x509.MarshalPKCS8PrivateKey(h.Key)
	h.must(err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

// Trust is for a client of this CA's nodes.
func (h *Holder) Trust() *tls.Config {
	return &tls.Config{RootCAs: config.NewCertPool([]*x509.Certificate{h.Certificate})}
}

// Pair is for showing the certificate in a handshake.
func (h *Holder) Pair() *tls.Certificate {
	return &tls.Certificate{Certificate: [][]byte{h.Raw}, PrivateKey: h.Key}
}

// Mount is the function Mount for this node, which trusts these CAs.
func (h *Holder) Mount(dir string, trusted ...*Holder) string {
	var bundle strings.Builder
	for _, ca := range trusted {
		bundle.WriteString(ca.PEM())
	}
	return Mount(h.t, dir, bundle.String(), h.PEM(), h.KeyPEM())
}

// Mount fills or updates a node's folder as Kubernetes does: the files are links
// through one link to a folder, which is swapped. It returns dir.
func Mount(t testing.TB, dir, ca, certificate, key string) string {
	t.Helper()
	must, version := (&Holder{t: t}).must, ".."+rand.Text()
	must(os.MkdirAll(filepath.Join(dir, version), 0o700))
	for name, text := range map[string]string{credentials.CAFile: ca, credentials.CertFile: certificate, credentials.KeyFile: key} {
		must(os.WriteFile(filepath.Join(dir, version, name), []byte(text), 0o600))
		if err := os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)); !os.IsExist(err) {
			must(err)
		}
	}
	must(os.Symlink(version, filepath.Join(dir, "..next")))
	must(os.Rename(filepath.Join(dir, "..next"), filepath.Join(dir, "..data")))
	return dir
}

func (h *Holder) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}
