package credentials

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
)

// A Host is a host name or IP address that has been checked, in its usual spelling.
type Host struct{ name string }

const maxHostLength = 253

var (
	hostName = regexp.MustCompile(`^(\w([\w-]{0,61}\w)?\.)*\w([\w-]{0,61}\w)?$`)
	// A name that ends in a number is a mistyped address.
	numericEnd = regexp.MustCompile(`(^|\.)\d+$`)
)

// ParseHost reads a host name, or an IP address with or without brackets.
func ParseHost(text string) (Host, error) {
	bare := text
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		bare = text[1 : len(text)-1]
	}
	if ip, err := netip.ParseAddr(bare); err == nil {
		if ip.Zone() != "" || ip.Unmap().IsUnspecified() || ip.IsMulticast() {
			return Host{}, fmt.Errorf("%q is not an address at which other machines can reach a node", text)
		}
		return Host{ip.Unmap().String()}, nil
	}
	name := strings.TrimSuffix(text, ".")
	if len(name) > maxHostLength || !hostName.MatchString(name) || numericEnd.MatchString(name) {
		return Host{}, fmt.Errorf("%q is not a host name or an IP address", text)
	}
	return Host{strings.ToLower(name)}, nil
}

// ParseCovered reads what else a certificate is to cover: a host, or *.DOMAIN.
func ParseCovered(text string) (Host, error) {
	domain, wild := strings.CutPrefix(text, "*.")
	host, err := ParseHost(domain)
	if err != nil || !wild {
		return host, err
	}
	if _, err := netip.ParseAddr(host.name); err == nil {
		return Host{}, fmt.Errorf("%q has a wildcard, which only a name can have", text)
	}
	return Host{"*." + host.name}, nil
}

func (h Host) String() string { return h.name }

// Folder names the host's credentials. It has no colon, which scp would misread.
func (h Host) Folder() string { return strings.ReplaceAll(h.name, ":", "_") }
