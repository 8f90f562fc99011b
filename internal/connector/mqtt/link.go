package mqtt

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/eclipse/paho.mqtt.golang/packets"

	"github.com/leatstream/leat/internal/wire"
)

const (
	connectTimeout = 30 * time.Second
	readBuffer     = 64 << 10
)

// A link is a connection to a broker. One goroutine receives, and any may send.
type link struct {
	conn    net.Conn
	in      *bufio.Reader
	timeout time.Duration
	sending sync.Mutex
}

// dial uses no proxy, whatever the environment says.
func dial(ctx context.Context, address string, tlsConfig *tls.Config, timeout time.Duration) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, min(timeout, connectTimeout))
	defer cancel()
	open := new(net.Dialer).DialContext
	if tlsConfig != nil {
		open = (&tls.Dialer{Config: tlsConfig}).DialContext
	}
	conn, err := open(ctx, "tcp", address)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("cannot trust the MQTT broker: %w; check the URL's host, and ca or ca_file", err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot reach the MQTT broker: %w", err)
	}
	return &link{conn: conn, in: bufio.NewReaderSize(impatient{conn, timeout}, readBuffer), timeout: timeout}, nil
}

// impatient limits each wait for bytes, so time spent waiting for leat does not count.
type impatient struct {
	conn    net.Conn
	timeout time.Duration
}

func (r impatient) Read(p []byte) (int, error) {
	if err := r.conn.SetReadDeadline(time.Now().Add(r.timeout)); err != nil {
		return 0, err
	}
	return r.conn.Read(p)
}

func (l *link) close() { _ = l.conn.Close() }

// receive is readPacket, with errors for users.
func (l *link) receive(maxPayload int) (packet packets.ControlPacket, unread int, err error) {
	packet, unread, err = readPacket(l.in, maxPayload)
	return packet, unread, l.explain(err)
}

func (l *link) discard(size int) error {
	_, err := l.in.Discard(size)
	return l.explain(err)
}

func (l *link) send(packet packets.ControlPacket) error {
	var encoded bytes.Buffer
	if err := packet.Write(&encoded); err != nil {
		return err
	}
	return l.write(encoded.Bytes())
}

func (l *link) write(encoded []byte) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	err := l.conn.SetWriteDeadline(time.Now().Add(l.timeout))
	if err == nil {
		_, err = l.conn.Write(encoded)
	}
	if err != nil {
		l.close() // half a packet may have gone
	}
	return l.explain(err)
}

// keepAlive pings until ctx ends or the link fails, which its reader then finds too. It goes
// on while nothing is read, so that the broker does not take a wait for leat for our death.
func (l *link) keepAlive(ctx context.Context) {
	for wire.Pause(ctx, l.timeout/2) {
		if l.send(packets.NewControlPacket(packets.Pingreq)) != nil {
			return
		}
	}
}

func (l *link) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("the MQTT broker has been silent for %s", l.timeout)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the MQTT broker closed the connection")
	}
	return fmt.Errorf("the connection to the MQTT broker failed: %w", err)
}
