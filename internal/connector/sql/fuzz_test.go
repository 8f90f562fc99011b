package sql

import (
	"net/url"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/transform/builtin/sqlop"
)

// FuzzValues holds that whatever passes the check can be bound.
func FuzzValues(f *testing.F) {
	for _, seed := range []string{"-.5e+3", "010.", "2024-03-13t09:15:02.5+02:00", "9:15:02,5", "{67e55044-10b1-426f-9247-bb680e5fe0c8}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		for _, kind := range []sqlop.Type{sqlop.BigInt, sqlop.Float, sqlop.Numeric, sqlop.JSON, sqlop.Timestamp, sqlop.Time, sqlop.UUID} {
			text, err := normalize(sqlop.Value{Type: kind, Raw: raw})
			if err != nil {
				continue
			}
			for _, holds := range []string{asGiven, asText, asReal, asNumber} {
				if argument, exact := sqliteValue(sqlop.Value{Type: kind, Raw: text}, &column{holds: holds}); exact && argument == nil {
					t.Errorf("the %s %q became NULL", kind, raw)
				}
			}
		}
	})
}

// FuzzPostgresURL holds that a password stays a password, whatever is in it.
func FuzzPostgresURL(f *testing.F) {
	f.Add(`x' host='/sockets`)
	f.Add(`a\ ?#/@+%`)
	f.Fuzz(func(t *testing.T, password string) {
		u := url.URL{Scheme: "postgres", User: url.UserPassword("u", password), Host: "db"}
		parsed, err := parsePostgresURL(u.String())
		if err != nil {
			t.Fatal(err)
		}
		config, err := parsed.config(nil)
		if err != nil && strings.Contains(password, "\x00") {
			return
		}
		if err != nil || config.Host != "db" || config.Password != password {
			t.Errorf("%q gave %+v, %v", password, config, err)
		}
	})
}
