package schemas

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/leatstream/leat/internal/avro"
	"github.com/leatstream/leat/internal/wire"
)

const (
	// outsideTrust spares a registry that may be far away a question from every stream.
	outsideTrust = 5 * time.Minute
	// maxAnswerBytes has room for the escapes in a schema of the greatest size.
	maxAnswerBytes = 4 * avro.MaxSchemaSize
	maxReferences  = 200
)

// notFoundCodes are how a registry says that it has no such subject, version or schema.
// Any other 404 comes from a wrong URL or a proxy.
var notFoundCodes = []int{40401, 40402, 40403}

// Questions are rare, so no connection is kept, and none needs closing.
var web = &http.Client{
	Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// A registry speaks Confluent's REST API.
type registry struct {
	address string // has no secrets
	user    *url.Userinfo
}

type reply struct {
	ID         int32  `json:"id"`
	Schema     string `json:"schema"`
	SchemaType string `json:"schemaType"`
	References []struct {
		Subject string `json:"subject"`
		Version int32  `json:"version"`
	} `json:"references"`
	ErrorCode int `json:"error_code"`
}

func (r *registry) source() *Source {
	s := NewSource(r.fetch)
	s.trust = outsideTrust
	return s
}

func (r *registry) fetch(ctx context.Context, ref Ref) (Text, error) {
	if ref.ByFingerprint {
		return Text{}, fmt.Errorf("the registry at %s cannot be searched by fingerprint", r.address)
	}
	root, err := r.get(ctx, ref, "")
	if err != nil {
		return Text{}, err
	}
	text := Text{ID: cmp.Or(ref.ID, root.ID), Schema: root.Schema}
	seen, bytes := map[Ref]bool{}, 0
	var follow func(reply) error
	follow = func(from reply) error {
		if bytes += len(from.Schema); bytes > avro.MaxSchemaSize {
			return denyf("the registry's schema %d cannot be used: %v", text.ID, avro.ErrSchemaTooLarge)
		}
		for _, reference := range from.References {
			next := Ref{Subject: reference.Subject, Version: max(reference.Version, 0)}
			if seen[next] {
				continue
			}
			if seen[next] = true; len(seen) > maxReferences {
				return denyf("the registry's schema %d cannot be used: it refers to more than %d others", text.ID, maxReferences)
			}
			needed, err := r.get(ctx, next, "?deleted=true")
			if err == nil {
				err = follow(needed)
			}
			if err != nil {
				return err
			}
			text.References = append(text.References, needed.Schema)
		}
		return nil
	}
	err = follow(root)
	return text, err
}

func (r *registry) get(ctx context.Context, ref Ref, query string) (reply, error) {
	if ref.Subject == "" && ref.ID < 1 {
		return reply{}, denyf("the registry at %s has no %v", r.address, ref)
	}
	status, body, err := r.request(ctx, pathOf(ref)+query)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return reply{}, fmt.Errorf("the registry at %s is not trusted: %w", r.address, err)
	} else if err != nil {
		return reply{}, wire.Unavailable.Errorf("the registry at %s does not answer: %v", r.address, err)
	}
	var said reply
	understood := json.Unmarshal(body, &said) == nil
	switch answers := fmt.Sprintf("the registry at %s answers %d %s", r.address, status, http.StatusText(status)); {
	case status == http.StatusNotFound && slices.Contains(notFoundCodes, said.ErrorCode):
		return reply{}, denyf("the registry at %s has no %v", r.address, ref)
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests:
		return reply{}, wire.Unavailable.Errorf("%s", answers)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return reply{}, fmt.Errorf("%s; check the user and password in its URL", answers)
	case len(body) > maxAnswerBytes:
		return reply{}, fmt.Errorf("%s with over %d MiB, which is too much for a schema", answers, maxAnswerBytes>>20)
	case status != http.StatusOK || !understood || said.Schema == "" || cmp.Or(ref.ID, said.ID) < 1:
		return reply{}, fmt.Errorf("%s, and no schema; check its URL", answers)
	case said.SchemaType != "" && said.SchemaType != "AVRO":
		return reply{}, denyf("the %v at %s is %.20q, not Avro", ref, r.address, said.SchemaType)
	}
	return said, nil
}

func pathOf(ref Ref) string {
	switch {
	case ref.Subject == "":
		return fmt.Sprintf("/schemas/ids/%d", ref.ID)
	case ref.Version == 0:
		return fmt.Sprintf("/subjects/%s/versions/latest", url.PathEscape(ref.Subject))
	default:
		return fmt.Sprintf("/subjects/%s/versions/%d", url.PathEscape(ref.Subject), ref.Version)
	}
}

func (r *registry) request(ctx context.Context, path string) (status int, body []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.address+path, nil)
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Accept", "application/vnd.schemaregistry.v1+json, application/json")
	if r.user != nil {
		password, _ := r.user.Password()
		req.SetBasicAuth(r.user.Username(), password)
	}
	resp, err := web.Do(req)
	if err != nil {
		return 0, nil, errors.Unwrap(err) // a *url.Error, which repeats the address
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes+1))
	return resp.StatusCode, body, err
}
