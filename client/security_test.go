package client_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/credentials/certtest"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/internal/wire"
)

// startLoneNode returns a cluster of one node, whose credentials, if any, are under dir.
func startLoneNode(t *testing.T, g nodetest.Guard, dir, advertise string) *testcluster.Cluster {
	c, err := testcluster.New(g.Ctx, testcluster.DefaultRoles(1))
	g.Must(err)
	c.Members[0].Config.DataDir, c.Members[0].Config.Advertise = t.TempDir(), advertise
	t.Cleanup(func() { g.Must(c.Close()) })
	if dir != "" {
		g.Must(c.Secure(dir))
	}
	g.Must(c.Start(g.Ctx, c.Members...))
	return c
}

// forward returns another port that leads to an address.
func forward(t *testing.T, g nodetest.Guard, to string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	g.Must(err)
	var copying sync.WaitGroup
	t.Cleanup(func() { listener.Close(); copying.Wait() })
	copying.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", to)
			if err != nil {
				near.Close()
				continue
			}
			copying.Go(func() { _, _ = io.Copy(near, far); near.Close() })
			copying.Go(func() { _, _ = io.Copy(far, near); far.Close() })
		}
	})
	return listener.Addr().String()
}

func TestALoneNodeWorksThroughAForwarder(t *testing.T) {
	t.Parallel()
	for name, dir := range map[string]string{"open": "", "secured": t.TempDir()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := nodetest.NewGuard(t, nodetest.Patience)
			cluster := startLoneNode(t, g, dir, "inside.invalid:9003")
			mapped := forward(t, g, cluster.Addrs()[0])
			c, err := cluster.Connect(g.Ctx, client.Addresses(mapped), client.Dialer(func(ctx context.Context, address string) (net.Conn, error) {
				if address != mapped {
					t.Errorf("the client dialled %s", address)
					return nil, net.ErrClosed
				}
				return wire.DialTCP(ctx, address)
			}))
			g.Must(err)
			defer c.Close()
			g.Must(c.Admin().CreateTopic(g.Ctx, "t", client.Partitions(2)))
			producer, err := c.Producer(g.Ctx, "t")
			g.Must(err)
			count := func(option client.ConsumerOption) (records int) {
				consumer, err := c.Consumer(g.Ctx, "t", option, client.StopAtEnd())
				g.Must(err)
				for _, err := range consumer.Records(g.Ctx) {
					g.Must(err)
					records++
				}
				g.Must(consumer.Close())
				return records
			}
			for round := 1; round <= 2; round++ {
				for range 10 {
					g.Must(producer.Send(g.Ctx, client.Record{Value: []byte("v")}))
				}
				g.Must(producer.Flush(g.Ctx))
				if all, fresh := count(client.FromBeginning()), count(client.Group("g")); all != 10*round || fresh != 10 {
					t.Fatalf("round %d: a consumer read %d, and a group %d", round, all, fresh)
				}
				m := cluster.Members[0]
				g.Must(errors.Join(m.Stop(), cluster.Start(g.Ctx, m)))
			}
		})
	}
}

func TestWhereConnectFindsItsCAAndToken(t *testing.T) {
	g, dir := nodetest.NewGuard(t, nodetest.Patience), t.TempDir()
	cluster := startLoneNode(t, g, dir, "")
	address, caFile := cluster.Addrs()[0], filepath.Join(dir, "ca.crt")
	profiles := fmt.Sprintf("current: p\nprofiles: {p: {addresses: [%q], ca: %q, token: %s}}", address, cluster.Authority.Trusted(), cluster.AdminToken)
	g.Must(os.WriteFile(filepath.Join(dir, "profiles.yaml"), []byte(profiles), 0o600))
	t.Setenv("LEAT_HOME", dir)

	type options = []client.Option
	for name, test := range map[string]struct {
		options            options
		cluster, ca, token string
		want               error
	}{
		"the profile":                         {},
		"the variables":                       {cluster: address, ca: caFile, token: cluster.AdminToken + "\r\n"},
		"a variable beats the profile":        {token: "leat_wrong", want: wire.Unauthenticated},
		"an option beats a variable":          {options: options{client.Token(cluster.AdminToken), client.TLS(cluster.Roots)}, ca: "missing", token: "leat_wrong"},
		"no token means none":                 {options: options{client.Token("")}, token: cluster.AdminToken, want: wire.Unauthenticated},
		"no profile's token for LEAT_CLUSTER": {cluster: address, ca: caFile, want: wire.Unauthenticated},
		"no profile's token for Addresses":    {options: options{client.Addresses(address), client.TLS(cluster.Roots)}, want: wire.Unauthenticated},
		"no profile's CA for LEAT_CLUSTER":    {cluster: address, token: cluster.AdminToken, want: client.ErrTLS},
		"a token of two words":                {token: "Bearer " + cluster.AdminToken, want: client.ErrInvalid},
	} {
		t.Setenv("LEAT_CLUSTER", test.cluster)
		t.Setenv("LEAT_CA_CERT", test.ca)
		t.Setenv("LEAT_TOKEN", test.token)
		c, err := client.Connect(g.Ctx, append(test.options, client.Dialer(cluster.Clients.Dial))...)
		if err == nil {
			g.Must(c.Close())
		}
		if !errors.Is(err, test.want) || strings.Contains(fmt.Sprint(err), cluster.AdminToken) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
}

func TestConnectNamesEachMistakeWithTLS(t *testing.T) {
	t.Parallel()
	g, ca := nodetest.NewGuard(t, nodetest.Patience), certtest.NewCA(t)
	showing := func(changes ...certtest.Change) *tls.Config {
		return &tls.Config{Certificates: []tls.Certificate{*ca.Node(changes...).Pair()}}
	}
	elsewhere := func(h *certtest.Holder) { h.IPAddresses, h.DNSNames = nil, []string{"a.test"} }
	for want, test := range map[string]struct {
		server *tls.Config
		option client.Option
	}{
		"speaks only TLS":                     {showing(), client.TLS(nil)},
		"does not speak TLS":                  {nil, client.Token("leat_secret")},
		"from a CA that is not trusted here":  {showing(), client.TLS(certtest.NewCA(t).Trust())},
		"for a.test, and not for 127.0.0.1":   {showing(elsewhere), client.TLS(ca.Trust())},
		"has a certificate that expired at 2": {showing(certtest.Until(time.Now().Add(-time.Hour))), client.TLS(ca.Trust())},
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		g.Must(err)
		server := wire.NewServer(new(wire.Pool), grpc.Creds(wire.Transport(test.server)))
		var serving sync.WaitGroup
		serving.Go(func() { _ = server.Serve(listener) })
		_, err = client.Connect(g.Ctx, client.Addresses(listener.Addr().String()), client.TLS(nil), client.Token(""), test.option)
		if !errors.Is(err, client.ErrTLS) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		server.Stop()
		serving.Wait()
	}
}
