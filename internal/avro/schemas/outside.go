package schemas

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// Outside is the outside registries that chains may use. A nil or zero one has none.
type Outside struct {
	anywhere bool
	listed   map[string]*Source // by address
}

// Anywhere is for a command, which has its user's own rights.
func Anywhere() *Outside { return &Outside{anywhere: true} }

// Allow adds the registry at a URL, which may have a user and a password. It is for before o is in use.
func (o *Outside) Allow(text string) error {
	r, err := parseRegistry(text)
	switch {
	case err != nil:
		return err
	case o.listed[r.address] != nil:
		return fmt.Errorf("%s is listed twice", r.address)
	case o.listed == nil:
		o.listed = map[string]*Source{}
	}
	o.listed[r.address] = r.source()
	return nil
}

// Source returns the registry at a URL. One with no user gets the listed one's.
func (o *Outside) Source(text string) (*Source, error) {
	r, err := parseRegistry(text)
	if err != nil {
		return nil, err
	}
	o = cmp.Or(o, new(Outside))
	switch listed := o.listed[r.address]; {
	case listed == nil && !o.anywhere:
		return nil, fmt.Errorf("this node may not use the registry at %.200s; start every node with --schema-registry and that URL", r.address)
	case listed == nil || r.user != nil:
		return r.source(), nil // what one user may see is not kept for others
	default:
		return listed, nil
	}
}

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// parseRegistry never quotes text, which may hold a password.
func parseRegistry(text string) (*registry, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || defaultPorts[u.Scheme] == "" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.Path, "@") {
		return nil, errors.New("a registry's URL is http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH], with punctuation in the password percent-encoded")
	}
	host := strings.TrimSuffix(strings.ToLower(u.Host), defaultPorts[u.Scheme])
	return &registry{address: u.Scheme + "://" + host + strings.TrimRight(u.EscapedPath(), "/"), user: u.User}, nil
}
