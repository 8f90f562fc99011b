package mqtt

import (
	"cmp"
	"errors"
	"net"
	"net/url"

	"github.com/leatstream/leat/internal/connector"
)

// urlSecret stands in for the URL in a flat config.
const urlSecret = "MQTT_URL"

// A broker is where to connect, and as whom.
type broker struct {
	address        string
	secure         bool
	user, password string
	clientID       string
}

// parseBroker's errors never quote the URL, which may hold a password.
func parseBroker(text string) (b broker, err error) {
	parsed, err := connector.ParseURL(text, "mqtt", "mqtts", "tcp", "ssl")
	if err != nil {
		return b, err
	}
	query, err := url.ParseQuery(parsed.RawQuery)
	b.clientID = query.Get("client_id")
	if query.Del("client_id"); err != nil || len(query) > 0 || len(parsed.Path) > 1 || parsed.Fragment != "" {
		return b, errors.New("only ?client_id= may follow the URL's host and port; write a password's / ? and # as %2F %3F and %23")
	}
	port := "1883"
	if b.secure = parsed.Scheme == "mqtts" || parsed.Scheme == "ssl"; b.secure {
		port = "8883"
	}
	b.address = net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), port))
	b.user = parsed.User.Username()
	b.password, _ = parsed.User.Password()
	return b, nil
}

// broker joins the URL with the settings beside it. The URL's parts win.
func (s *settings) broker() (broker, error) {
	b, err := parseBroker(cmp.Or(s.url, s.origin.Secrets[urlSecret]))
	b.user, b.password, b.clientID = cmp.Or(b.user, s.user), cmp.Or(b.password, s.password), cmp.Or(b.clientID, s.clientID)
	return b, cmp.Or(err, s.tls.check(b.secure))
}
