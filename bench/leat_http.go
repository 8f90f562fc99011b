package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/leatstream/leat/internal/load"
)

// An httpTopic is a node as net/http reaches it: by HTTP/1.1, or HTTP/2 with TLS.
type httpTopic struct {
	*leatNode
	format string
	encode encoding
	accept string
}

func overHTTP(format string, encode encoding) func(*leatNode) (broker, error) {
	return func(node *leatNode) (broker, error) {
		return httpTopic{leatNode: node, format: format, encode: encode}, nil
	}
}

// appendJSONRecord quotes a load's value, in which only a backslash needs an escape.
func appendJSONRecord(to, value []byte) []byte {
	if bytes.IndexByte(value, '\\') >= 0 {
		value = bytes.ReplaceAll(value, []byte(`\`), []byte(`\\`))
	}
	return append(append(append(to, `{"value":"`...), value...), "\"}\n"...)
}

func (t httpTopic) newClient() *http.Client {
	return &http.Client{Transport: &http.Transport{TLSClientConfig: t.access.tls.Clone(), ForceAttemptHTTP2: true}}
}

// request returns the body of a successful response.
func (t httpTopic) request(ctx context.Context, c *http.Client, method, query string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+t.http+"/topics/"+t.Name+"/records"+query, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-ndjson")
	request.Header.Set("Accept", cmp.Or(t.accept, "*/*"))
	if t.access.tls != nil {
		request.URL.Scheme = "https"
		request.Header.Set("Authorization", "Bearer "+t.access.token)
	}
	response, err := c.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		problem, _ := io.ReadAll(response.Body) // the status may have to do
		return nil, fmt.Errorf("%s: %s", response.Status, problem)
	}
	return response.Body, nil
}

func (t httpTopic) Producer(context.Context) (load.Producer, error) {
	return &batcher{requester: &poster{topic: t, client: t.newClient()}}, nil
}

func (t httpTopic) Consume(ctx context.Context, each func(value []byte) error) error {
	return t.call(ctx, http.MethodGet, "", nil, &lineWriter{each: valuesOfJSONLines(each)})
}

// call makes one request on a new connection, and copies its answer.
func (t httpTopic) call(ctx context.Context, method, query string, body io.Reader, to io.Writer) error {
	c := t.newClient()
	defer c.CloseIdleConnections()
	answer, err := t.request(ctx, c, method, query, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	_, err = io.CopyBuffer(to, answer, make([]byte, 256<<10))
	return err
}

// valuesOfJSONLines takes each line's value, and parses no more of its JSON.
func valuesOfJSONLines(each func(value []byte) error) func(line []byte) error {
	var unquoted []byte
	return func(line []byte) (err error) {
		_, quoted, _ := bytes.Cut(line, []byte(`"value":`))
		quoted, whole := bytes.CutSuffix(quoted, []byte(`,"headers":[]}`))
		if !whole {
			return fmt.Errorf("%.200q is not a record", line)
		}
		if bytes.IndexByte(quoted, '\\') < 0 {
			return each(bytes.Trim(quoted, `"`))
		}
		if unquoted, err = jsontext.AppendUnquote(unquoted[:0], quoted); err != nil {
			return err
		}
		return each(unquoted)
	}
}

type poster struct {
	topic  httpTopic
	client *http.Client
	body   []byte
}

func (p *poster) add(value []byte) { p.body = p.topic.encode(p.body, value) }

func (p *poster) send(ctx context.Context) error {
	answer, err := p.topic.request(ctx, p.client, http.MethodPost, "?format="+p.topic.format, bytes.NewReader(p.body))
	if err != nil {
		return err
	}
	defer answer.Close()
	p.body = p.body[:0]
	_, err = io.Copy(io.Discard, answer)
	return err
}

func (p *poster) await() error { return nil }

func (p *poster) Close() { p.client.CloseIdleConnections() }
