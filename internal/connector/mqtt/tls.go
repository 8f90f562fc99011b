package mqtt

import (
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
)

type tlsSettings struct{ ca, cert, key pem }

// A pem is given as text, usually from a secret, or as a file.
type pem struct{ text, path string }

func (t *tlsSettings) addTo(keys config.Keys) config.Keys {
	for name, p := range map[string]*pem{"ca": &t.ca, "cert": &t.cert, "key": &t.key} {
		keys[name], keys[name+"-file"] = p.from(&p.text), p.from(&p.path)
	}
	return keys
}

func (t *tlsSettings) check(secure bool) error {
	switch {
	case t.cert.given() != t.key.given():
		return errors.New("a client certificate needs both cert (or cert_file) and key (or key_file)")
	case !secure && *t != tlsSettings{}:
		return errors.New("a CA or a certificate is set, but the URL does not ask for TLS; begin it with mqtts://")
	}
	return nil
}

func (p *pem) from(field *string) config.Value {
	return func(text string) error {
		if p.given() {
			return errors.New("give the text or the file, and not both")
		} else if text == "" {
			return errors.New("it is empty")
		}
		*field = text
		return nil
	}
}

func (p *pem) given() bool { return *p != pem{} }

func (t *tlsSettings) usesFiles() bool { return t.ca.path+t.cert.path+t.key.path != "" }

// config is nil for a broker without TLS. Files are read for each connection, so they can be renewed.
func (t *tlsSettings) config(env *connector.Env, broker broker) (*tls.Config, error) {
	if !broker.secure {
		return nil, nil
	}
	tlsConfig := &tls.Config{}
	if t.ca.given() {
		text, err := t.ca.read(env.Files)
		if err != nil {
			return nil, err
		}
		if tlsConfig.RootCAs, err = config.ParseAuthorities(text); err != nil {
			return nil, fmt.Errorf("cannot use the CA: %w", err)
		}
	}
	if t.cert.given() {
		cert, certErr := t.cert.read(env.Files)
		key, keyErr := t.key.read(env.Files)
		if err := errors.Join(certErr, keyErr); err != nil {
			return nil, err
		}
		pair, err := tls.X509KeyPair(config.CleanPEM(cert), config.CleanPEM(key))
		if err != nil {
			return nil, fmt.Errorf("cannot use the client certificate and its key: %w", err)
		}
		tlsConfig.Certificates = []tls.Certificate{pair}
	}
	return tlsConfig, nil
}

func (p *pem) read(files connector.Files) ([]byte, error) {
	if p.path == "" {
		return []byte(p.text), nil
	}
	return files.ReadPEM(p.path)
}
