package leattest_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/leattest"
)

func TestMain(m *testing.M) {
	if topic := os.Getenv("CHILD_CREATES"); topic != "" {
		c, err := client.Connect(context.Background())
		check(err)
		check(c.Admin().CreateTopic(context.Background(), topic))
		return
	}
	goleak.VerifyTestMain(m)
}

// roundTrip returns what a consumer with the options reads after one record was produced.
func roundTrip(t testing.TB, c *client.Client, value string, options ...client.ConsumerOption) (got []string) {
	t.Helper()
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(c.Admin().CreateTopic(ctx, "t"))
	p, err := c.Producer(ctx, "t")
	must(err)
	must(errors.Join(p.Send(ctx, client.Record{Value: []byte(value)}), p.Close(ctx)))
	consumer, err := c.Consumer(ctx, "t", append(options, client.FromBeginning(), client.StopAtEnd())...)
	must(err)
	for record, err := range consumer.Records(ctx) {
		must(err)
		got = append(got, string(record.Value))
	}
	return got
}

func TestParallelClustersAreSeparateAndSmall(t *testing.T) {
	for i := range 8 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			cluster := leattest.Start(t)
			if got := roundTrip(t, cluster.Client(), t.Name()); len(got) != 1 || got[0] != t.Name() {
				t.Errorf("got %q", got)
			}
			var size int64
			err := filepath.Walk(cluster.DataDir(), func(_ string, info fs.FileInfo, err error) error {
				if err == nil {
					size += info.Size()
				}
				return err
			})
			if err != nil || size > 5e6 {
				t.Errorf("%d bytes on disk, %v", size, err)
			}
		})
	}
}

func TestNothingIsLeftBehind(t *testing.T) {
	before := goleak.IgnoreCurrent()
	var cluster *leattest.Cluster
	t.Run("user", func(t *testing.T) {
		cluster = leattest.Start(t, leattest.Nodes(3))
		roundTrip(t, cluster.Client(), "its consumer is never closed")
		cluster.Isolate(1)
		cluster.Kill(2)
		cluster.Kill(3)
		cluster.Restart(2) // with no quorum, it is still starting at the end
	})
	goleak.VerifyNone(t, before)
	if _, err := os.Stat(cluster.DataDir()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the data folder is still there: %v", err)
	}
	for _, address := range append(cluster.Addrs(), cluster.HTTPAddr()) {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			t.Errorf("%s is still open", address)
		}
	}
}

func TestAChildProcessFindsTheCluster(t *testing.T) {
	t.Setenv("LEAT_TOKEN", "the-developers-own")
	t.Setenv("LEAT_CA_CERT", filepath.Join(t.TempDir(), "missing.crt"))
	for _, cluster := range []*leattest.Cluster{leattest.Start(t), leattest.Start(t, leattest.Secure())} {
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env = append(cluster.Env(), "CHILD_CREATES=from-child")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		if _, err := cluster.Client().Admin().Topic(t.Context(), "from-child"); err != nil {
			t.Error(err)
		}
	}
}

func TestASecuredClusterHoldsTokensToTheirRights(t *testing.T) {
	t.Parallel()
	cluster := leattest.Start(t, leattest.Secure(), leattest.Nodes(3))
	reader, err := cluster.Client().Admin().CreateToken(t.Context(), "reader", client.Rights{Read: []string{"*"}})
	check(err)
	for token, want := range map[string]error{"": client.ErrUnauthenticated, reader: client.ErrDenied, cluster.Token(): nil} {
		c, err := cluster.Connect(t.Context(), client.Token(token))
		if err == nil {
			err = errors.Join(c.Admin().CreateTopic(t.Context(), "orders"), c.Close())
		}
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	cluster.Restart(cluster.Leader("orders", 0))
	if got := roundTrip(t, cluster.Client(), "tea"); len(got) != 1 {
		t.Errorf("got %q", got)
	}
}

func TestLoadModule(t *testing.T) {
	t.Parallel()
	cluster := leattest.Start(t)
	if err := cluster.LoadModule(t.Context(), "missing", "./missing"); err == nil || !strings.Contains(err.Error(), "building ./missing") {
		t.Errorf("got %v", err)
	}
	if err := cluster.LoadModule(t.Context(), "xml", "../examples/smartmodules/xml"); err != nil {
		t.Fatal(err)
	}
	stations, err := os.ReadFile("../examples/smartmodules/xml/stations.xml")
	if err != nil {
		t.Fatal(err)
	}
	got := roundTrip(t, cluster.Client(), string(stations), client.Transform("xml", nil))
	if len(got) != strings.Count(string(stations), "<Id>") || !strings.HasPrefix(got[0], `{"BikesCount":`) {
		t.Errorf("got %q", got)
	}
}

func BenchmarkStartToFirstRecord(b *testing.B) {
	for b.Loop() {
		cluster, err := leattest.New(b.Context())
		check(err)
		roundTrip(b, cluster.Client(), "first")
		b.StopTimer()
		check(cluster.Close())
		b.StartTimer()
	}
}
