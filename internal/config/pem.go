package config

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const byteOrderMark = "\ufeff"

// CleanPEM mends what editors and cat do to PEM files, which would hide a block: a
// byte order mark before it, or no line break after the one before.
func CleanPEM(text []byte) []byte {
	return bytes.ReplaceAll(text, []byte("-----BEGIN "), []byte("\n-----BEGIN "))
}

// ParseCertificates reads one or more certificates in PEM, and passes over none that is damaged.
func ParseCertificates(text []byte) (certificates []*x509.Certificate, err error) {
	for block, rest := pem.Decode(CleanPEM(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("its certificate number %d is damaged: %w", len(certificates)+1, err)
		}
		certificates = append(certificates, certificate)
	}
	switch {
	case len(certificates) < bytes.Count(text, []byte("-----BEGIN CERTIFICATE-----")):
		return nil, errors.New("a certificate in it is damaged or cut short")
	case len(certificates) == 0:
		return nil, errors.New("it holds no certificate in PEM form")
	}
	return certificates, nil
}

// ParseAuthorities is ParseCertificates for those that are to be trusted.
func ParseAuthorities(text []byte) (*x509.CertPool, error) {
	authorities, err := ParseCertificates(text)
	return NewCertPool(authorities), err
}

// EncodeCertificates undoes ParseCertificates.
func EncodeCertificates(certificates []*x509.Certificate) string {
	var text strings.Builder
	for _, certificate := range certificates {
		text.Write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}))
	}
	return text.String()
}

// NewCertPool returns a pool of the certificates.
func NewCertPool(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

// HostsOf returns the names and addresses that a certificate is for.
func HostsOf(certificate *x509.Certificate) []string {
	hosts := slices.Clone(certificate.DNSNames)
	for _, ip := range certificate.IPAddresses {
		hosts = append(hosts, ip.String())
	}
	return hosts
}
