package http

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/leatstream/leat/internal/connector"
)

const (
	maxHeaderBytes = 256 << 10
	readBytes      = 64 << 10
)

// A caller makes a target's requests, over a connection that it keeps.
type caller struct {
	*http.Client
	method, url, host string
	header            http.Header
}

func (t *target) open(env *connector.Env, rule redirects) (*caller, error) {
	transport := &http.Transport{
		DialContext:            (&net.Dialer{Timeout: t.connectTimeout}).DialContext,
		TLSHandshakeTimeout:    t.connectTimeout,
		ForceAttemptHTTP2:      true,
		IdleConnTimeout:        90 * time.Second,
		MaxIdleConns:           maxRedirects,
		MaxResponseHeaderBytes: maxHeaderBytes,
		ReadBufferSize:         readBytes,
	}
	if env.Files.Anywhere { // the environment is the user's own, and not a node's
		transport.Proxy = http.ProxyFromEnvironment
	}
	if t.caFile != "" {
		authorities, err := env.Files.ReadCA(t.caFile)
		if err != nil {
			return nil, connector.Lasting(err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: authorities}
	}

	header := http.Header{"User-Agent": {t.userAgent}}
	endpoint := t.endpoint
	if user := endpoint.User; user != nil {
		password, _ := user.Password()
		(&http.Request{Header: header}).SetBasicAuth(user.Username(), password)
		endpoint.User = nil
	}
	maps.Copy(header, t.header)
	if header.Get("Accept-Encoding") != "identity" {
		header.Del("Accept-Encoding") // the transport undoes gzip only if it has asked for it
	}
	rule.private = header
	client := &http.Client{Transport: transport, CheckRedirect: rule.check}
	return &caller{client, t.method, endpoint.String(), header.Get("Host"), header}, nil
}

// call returns a response of any status. The config's headers beat the extra ones. The body
// must never change, since the transport may read it even after the answer.
func (c *caller) call(ctx context.Context, body []byte, extra http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, c.method, c.url, bytes.NewReader(body))
	if err != nil {
		return nil, withoutURL(err)
	}
	request.Host = cmp.Or(c.host, request.Host)
	maps.Copy(request.Header, extra)
	maps.Copy(request.Header, c.header)
	if len(body) > 0 && request.Header.Get("Content-Type") == "" {
		request.Header.Set("Content-Type", typeOf(body))
	}
	response, err := c.Do(request)
	return response, withoutURL(err)
}

func typeOf(body []byte) string {
	switch {
	case !utf8.Valid(body):
		return "application/octet-stream"
	case json.Valid(body):
		return "application/json"
	}
	return "text/plain; charset=utf-8"
}

// withoutURL takes out of an error the URLs that net/http puts in.
func withoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	switch {
	case err == nil:
		return nil
	case strings.HasPrefix(err.Error(), "failed to parse Location header"): // it has no type
		return errors.New("it redirects to something that is not a URL")
	case errors.Is(err, io.EOF):
		return errors.New("it closed the connection without an answer")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Errorf("%w; if its CA is your own, name that with ca_file", err)
	}
	return err
}
