package downlink

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/leatstream/leat/internal/agent/warp"
	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/wire"
)

// dialTime is how long one node has to open a socket, while others might.
const dialTime = 3 * time.Second

// A dialer opens sockets to one node after another.
type dialer struct {
	addresses []string
	tls       *tls.Config
	token     string
	timeout   time.Duration

	urls    []*url.URL
	options websocket.DialOptions
	next    int
}

func (d *dialer) prepare() error {
	switch {
	case len(d.addresses) == 0:
		return wire.Invalid.Errorf("there is no node to connect to; name one with downlink.Addresses")
	case d.timeout <= 0:
		return wire.Invalid.Errorf("the timeout must be above zero, not %s", d.timeout)
	}
	for _, address := range d.addresses {
		u, err := parseAddress(address, d.tls != nil || d.token != "")
		if err != nil {
			return err
		}
		d.urls = append(d.urls, u)
	}
	d.options = websocket.DialOptions{
		Subprotocols: []string{warp.Subprotocol},
		HTTPClient: &http.Client{
			Transport:     &http.Transport{TLSClientConfig: d.tls.Clone(), DisableKeepAlives: true},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	if d.token != "" {
		token, err := config.ParseToken(d.token)
		if err != nil {
			return wire.Invalid.Errorf("%v", err)
		}
		d.options.HTTPHeader = http.Header{"Authorization": {"Bearer " + token}}
	}
	return nil
}

var schemes = map[string]string{"ws": "ws", "warp": "ws", "http": "ws", "wss": "wss", "warps": "wss", "https": "wss"}

// parseAddress quotes nothing in its errors, as a URL may hold a token.
func parseAddress(address string, secure bool) (*url.URL, error) {
	if !strings.Contains(address, "://") {
		scheme := "ws://"
		if secure {
			scheme = "wss://"
		}
		address = scheme + address
	}
	u, err := url.Parse(address)
	if err != nil || schemes[u.Scheme] == "" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return nil, wire.Invalid.Errorf("an address is HOST:PORT or a URL such as ws://localhost:9001, without a user or a query")
	}
	if u.Scheme = schemes[u.Scheme]; secure && u.Scheme != "wss" {
		return nil, wire.Invalid.Errorf("the address of %s is not for TLS, which a token or a CA needs; begin it with wss://", u.Host)
	}
	return u, nil
}

// dial tries each node once, beginning after the last one that it used.
func (d *dialer) dial(ctx context.Context) (socket *websocket.Conn, err error) {
	for range d.urls {
		u := d.urls[d.next]
		d.next = (d.next + 1) % len(d.urls)
		if socket, err = d.dialNode(ctx, u); ctx.Err() != nil && err != nil {
			return nil, context.Cause(ctx)
		} else if !errors.Is(err, ErrUnavailable) {
			break
		}
	}
	return socket, err
}

func (d *dialer) dialNode(ctx context.Context, u *url.URL) (*websocket.Conn, error) {
	patience := d.timeout
	if len(d.urls) > 1 {
		patience = min(patience, dialTime)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	socket, response, err := websocket.Dial(ctx, u.String(), &d.options) //nolint:bodyclose // the library closes it
	if err == nil {
		socket.SetReadLimit(wire.MaxMessageSize)
		return socket, nil
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if response == nil {
		return nil, wire.Unavailable.Errorf("cannot reach the agents at %s: %v", u.Host, err)
	}
	reason := wire.Unavailable
	if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
		reason = wire.Denied
	}
	answer, _ := io.ReadAll(response.Body) // its start, which is in memory
	return nil, reason.Errorf("%s refused the socket with %s: %s", u.Host, response.Status, strings.TrimSpace(string(answer)))
}
