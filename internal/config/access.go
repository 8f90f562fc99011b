package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strings"
)

// Access is how a client reaches its cluster.
type Access struct {
	Profile
	// CAFile takes the place of the profile's CA.
	CAFile string
}

// FindAccess returns the way to the addresses, if there are any; else to the named
// profile's cluster, LEAT_CLUSTER, the current profile's or DefaultAddress.
// LEAT_TOKEN and LEAT_CA_CERT beat a profile, which lends nothing to other addresses.
func FindAccess(addresses []string, name string) (access Access, err error) {
	switch list := os.Getenv("LEAT_CLUSTER"); {
	case len(addresses) > 0:
		access.Addresses = addresses
	case list == "":
		access.Profile, err = loadProfile(name)
	case name != "": // the variables are for another cluster
		access.Profile, err = loadProfile(name)
		return access, err
	default:
		if access.Addresses, err = ParseAddresses(list); err != nil {
			err = fmt.Errorf("LEAT_CLUSTER: %w", err)
		}
	}
	access.Token, access.CAFile = cmp.Or(os.Getenv("LEAT_TOKEN"), access.Token), os.Getenv("LEAT_CA_CERT")
	return access, err
}

// loadProfile returns the current profile for an empty name.
func loadProfile(name string) (Profile, error) {
	profiles, err := LoadProfiles()
	switch name = cmp.Or(name, profiles.Current); {
	case name == "" && (err == nil || errors.Is(err, errNoHome)):
		return Profile{Addresses: []string{DefaultAddress}}, nil
	case err != nil:
		return Profile{}, err
	}
	return profiles.Find(name)
}

// Settle returns a profile that needs no other file.
func (a Access) Settle() (Profile, error) {
	if a.CAFile == "" {
		return a.Profile, nil
	}
	text, err := os.ReadFile(a.CAFile)
	if err != nil {
		return Profile{}, fmt.Errorf("cannot read the CA certificate: %w", err)
	}
	authorities, err := ParseCertificates(text)
	if err != nil {
		return Profile{}, fmt.Errorf("%s is not a CA certificate: %w", a.CAFile, err)
	}
	a.CA = EncodeCertificates(authorities)
	return a.Profile, nil
}

// TLSConfig is nil if nothing asks for TLS.
func (a Access) TLSConfig() (*tls.Config, error) {
	profile, err := a.Settle()
	if err != nil || !profile.Secured() {
		return nil, err
	}
	config := &tls.Config{ServerName: profile.Domain}
	if profile.CA != "" {
		if config.RootCAs, err = ParseAuthorities([]byte(profile.CA)); err != nil {
			return nil, fmt.Errorf("the profile's ca cannot be used: %w", err)
		}
	}
	return config, nil
}

// ParseToken drops the space around a token. Its error does not quote the text.
func ParseToken(text string) (string, error) {
	token := strings.TrimSpace(strings.TrimPrefix(text, byteOrderMark))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("a token is one word of ASCII, as `leat token create` prints it")
	}
	return token, nil
}
