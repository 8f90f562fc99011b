package credentials

import (
	"crypto/tls"
	"crypto/x509"
)

// ForHTTP serves the HTTP port. It asks for no certificate, since a browser would
// pass the question on to its user.
func (f *Folder) ForHTTP() *tls.Config {
	return &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &f.current.Load().certificate, nil },
	}
}

// ForGRPC serves the gRPC port, where a caller may show that it IsNode.
func (f *Folder) ForGRPC() *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config := f.ForHTTP()
		config.ClientAuth, config.ClientCAs = tls.VerifyClientCertIfGiven, f.current.Load().authorities
		config.SessionTicketsDisabled = true // so that every connection meets today's CAs
		return config, nil
	}}
}

// IsNode reports whether the caller on a connection served by ForGRPC is a node.
func IsNode(state tls.ConnectionState) bool {
	return len(state.VerifiedChains) > 0 && ofNode(state.VerifiedChains[0][0])
}

// ToNodes dials other nodes as an ordinary client, which shows no certificate.
func (f *Folder) ToNodes() *tls.Config {
	return &tls.Config{
		// VerifyConnection takes the place of the stock check, whose CAs cannot change.
		// It leaves out the host name: nodes trust each other alike, at any address.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if _, err := f.current.Load().verifyNode(state.PeerCertificates, x509.ExtKeyUsageServerAuth); err != nil {
				return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
			}
			return nil
		},
	}
}

// AsNode dials other nodes as one of them.
func (f *Folder) AsNode() *tls.Config {
	config := f.ToNodes()
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &f.current.Load().certificate, nil
	}
	return config
}
