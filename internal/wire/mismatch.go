package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/leatstream/leat/internal/config"
)

// ErrTLS matches every Mismatch.
var ErrTLS = errors.New("TLS is set up differently at the two ends")

// A Fault is a way in which two ends disagree about TLS.
type Fault int

// Each is as the end that dials sees it.
const (
	NeedsTLS Fault = iota
	LacksTLS
	UnknownCA
	WrongName
	OutOfDate
	Unfit
	Refused
)

// A Mismatch is a failure to connect that trying again will not mend.
type Mismatch struct {
	Fault   Fault
	message string
}

func (m *Mismatch) Error() string { return m.message }
func (m *Mismatch) Unwrap() error { return ErrTLS }

// Diagnose finds out whether TLS is why an address cannot be reached with some settings,
// which are nil for plain TCP. It returns nil if not. It shakes hands on a connection
// of its own, since gRPC keeps only the text of an error, and a TLS server hangs up on a
// plain client without a word.
func Diagnose(ctx context.Context, address string, dial Dialer, settings *tls.Config) *Mismatch {
	mismatch := func(fault Fault, format string, args ...any) *Mismatch {
		return &Mismatch{fault, "the node at " + address + " " + fmt.Sprintf(format, args...)}
	}
	if settings == nil {
		err := shakeHands(ctx, address, dial, &tls.Config{RootCAs: x509.NewCertPool()})
		if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
			return mismatch(NeedsTLS, "speaks only TLS")
		}
		return nil
	}
	err := shakeHands(ctx, address, dial, settings)
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return mismatch(LacksTLS, "does not speak TLS")
	}
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		return mismatch(Refused, "refuses this end's credentials (%v)", alert.Err)
	}
	failure, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		return nil
	}
	leaf := failure.UnverifiedCertificates[0]
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return mismatch(UnknownCA, "has a certificate from a CA that is not trusted here, %q", leaf.Issuer)
	}
	if wrong, ok := errors.AsType[x509.HostnameError](err); ok {
		return mismatch(WrongName, "has a certificate for %s, and not for %s", cmp.Or(strings.Join(config.HostsOf(leaf), ", "), "no host"), wrong.Host)
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		if time.Now().Before(invalid.Cert.NotBefore) {
			return mismatch(OutOfDate, "has a certificate that is not valid until %s", invalid.Cert.NotBefore.Format(time.RFC3339))
		}
		return mismatch(OutOfDate, "has a certificate that expired at %s", invalid.Cert.NotAfter.Format(time.RFC3339))
	}
	return mismatch(Unfit, "has a certificate that cannot be accepted: %v", failure.Err)
}

func shakeHands(ctx context.Context, address string, dial Dialer, settings *tls.Config) error {
	socket, err := dial(ctx, address)
	if err != nil {
		return err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	host, _, _ := net.SplitHostPort(address)
	settings = settings.Clone()
	settings.NextProtos, settings.ServerName = []string{"h2"}, cmp.Or(settings.ServerName, host, "localhost")
	// In TLS 1.3 a server's verdict on the client comes after the handshake, in place
	// of the settings with which it opens HTTP/2.
	_, err = tls.Client(socket, settings).Read(make([]byte, 1))
	return err
}
