package config

import (
	"fmt"
	"net/url"
	"strings"
	"unicode"
)

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// ParseOrigin returns a web page's origin as browsers spell it.
func ParseOrigin(text string) (string, error) {
	u, err := url.Parse(strings.ToLower(strings.TrimSuffix(text, "/")))
	if err != nil || u.Hostname() == "" || u.String() != u.Scheme+"://"+u.Host || defaultPorts[u.Scheme] == "" ||
		strings.ContainsFunc(u.Host, func(c rune) bool { return c == '*' || c > unicode.MaxASCII }) {
		return "", fmt.Errorf("%q is not an origin: write http:// or https://, one host in ASCII and any port, such as http://localhost:8080", text)
	}
	return u.Scheme + "://" + strings.TrimSuffix(strings.TrimSuffix(u.Host, ":"), ":"+defaultPorts[u.Scheme]), nil
}
