//go:build interop

package main

import (
	"regexp"
	"slices"
	"testing"
	"time"
)

// measureTiny runs a tiny version of some rows, each of which must have a figure for leat.
func measureTiny(t *testing.T, rows, columns string) (results []result) {
	t.Helper()
	s := settings{
		rows:        regexp.MustCompile(rows),
		columns:     regexp.MustCompile(columns),
		repetitions: 1,
		duration:    60 * time.Millisecond,
		runBytes:    1 << 20,
		storedBytes: 2e6,
		dataRoot:    defaultDataRoot,
	}
	if err := measure(t.Context(), s, t.Output(), func(r result) error {
		results = append(results, r)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	for _, r := range results {
		if r.Leat == nil || *r.Leat <= 0 {
			t.Errorf("%s has no figure for leat", r.Row)
		}
	}
	return results
}

// TestInteropTransformRows leaves out Fluvio's engine and the modules in guests, which take minutes to build.
func TestInteropTransformRows(t *testing.T) {
	measureTiny(t, `^transform/((filter|jolt/reshape|regex-filter/words)/128B|first-record|beside-streams/.*/r1|chain)`, "leat|baseline|limit")
}

// TestInteropBrokerRows runs against the real peers, but for Kafka, which takes a minute to start and warm up.
func TestInteropBrokerRows(t *testing.T) {
	// One size is enough, and each peer tries all its setups at every size.
	results := measureTiny(t, `^(produce|consume|latency)/128B/r./[a-z]+(/100-partitions.*|/cli|/filter|/group|/tls|/http.*|/records.*)?$|`+
		`^latency/128B/r1/sync/1000-a-second/p99$|^consume/1KiB/r1/sync/(16-partitions|cold.*)$|`+
		`^(start|failover|create|idle-cpu|rebalance|compact|leattest|restart|seek)/|^memory/([a-z]|10GB|20-)`, "leat|nats|redis|limit|baseline")
	for _, name := range []string{"produce/128B/r1/sync", "consume/128B/r1/buffered", "latency/128B/r1/sync"} {
		i := slices.IndexFunc(results, func(r result) bool { return r.Row == name })
		if i < 0 {
			t.Fatalf("there is no row %s", name)
		}
		if r := results[i]; r.Peers["nats"] <= 0 || r.Peers["redis"] <= 0 || r.Limit == nil || *r.Limit <= 0 {
			t.Errorf("%s lacks a peer or its limit: %+v", name, r)
		}
	}
}

func TestInteropHTTPConnectorRows(t *testing.T) { measureTiny(t, `^connector/http`, "") }

func TestInteropBackupRows(t *testing.T) { measureTiny(t, `^backup`, "") }

func TestInteropAvroRows(t *testing.T) { measureTiny(t, `^avro/.*/128B`, "") }

func TestInteropMQTTSourceRows(t *testing.T) { measureTiny(t, `^connector/mqtt`, "") }

func TestInteropFileAndSQLiteConnectorRows(t *testing.T) {
	measureTiny(t, `^connector/(file-source|sql/sqlite)`, "")
}

func TestInteropAgentRows(t *testing.T) { measureTiny(t, `^agents`, "") }

func TestInteropWayRows(t *testing.T) {
	measureTiny(t, `^way/(.*/10x|admin/.*|group/small)$`, "leat")
}
