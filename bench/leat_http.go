package main

import (
	"bufio"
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
	encode func(to, value []byte) []byte
}

func overHTTP(format string, encode func(to, value []byte) []byte) func(*leatNode) (broker, error) {
	return func(node *leatNode) (broker, error) { return httpTopic{node, format, encode}, nil }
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
func (t httpTopic) request(ctx context.Context, c *http.Client, method, query string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+t.http+"/topics/"+t.Name+"/records"+query, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-ndjson")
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

// Consume takes each line's value, and parses no more of its JSON.
func (t httpTopic) Consume(ctx context.Context, each func(value []byte) error) error {
	c := t.newClient()
	defer c.CloseIdleConnections()
	body, err := t.request(ctx, c, http.MethodGet, "", nil)
	if err != nil {
		return err
	}
	defer body.Close()
	lines := bufio.NewScanner(body)
	lines.Buffer(make([]byte, 256<<10), 0)
	var unquoted []byte
	for lines.Scan() {
		_, quoted, _ := bytes.Cut(lines.Bytes(), []byte(`"value":`))
		quoted, whole := bytes.CutSuffix(quoted, []byte(`,"headers":[]}`))
		if !whole {
			return fmt.Errorf("%.200q is not a record", lines.Bytes())
		}
		value := bytes.Trim(quoted, `"`)
		if bytes.IndexByte(value, '\\') >= 0 {
			unquoted, err = jsontext.AppendUnquote(unquoted[:0], quoted)
			value = unquoted
		}
		if err := cmp.Or(err, each(value)); err != nil {
			return err
		}
	}
	return lines.Err()
}

type poster struct {
	topic  httpTopic
	client *http.Client
	body   []byte
}

func (p *poster) add(value []byte) { p.body = p.topic.encode(p.body, value) }

func (p *poster) send(ctx context.Context) error {
	answer, err := p.topic.request(ctx, p.client, http.MethodPost, "?format="+p.topic.format, p.body)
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
