package wire_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"io"
	"math/rand/v2"
	"net"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/credentials"

	"github.com/leatstream/leat/internal/wire"
)

// A countedConn is a connection that counts its writes.
type countedConn struct {
	net.Conn
	writes atomic.Int64
}

func (c *countedConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(p)
}

// shakeHands secures both ends of a connection, and returns what the server has learnt.
func shakeHands(t *testing.T, near, far net.Conn) (client, server net.Conn, info credentials.AuthInfo) {
	t.Helper()
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	roots := x509.NewCertPool()
	roots.AddCert(issuer.Certificate())
	t.Cleanup(func() { near.Close(); far.Close() })

	var serving sync.WaitGroup
	var serverErr error
	serving.Go(func() {
		server, info, serverErr = wire.Transport(&tls.Config{Certificates: issuer.TLS.Certificates}).ServerHandshake(far)
	})
	client, _, err := wire.Transport(&tls.Config{RootCAs: roots}).ClientHandshake(t.Context(), "127.0.0.1", near)
	if serving.Wait(); err != nil || serverErr != nil {
		t.Fatal(err, serverErr)
	}
	return client, server, info
}

func carry(t *testing.T, from, to net.Conn, size int) {
	t.Helper()
	sent, got := make([]byte, size), make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(sent)
	var writing sync.WaitGroup
	defer writing.Wait()
	writing.Go(func() {
		if n, err := from.Write(sent); n != size || err != nil {
			t.Errorf("wrote %d of %d bytes: %v", n, size, err)
		}
	})
	if _, err := io.ReadFull(to, got); err != nil || !bytes.Equal(got, sent) {
		t.Fatalf("%d bytes did not arrive as they were sent: %v", size, err)
	}
}

func TestTLSSendsAllOfEachWriteInFewCalls(t *testing.T) {
	pipe, far := net.Pipe()
	near := &countedConn{Conn: pipe}
	client, server, info := shakeHands(t, near, far)
	if _, ok := info.(credentials.TLSInfo); !ok {
		t.Fatalf("a connection that is not an inner port's has a %T", info)
	}
	for _, size := range []int{1, 1300, 16 << 10, 16<<10 + 1, 200 << 10, 256 << 10, 256<<10 + 1, 512 << 10, 9} {
		before := near.writes.Load()
		carry(t, client, server, size)
		if writes := near.writes.Load() - before; writes > 4 {
			t.Errorf("%d bytes took %d writes", size, writes)
		}
		carry(t, server, client, size)
	}
	far.Close()
	if _, err := client.Write(make([]byte, 100<<10)); err == nil {
		t.Error("a write to a closed connection has succeeded")
	}
}

func TestAnInnerPortShowsNoCertificate(t *testing.T) {
	port := wire.NewInnerPort()
	accepted := make(chan net.Conn, 1)
	go func() {
		far, _ := port.Accept()
		accepted <- far
	}()
	near, err := port.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	client, server, info := shakeHands(t, near, <-accepted)
	if _, ok := info.(credentials.TLSInfo); ok {
		t.Error("the connection passes for one with TLS")
	}
	carry(t, client, server, 100<<10)

	port.Close()
	if _, err := port.Dial(t.Context()); err == nil {
		t.Error("a closed port has been dialled")
	}
}
