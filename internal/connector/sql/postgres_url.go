package sql

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// maxReplyBytes leaves room for an error that quotes a large value.
const maxReplyBytes = 128 << 20

// postgresOptions are those that a URL's query may have, with the values that they are
// limited to. None leads to a file or a socket.
var postgresOptions = map[string][]string{
	"user": nil, "password": nil, "dbname": nil, "application_name": nil, "options": nil, "connect_timeout": nil,
	"sslmode":              {"disable", "allow", "prefer", "require", "verify-ca", "verify-full"},
	"channel_binding":      {"disable", "prefer", "require"},
	"target_session_attrs": {"any", "read-write", "primary"},
}

// postgresURL is libpq's keywords and their values.
type postgresURL map[string]string

// parsePostgresURL's errors quote nothing of the URL, where a password may have gone astray.
func parsePostgresURL(text string) (postgresURL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Fragment != "" || strings.Contains(u.EscapedPath(), "@") {
		return nil, errors.New("it is not like postgres://USER:PASSWORD@HOST:PORT/DATABASE; write a @, /, ?, # or % in the password as %40, %2F, %3F, %23 or %25")
	}
	if u.Hostname() == "" || strings.ContainsAny(u.Host, `,/\`) {
		return nil, errors.New("it must name one host, to be reached over TCP")
	}
	password, _ := u.User.Password()
	// Every keyword that pgx would take from the environment or the home folder is given.
	p := postgresURL{
		"host": u.Hostname(), "port": cmp.Or(u.Port(), "5432"), "dbname": strings.TrimPrefix(u.Path, "/"),
		"user": u.User.Username(), "password": password, "passfile": "", "require_auth": "", "channel_binding": "prefer",
		"sslmode": "", "sslrootcert": "", "sslcert": "", "sslkey": "", "sslpassword": "", "sslcertmode": "disable",
		"sslsni": "1", "sslnegotiation": "postgres", "min_protocol_version": "3.0", "max_protocol_version": "3.0",
		"application_name": "leat", "options": "", "connect_timeout": "10", "target_session_attrs": "any",
	}
	query, err := url.ParseQuery(strings.ReplaceAll(u.RawQuery, "+", "%2B")) // libpq reads a plus as itself
	if err != nil {
		return nil, errors.New("what follows its ? is not like NAME=VALUE&NAME=VALUE")
	}
	for name := range query {
		allowed, known := postgresOptions[name]
		if !known {
			return nil, fmt.Errorf("its options can only be %s; in place of sslrootcert, set ca-file",
				strings.Join(slices.Sorted(maps.Keys(postgresOptions)), ", "))
		}
		if p[name] = query.Get(name); allowed != nil && !slices.Contains(allowed, p[name]) {
			return nil, fmt.Errorf("its %s must be one of %s", name, strings.Join(allowed, ", "))
		}
	}
	if p["user"] == "" {
		return nil, errors.New("it needs a user, as in postgres://USER:PASSWORD@HOST/DATABASE")
	}
	return p, nil
}

// verifyServer chooses a mode that makes use of a CA.
func (p postgresURL) verifyServer() error {
	switch p["sslmode"] {
	case "":
		p["sslmode"] = "verify-full"
	case "require": // as libpq does
		p["sslmode"] = "verify-ca"
	case "disable", "allow", "prefer":
		return fmt.Errorf("the URL's sslmode, %s, would not use ca-file; leave one of them out", p["sslmode"])
	}
	return nil
}

// config trusts roots, or the system's if that is nil.
func (p postgresURL) config(roots *x509.CertPool) (*pgconn.Config, error) {
	var text strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	for name, value := range p {
		fmt.Fprintf(&text, "%s='%s' ", name, escape.Replace(value))
	}
	config, err := pgconn.ParseConfig(text.String())
	if bad, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		bad.ConnString = "url"
	}
	if err != nil {
		return nil, err
	}
	if roots != nil {
		config.TLSConfig.RootCAs = roots
	}
	config.MaxProtocolMessageBodyLen = maxReplyBytes
	config.RuntimeParams = map[string]string{"client_encoding": "UTF8", "timezone": "UTC", "application_name": p["application_name"]}
	if p["options"] != "" {
		config.RuntimeParams["options"] = p["options"]
	}
	return config, nil
}

func openPostgres(ctx context.Context, config *pgconn.Config) (database, error) {
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		// It has a line for each address, with TLS and without; the last got furthest.
		lines := strings.Split(err.Error(), "\n\t")
		return nil, fmt.Errorf("cannot connect to PostgreSQL: %s", lines[len(lines)-1])
	}
	return &postgres{conn: conn, prepared: map[statementKey]string{}, keys: map[string]struct{}{}}, nil
}
