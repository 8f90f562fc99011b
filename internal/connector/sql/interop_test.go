//go:build interop

package sql_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/credentials"
	"github.com/leatstream/leat/internal/pgtest"
	"github.com/leatstream/leat/internal/transform/builtin/sqlop"
)

func TestInteropPostgres(t *testing.T) {
	server := pgtest.Start(t, "timezone=Asia/Tokyo", "datestyle=SQL,DMY")
	b := newBed(t)
	b.url = server.URL()
	b.query = func(ctx context.Context, statement string) (lines []string, err error) {
		conn, err := server.Connect(ctx)
		if err != nil {
			return nil, err
		}
		defer conn.Close(ctx)
		results, err := conn.PgConn().Exec(ctx, "SET timezone = UTC; SET datestyle = ISO; "+statement).ReadAll()
		if err != nil {
			return nil, err
		}
		for _, row := range results[len(results)-1].Rows {
			lines = append(lines, string(bytes.Join(row, []byte("|"))))
		}
		return lines, nil
	}
	b.runAll(map[string]func(bed){
		"types": postgresTypes, "schemas": postgresSchemas, "rules": postgresRules, "altered": postgresAltered, "shapes": manyShapes,
		"restart":     func(b bed) { postgresRestart(b, server) },
		"tls":         func(b bed) { postgresTLS(b, server) },
		"locked":      func(b bed) { postgresLocked(b, server) },
		"password":    func(b bed) { postgresPassword(b, server) },
		"environment": func(b bed) { postgresEnvironment(b, server) },
	})
}

func postgresTypes(b bed) {
	b.rows(`CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN blob AS bytea;
		CREATE TABLE typed (id int, a_bool bool, a_char "char", a_smallint int2, a_int int4, a_bigint int8, a_float real,
		a_doubleprecision float8, a_numeric numeric, a_text text, a_bytes blob, a_timestamp timestamp, a_date date, a_time time,
		a_uuid uuid, a_json jsonb);
		CREATE TABLE others (at timestamptz, mood mood)`)
	full, nulls := everyType("typed")
	at := func(raw string) string {
		return insert("others", value("at", sqlop.Timestamp, raw), text("mood", "calm"))
	}
	b.sift([]string{full, nulls, at("2024-03-13 09:15:02"), at("2024-03-13T09:15:02Z"), at("2024-03-13t04:15:02-05:00")}, []string{
		insert("typed", text("a_text", "a\x00b")), insert("typed", value("a_json", sqlop.JSON, `"\u0000"`)),
		insert("typed", value("a_int", sqlop.Float, 1.5)), insert("others", text("mood", "cross")),
	})
	b.expect("SELECT * FROM typed ORDER BY id", "1|t|A|-32768|2147483647|-9223372036854775808|0.1|1.5e+300|"+
		`123456789012345678901234567890.000000000000000000001||\x5c78343100|2024-03-12 23:15:02.25|2024-03-13|09:15:02.5|`+
		`67e55044-10b1-426f-9247-bb680e5fe0c8|{"a": 1.10}`, "2"+strings.Repeat("|", 15))
	b.expect("SELECT id FROM typed WHERE a_text IS NULL", "2")
	b.expect("SELECT at, mood, count(*) FROM others GROUP BY 1, 2", "2024-03-13 09:15:02+00|calm|3")
}

func postgresSchemas(b bed) {
	b.rows(`CREATE SCHEMA plant; CREATE TABLE plant.pumps (id int); CREATE TABLE plant."Pumps" (id int); CREATE TABLE pumps (id int)`)
	b.url += "?options=-c%20search_path%3Dplant"
	b.sift([]string{
		insert("PLANT.PUMPS", id(1)), insert("pumps", id(2)), insert(`plant."Pumps"`, id(3)), insert("Pumps", id(4)), insert("public.pumps", id(5)),
	}, nil)
	b.expect("SELECT * FROM plant.pumps", "1", "2")
	b.expect(`SELECT * FROM plant."Pumps"`, "3", "4")
	b.expect("SELECT * FROM pumps", "5")
}

// postgresRules has a trigger, and a constraint that fails only at the commit.
func postgresRules(b bed) {
	b.rows(`CREATE TABLE ruled (id int PRIMARY KEY, parent int REFERENCES ruled DEFERRABLE INITIALLY DEFERRED);
		CREATE FUNCTION unlucky() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''unlucky''; END';
		CREATE TRIGGER unlucky BEFORE INSERT ON ruled FOR EACH ROW WHEN (new.id = 13) EXECUTE FUNCTION unlucky()`)
	b.sift([]string{insert("ruled", id(1)), insert("ruled", id(2)), insert("ruled", id(3))},
		[]string{insert("ruled", id(4), value("parent", sqlop.Int, 99)), insert("ruled", id(13))})
	b.expect("SELECT id FROM ruled", "1", "2", "3")
}

func postgresAltered(b bed) {
	b.rows("CREATE TABLE growing (id int)")
	b.produce(insert("growing", id(1)))
	run := b.start("fail")
	run.AwaitRecords(1)
	b.rows("ALTER TABLE growing ALTER id TYPE bigint")
	b.produce(insert("growing", value("id", sqlop.BigInt, 1<<40)))
	run.AwaitRecords(2)
	b.expect("SELECT * FROM growing", "1", "1099511627776")
}

func postgresRestart(b bed, server *pgtest.Server) {
	b.rows("CREATE TABLE lasting (id int PRIMARY KEY, round int)")
	const keys = 10000
	run := b.start("fail")
	for round, stop := range []func(){server.Stop, server.Crash} {
		records := make([]string, keys)
		for i := range records {
			records[i] = upsert("lasting", "id", id(i), value("round", sqlop.Int, round))
		}
		b.produce(records[:keys-1]...)
		run.AwaitRecords(round*keys + 1)
		stop()
		b.produce(records[keys-1])
		awaitError(run, "cannot connect")
		if err := server.Restart(b.Context()); err != nil {
			b.Fatal(err)
		}
		run.AwaitRecords((round + 1) * keys)
		b.expect("SELECT round, count(*) FROM lasting GROUP BY 1", fmt.Sprint(round, "|", keys))
	}
}

func postgresLocked(b bed, server *pgtest.Server) {
	b.rows("CREATE TABLE locked (id int)")
	holder, err := server.Connect(b.Context())
	if err == nil {
		_, err = holder.Exec(b.Context(), "BEGIN; LOCK TABLE locked")
	}
	if err != nil {
		b.Fatal(err)
	}
	b.produce(upsert("locked", "id", id(1)))
	run := b.start("skip", "timeout: 500ms")
	awaitError(run, "took more than 500ms")
	if _, err := holder.Exec(b.Context(), "CREATE UNIQUE INDEX ON locked (id); COMMIT"); err != nil {
		b.Fatal(err)
	}
	run.AwaitRecords(1)
	b.expect("SELECT * FROM locked", "1")
}

func postgresPassword(b bed, server *pgtest.Server) {
	const password = `new p@ss/'\word`
	b.rows("CREATE ROLE writer LOGIN PASSWORD 'old'; CREATE TABLE guarded (id int)")
	b.url, b.options.Secrets = "postgres://writer:${{ secrets.PASSWORD }}@"+server.Addr()+"/postgres", map[string]string{"PASSWORD": password}
	b.produce(insert("guarded", id(1)))
	run := b.start("skip")
	awaitError(run, "authentication failed")
	b.rows("ALTER ROLE writer PASSWORD $$" + password + "$$")
	awaitError(run, "permission denied")
	b.rows("GRANT INSERT ON guarded TO writer")
	if run.AwaitRecords(1); strings.Contains(run.Log(), "p@ss") || strings.Contains(run.Log(), "p%40ss") {
		b.Error("the log shows the password")
	}
}

func postgresEnvironment(b bed, server *pgtest.Server) {
	b.rows("CREATE TABLE unswayed (id int)")
	passfile := filepath.Join(b.TempDir(), "pgpass")
	if err := os.WriteFile(passfile, []byte("*:*:*:*:"+pgtest.Password), 0o600); err != nil {
		b.Fatal(err)
	}
	for name, value := range map[string]string{
		"PGPASSWORD": pgtest.Password, "PGPASSFILE": passfile, "PGSSLMODE": "verify-full", "PGSSLROOTCERT": passfile,
		"PGSSLCERT": passfile, "PGOPTIONS": "-c default_transaction_read_only=on", "PGDATABASE": "absent",
	} {
		b.Setenv(name, value)
	}
	b.produce(insert("unswayed", id(1)))
	b.url = "postgres://postgres@" + server.Addr()
	run := b.start("fail")
	awaitError(run, "authentication failed")
	if err := run.Stop(); err != nil {
		b.Fatal(err)
	}
	b.url += "?password=" + pgtest.Password
	b.start("fail").AwaitRecords(1)
}

func postgresTLS(b bed, server *pgtest.Server) {
	must := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	b.options.FilesDir = b.TempDir()
	issued, data := filepath.Join(b.TempDir(), "server"), b.rows("SHOW data_directory")[0]
	for _, name := range []string{"other", "ours"} {
		authority, err := credentials.CreateAuthority(filepath.Join(b.TempDir(), name))
		must(err)
		must(os.WriteFile(filepath.Join(b.options.FilesDir, name), []byte(authority.Trusted()), 0o600))
		if name == "ours" {
			must(authority.Issue(issued, []string{"127.0.0.1"}, 48*time.Hour))
		}
	}
	var folder syscall.Stat_t
	must(syscall.Stat(data, &folder))
	for from, to := range map[string]string{credentials.CertFile: "server.crt", credentials.KeyFile: "server.key"} {
		must(os.Rename(filepath.Join(issued, from), filepath.Join(data, to)))
		must(os.Chown(filepath.Join(data, to), int(folder.Uid), int(folder.Gid)))
	}
	must(os.WriteFile(filepath.Join(data, "postgresql.auto.conf"), []byte("ssl = on"), 0o600))
	must(server.Restart(b.Context()))

	b.rows("CREATE TABLE private (id int)")
	b.produce(insert("private", id(1)))
	run := b.start("fail", "ca-file: other")
	awaitError(run, "unknown authority")
	must(run.Stop())
	b.start("fail", "ca-file: ours").AwaitRecords(1)
}
