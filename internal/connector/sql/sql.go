// Package sql is the sink that writes json-sql's operations to PostgreSQL or SQLite.
package sql

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
)

// urlSecret is where a flat config may have its URL.
const urlSecret = "FLUVIO_DATABASE_URL"

// A Sink has either a postgres URL or a sqlite path.
type Sink struct {
	secrets map[string]string

	postgres               postgresURL
	sqlite                 string
	caFile, onMissing      string
	timeout                time.Duration
	backoffMin, backoffMax time.Duration

	// wait is the latest pause, or zero if all has been well since.
	wait time.Duration
	// holding says that records have failed, so that a connection is no sign of health.
	holding bool
}

// NewSink returns a sink with its default settings.
func NewSink(origin connector.Origin) connector.Settings {
	return &Sink{secrets: origin.Secrets, timeout: time.Minute, backoffMin: time.Second, backoffMax: time.Minute}
}

// Shape takes the settings of either layout.
func (s *Sink) Shape() config.Shape {
	return config.Checked{Check: s.check, Shape: config.Keys{
		"url":          config.Value(s.setURL),
		"database-url": config.Value(s.setURL),
		"ca-file":      config.Text(&s.caFile),
		"on-missing":   config.Choice(&s.onMissing, "wait", "refuse"),
		"timeout":      connector.Duration(&s.timeout),
		"backoff-min":  connector.Duration(&s.backoffMin),
		"backoff-max":  connector.Duration(&s.backoffMax),
	}}
}

func (s *Sink) hasURL() bool { return s.postgres != nil || s.sqlite != "" }

func (s *Sink) setURL(text string) (err error) {
	switch text = strings.TrimSpace(text); {
	case s.hasURL():
		err = errors.New(`"url" and "database_url" are one setting; leave one out`)
	case strings.HasPrefix(text, "postgres://"), strings.HasPrefix(text, "postgresql://"):
		s.postgres, err = parsePostgresURL(text)
	case strings.HasPrefix(text, "sqlite:"):
		s.sqlite, err = parseSQLiteURL(text)
	default:
		err = errors.New("it must begin with sqlite:, postgres:// or postgresql://")
	}
	return err
}

func (s *Sink) check() error {
	if !s.hasURL() {
		text, found := s.secrets[urlSecret]
		if !found {
			return errors.New(`key "url" is missing`)
		}
		if err := s.setURL(text); err != nil && text != connector.StandIn {
			return fmt.Errorf("secret %s: %w", urlSecret, err)
		}
	}
	switch {
	case s.caFile == "":
	case s.sqlite != "":
		return errors.New("SQLite has no use for ca-file; leave it out")
	case s.postgres != nil:
		return s.postgres.verifyServer()
	}
	return nil
}

// Needs keeps a connector with its SQLite file.
func (s *Sink) Needs() connector.Needs {
	return connector.Needs{Files: s.sqlite != "" || s.caFile != "", Stays: s.sqlite != ""}
}

// Write confirms records once their transaction is committed.
func (s *Sink) Write(ctx context.Context, env *connector.Env, in connector.Inlet) error {
	err := s.write(ctx, env, in)
	s.wait = min(max(2*s.wait, s.backoffMin), s.backoffMax)
	return connector.RetryAfter(s.wait, err)
}

func (s *Sink) write(ctx context.Context, env *connector.Env, in connector.Inlet) error {
	db, err := s.open(ctx, env)
	if err != nil {
		return err
	}
	defer db.close()
	w := writer{db: db, in: in, timeout: s.timeout, refuseMissing: s.onMissing == "refuse", window: 1}
	for {
		if !s.holding {
			s.wait = 0
			env.Working()
		}
		records, err := in.Next(ctx)
		if err != nil {
			return err
		}
		err = w.write(ctx, records)
		if s.holding = err != nil; s.holding {
			return err
		}
	}
}

func (s *Sink) open(ctx context.Context, env *connector.Env) (database, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if s.sqlite != "" {
		return openSQLite(ctx, env.Files, s.sqlite)
	}
	env.Hide(s.postgres["password"])
	var roots *x509.CertPool
	if s.caFile != "" {
		var err error
		if roots, err = env.Files.ReadCA(s.caFile); err != nil {
			return nil, err
		}
	}
	config, err := s.postgres.config(roots)
	if err != nil {
		return nil, connector.Lasting(err)
	}
	return openPostgres(ctx, config)
}
