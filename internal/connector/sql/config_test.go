package sql_test

import (
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/connector/connectortest"
	"github.com/leatstream/leat/internal/connector/kinds"
)

const (
	flat = "name: n\ntype: sql-sink\ntopic: t\n"
	meta = "meta: {name: n, type: sql-sink, topic: t}\n"
)

func TestNeedsAreKnownWithoutSecrets(t *testing.T) {
	for text, want := range map[string]connector.Needs{
		flat + "parameters: {database_url: 'postgresql://u:p@db/d?sslmode=require'}":                     {},
		flat + "secrets: {FLUVIO_DATABASE_URL: 'sqlite:a.db'}":                                           {Files: true, Stays: true},
		flat + "secrets: [{name: FLUVIO_DATABASE_URL}]":                                                  {},
		meta + "sql: {url: '${{ secrets.URL }}', backoff-min: 1s, backoff_max: 1m}":                      {},
		meta + "sql: {url: 'sqlite:${{ secrets.FILE }}'}":                                                {Files: true, Stays: true},
		meta + "sql: {url: 'postgres://u:${{ secrets.PASSWORD }}@[::1]:5433/d', ca-file: authority.pem}": {Files: true},
	} {
		if config, err := connector.Parse([]byte(text), kinds.All(), nil); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if config.Needs() != want {
			t.Errorf("%s needs %+v", text, config.Needs())
		}
	}
}

func TestBadSettings(t *testing.T) {
	for settings, want := range map[string]string{
		"timeout: 1s":                                                "is missing",
		"url: 'mysql://u:hunter2@db/d'":                              "must begin with",
		"url: 'host=db password=hunter2'":                            "must begin with",
		"url: 'postgres://u:hunter2/x@db/d'":                         "%2F",
		"url: 'postgres://u:12/hunter2@db/d'":                        "%2F",
		"url: 'postgres://db/d'":                                     "needs a user",
		"url: 'postgres://u:hunter2@/d'":                             "one host",
		"url: 'postgres://u:hunter2@%2Fsockets/d'":                   "is not like",
		"url: 'postgres://u:hunter2@db/d?host=/sockets'":             "can only be",
		"url: 'postgres://u@db/d?passfile=f'":                        "can only be",
		"url: 'postgres://u@db/d?service=s'":                         "can only be",
		"url: 'postgres://u@db/d?sslrootcert=f'":                     "ca-file",
		"url: 'postgres://u@db/d?sslmode=on'":                        "verify-full",
		"url: 'postgres://u@db/d?sslmode=disable', ca-file: ca.pem":  "would not use",
		"url: 'sqlite::memory:'":                                     "name a file",
		"url: 'sqlite:file:a.db'":                                    "name a file",
		"url: 'sqlite:a.db?_pragma=synchronous(0)'":                  "no options",
		"url: 'sqlite:a.db', ca-file: ca.pem":                        "no use",
		"url: 'sqlite:a.db', database_url: 'postgres://u:hunter2@d'": "one setting",
	} {
		_, err := connectortest.Parse(meta + "sql: {" + settings + "}")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}
