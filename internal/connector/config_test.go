package connector_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/connector/connectortest"
	"github.com/leatstream/leat/leattest"
)

// webby has the shared shapes.
type webby struct {
	sourceFunc
	endpoint url.URL
	headers  http.Header
	interval time.Duration
	body     string
}

func (w *webby) Shape() config.Shape {
	return config.Keys{
		"endpoint": connector.URL(&w.endpoint, "http"), "headers": connector.Headers(w.headers),
		"interval": connector.Duration(&w.interval), "body": config.Text(&w.body),
	}
}

const awkward = "p@ss/w:rd#1 \"x\"\nname: y"

func webbyOptions(read sourceFunc) connectortest.Options {
	return connectortest.Options{
		Secrets: map[string]string{"PW": awkward, "HOST": "a.test:81", "URL": "http://u:whole-pw@b.test/x", "TOKEN": "tok-123456"},
		Kinds: connector.Kinds{
			"webby-source":         func(connector.Origin) connector.Settings { return &webby{sourceFunc: read, headers: http.Header{}} },
			connector.CustomSource: func(connector.Origin) connector.Settings { return sourceFunc(nil) },
			connector.CustomSink:   func(connector.Origin) connector.Settings { return sinkFunc(nil) },
		},
	}
}

const (
	flat = "name: c\ntype: webby\ntopic: t\n"
	meta = "meta:\n  name: c\n  type: webby-source\n  topic: t\n"
)

func parseWebby(t *testing.T, text string) (*connector.Config, *webby) {
	t.Helper()
	c, err := webbyOptions(nil).Parse(text)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return c, c.Settings.(*webby)
}

func TestBothLayoutsSayTheSame(t *testing.T) {
	for _, text := range []string{`
parameters: {interval: 300, headers: "Accept:text/xml", array_map: split}
producer: {linger: 1ms, batch-size: '44.0 MB', compression: gzip}
consumer: {partition: 10}
apiVersion: v1
on_error: skip
node: 2
create_topic: false
direction: source
` + flat, "\ufeff" + strings.ReplaceAll(`
webby: {interval: {secs: 299, nanos: 1000000000}, headers: [Accept: text/xml]}
transforms: [uses: split]
apiVersion: 0.2.0
meta:
  topic: {meta: {name: t}}
  create-topic: false
  on-error: skip
  node: 2
  producer: {batch_size: 1 MB, linger: {secs: 0, nanos: 0}}
  consumer: {partition: [0, 1], max_bytes: 1 MB, id: x, offset: {strategy: auto, start: {from-end: 3}, flush-period: {secs: 2, nanos: 0}}}
  type: Webby-Source
  name: c
`, "\n", "\r\n")} {
		c, w := parseWebby(t, text)
		got := fmt.Sprint(c.Name, c.Topic, c.Sink, c.CreateTopic, c.Node, c.OnError.Skip, c.Steps[0].Module, w.interval, w.headers)
		if want := "ctfalse false 2 truesplit5m0s map[Accept:[text/xml]]"; got != want {
			t.Errorf("got %s, want %s, from %s", got, want, text)
		}
	}
}

func TestAMistakeNamesItsLineAndKey(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "the config is empty",
		"name: c\ntype: webby":                 `key "topic" is missing`,
		flat + "topik: u":                      `line 4: unknown key "topik"; did you mean "topic"?`,
		flat + "parameters:\n  intervall: 3":   `line 5: unknown key "parameters.intervall"; did you mean "interval"?`,
		flat + "parameters:\n  interval: soon": `line 5: parameters.interval: "soon" is not a duration`,
		flat + "parameters:\n  interval: 0":    `line 5: parameters.interval: it must be above zero`,
		flat + "direction: sink":               `did you mean "webby-source"?`,
		flat + "protocol: jsonl":               `key "protocol" is for your own connectors`,
		flat + "webby: {body: x}":              `line 4: key "webby" belongs to the layout with "meta"`,
		flat + "on-error: dead-letter:t":       "cannot take its own dead letters",
		meta + "node: 1":                       `line 5: key "node" belongs under "meta"`,
		meta + "  secrets: [{name: GONE}]":     `line 5: meta.secrets.name: secret "GONE" is not set`,

		meta + "  consumer: {offset: {strategy: none}}":            "line 5: meta.consumer.offset.strategy: none is not supported",
		meta + "webby:\n  body: ${{ secret.PW }}":                  "line 6: webby.body: a secret is written",
		"meta: {name: c, topic: t, type: weby-source}\nwebby: {}":  `did you mean type "webby-source"?`,
		flat + "parameters: {endpoint: 'http://u:hush/hush@host'}": "line 4: parameters.endpoint: it is not a valid URL",
		flat + "parameters: {headers: Bearer hush}":                `a header is written "Name: value"`,
		flat + "secrets: {A: *hush}":                               "put the text in quotes",
		flat + "secrets:\n  A: !hush":                              "line 5: secrets.A: YAML gives a meaning",

		flat + "secrets: {A: hush}\nparameters: {interval: ${{ secrets.A }}}": `"***" is not a duration`,
	} {
		_, err := webbyOptions(nil).Parse(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want %s, from\n%s", err, want, text)
		}
	}
}

func TestASecretStaysData(t *testing.T) {
	text := meta + `webby: # ${{ secrets.UNUSED }}
  endpoint: http://me:${{ secrets.PW }}@${{secrets.HOST}}/${{ secrets.PW }}?q=${{ secrets.PW }}
  body: <${{ secrets.PW }}>
  headers: ["Authorization: Bearer ${{ secrets.TOKEN }}"]`
	c, w := parseWebby(t, text)
	password, _ := w.endpoint.User.Password()
	expect(t, []string{password, w.endpoint.Host, w.endpoint.Path, w.endpoint.Query().Get("q"), w.body, w.headers.Get("Authorization"), c.Name},
		[]string{awkward, "a.test:81", "/" + awkward, awkward, "<" + awkward + ">", "Bearer tok-123456", "c"})

	if shown := c.TaskSpec().Description; !strings.Contains(shown, "Bearer ${{ secrets.TOKEN }}") {
		t.Errorf("the reference is not shown in\n%s", shown)
	}

	text = meta + "webby: {endpoint: {secret: {name: URL}}, interval: '${{ secrets.LATER }}'}"
	c, err := connector.Parse([]byte(text), webbyOptions(nil).Kinds, nil)
	if err != nil || !slices.Equal(c.SecretNames, []string{"URL", "LATER"}) || string(c.TaskSpec().Config) != text {
		t.Errorf("without the values, got %v and %+v", err, c)
	}
	if _, w = parseWebby(t, meta+"webby: {endpoint: {secret: {name: URL}}}"); w.endpoint.Host != "b.test" {
		t.Errorf("got the endpoint %v", w.endpoint)
	}
}

func TestNoSecretIsShown(t *testing.T) {
	t.Parallel()
	const text = flat + `secrets: {INLINE: &inline 'it''s-inline'} # was older-one
parameters:
  endpoint: http://me:url%20password@host/hooks/in-path-0123456789abcdef?key=in-query
  headers: {X-Key: "Bearer in-h\x65ader", Accept: text/xml, Other: *inline}
  body: ${{ secrets.PW }}`
	basic := base64.StdEncoding.EncodeToString([]byte("me:url password"))
	secrets := []string{"it's-inline", "url password", "url%20password", "in-query", "in-header", basic, awkward, url.QueryEscape(awkward), "in-path-0123456789abcdef", "learnt-later"}
	options := webbyOptions(func(_ context.Context, env *connector.Env, _ connector.Outlet) error {
		env.Hide("learnt-later")
		err := fmt.Errorf("text/xml %s %q", secrets, secrets)
		env.Log.With("with", secrets).Warn(err.Error(), "error", err, "bytes", []byte(basic))
		return connector.Lasting(err)
	})
	run := options.Start(t, leattest.Start(t).Client(), text)
	c, _ := parseWebby(t, text)
	for _, shown := range []string{run.Wait().Error(), run.Log(), run.Status().LastError, c.TaskSpec().Description} {
		for _, part := range []string{"s-inline", "password", "in-query", "in-h", "in-path", basic[:10], "w:rd", "w%3Ard", "learnt", "older-one"} {
			if strings.Contains(shown, part) || !strings.Contains(shown, "text/xml") {
				t.Fatalf("%q is shown, or the rest is not, in\n%s", part, shown)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(flat + "secrets: {A: b}\nparameters: {endpoint: 'http://u:${{ secrets.A }}@h', map: m}")
	f.Add(meta + "  secrets: &s [{name: PW}]\nwebby: {<<: {body: {secret: {name: PW}}}, headers: *s}\ntransforms: [{uses: a, with: {b: [c]}}]")
	f.Fuzz(func(t *testing.T, text string) {
		options := webbyOptions(nil)
		if _, err := options.Parse(text); err != nil && strings.Contains(err.Error(), "w:rd") && !strings.Contains(text, "w:rd") {
			t.Errorf("a secret is in %v", err)
		}
		if c, err := connector.Parse([]byte(text), options.Kinds, nil); err == nil && c.TaskSpec().Name == "" {
			t.Error("the connector has no name")
		}
	})
}
