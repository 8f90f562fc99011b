package credentials_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/credentials"
	"github.com/leatstream/leat/internal/credentials/certtest"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// meet has a node dial itself, and reports whether it is taken for a node.
func meet(folder *credentials.Folder) (isNode bool, err error) {
	near, far := net.Pipe()
	defer near.Close()
	dialled := make(chan error)
	go func() { dialled <- tls.Client(near, folder.AsNode()).Handshake() }()
	server := tls.Server(far, folder.ForGRPC())
	err = errors.Join(server.Handshake(), far.Close(), <-dialled)
	return credentials.IsNode(server.ConnectionState()), err
}

func TestCertificatesOfOnesOwn(t *testing.T) {
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	check(t, err)
	_, edKey, err := ed25519.GenerateKey(nil)
	check(t, err)
	root, other := certtest.NewCA(t), certtest.NewCA(t)
	middle := root.Intermediate(func(h *certtest.Holder) { h.Key = rsaKey })
	node, below := root.Node(), middle.Node()
	pkcs1 := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(rsaKey)}))
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

	type files struct{ ca, certificate, key string }
	with := func(change certtest.Change) files {
		h := root.Node(change)
		return files{root.PEM(), h.PEM(), h.KeyPEM()}
	}
	ofRSA := with(func(h *certtest.Holder) { h.Key = rsaKey })
	for name, test := range map[string]struct {
		files
		refusal string
	}{
		"RSA":                    {files: ofRSA},
		"RSA in PKCS 1":          {files: files{ofRSA.ca, ofRSA.certificate, pkcs1}},
		"Ed25519":                {files: with(func(h *certtest.Holder) { h.Key = edKey })},
		"an intermediate":        {files: files{root.PEM(), below.PEM() + middle.PEM(), below.KeyPEM()}},
		"only the intermediate":  {files: files{middle.PEM(), below.PEM(), below.KeyPEM()}},
		"saved on Windows":       {files: files{windows(other.PEM()) + windows(root.PEM()), windows(below.PEM()) + windows(middle.PEM()), windows(below.KeyPEM())}},
		"joined with no newline": {files: files{strings.TrimSpace(other.PEM()) + root.PEM(), "subject=x\n\n" + node.PEM(), node.KeyPEM()}},

		"no intermediate":    {files{root.PEM(), below.PEM(), below.KeyPEM()}, "append those to tls.crt"},
		"another CA":         {files{other.PEM(), node.PEM(), node.KeyPEM()}, "tls.crt is not signed by a CA in ca.crt"},
		"another key":        {files{root.PEM(), node.PEM(), below.KeyPEM()}, "tls.key is not the key of the first certificate"},
		"a passphrase":       {files{root.PEM(), node.PEM(), strings.ReplaceAll(node.KeyPEM(), "PRIVATE", "ENCRYPTED PRIVATE")}, "tls.key has a passphrase"},
		"a bundle cut short": {files{root.PEM() + other.PEM()[:200], node.PEM(), node.KeyPEM()}, "ca.crt: a certificate in it is damaged"},
		"DER":                {files{root.PEM(), string(node.Raw), node.KeyPEM()}, "tls.crt: it holds no certificate in PEM form"},
		"no unit":            {with(certtest.WithoutUnit), "needs OU=leat-node"},
		"expired":            {with(certtest.Until(time.Now().Add(-time.Hour))), "expired at"},
		"not yet valid":      {with(func(h *certtest.Holder) { h.NotBefore = time.Now().Add(time.Hour) }), "check this machine's clock"},
		"for servers only":   {with(func(h *certtest.Holder) { h.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth} }), "both server and client"},
	} {
		t.Run(name, func(t *testing.T) {
			folder, err := credentials.Open(certtest.Mount(t, t.TempDir(), test.ca, test.certificate, test.key))
			if test.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), test.refusal) {
					t.Fatalf("got %v, want %q", err, test.refusal)
				}
				return
			}
			check(t, err)
			if isNode, err := meet(folder); !isNode || err != nil {
				t.Errorf("taken for a node: %t, %v", isNode, err)
			}
		})
	}
}

func TestReloadTakesUpOnlyWhatCanBeUsed(t *testing.T) {
	ca, dir := certtest.NewCA(t), t.TempDir()
	first, second := ca.Node(), ca.Node()
	folder, err := credentials.Open(first.Mount(dir, ca))
	check(t, err)
	for _, step := range []struct {
		certificate, key, serves *certtest.Holder
		changed, fails           bool
	}{
		{certificate: first, key: first, serves: first},
		{certificate: second, key: first, serves: first, fails: true},
		{certificate: second, key: second, serves: second, changed: true},
	} {
		certtest.Mount(t, dir, ca.PEM(), step.certificate.PEM(), step.key.KeyPEM())
		changed, err := folder.Reload()
		if changed != step.changed || (err != nil) != step.fails || !folder.Certificate().Equal(step.serves.Certificate) {
			t.Fatalf("changed %t, %v, serving number %s", changed, err, folder.Certificate().SerialNumber)
		}
	}
}

func TestTheCAMayBeFirstToExpire(t *testing.T) {
	ca := certtest.NewCA(t, certtest.Until(time.Now().Add(time.Hour)))
	folder, err := credentials.Open(ca.Node().Mount(t.TempDir(), ca))
	check(t, err)
	if first := folder.FirstToExpire(); !first.Equal(ca.Certificate) {
		t.Errorf("got %s", first.Subject)
	}
}
