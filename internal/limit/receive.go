package limit

import (
	"encoding/binary"
	"errors"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"github.com/leatstream/leat/internal/wire"
)

// paceBytes of a request have to come within Patience.
const paceBytes = 64 << 10

var errCutShort = wire.Invalid.Errorf("the call ended without a whole request")

// RecvMsg reads a request only once it is known to be allowed, and there is memory for it.
func (c *call) RecvMsg(message any) error {
	c.releaseRequest()
	in := c.conn.guard.core
	if c.method.ofService {
		in = c.conn.guard.services
	}
	size, err := c.readSize()
	if err != nil {
		return err
	}
	if err := c.hold(in.bytes, size*wire.CopiesToDecode(message)); err != nil {
		return err
	}
	data, err := c.readBody(size)
	if err != nil {
		return err
	}
	defer data.Free()
	entries := c.method.request.count(data.ReadOnlyData())
	if entries > c.method.entries {
		return c.refuse(wire.TooLarge.Errorf("a request to %s may have %d entries, and this has %d: send fewer at a time", c.method.name, c.method.entries, entries))
	}
	if err := c.hold(in.entries, entries*entryBytes); err != nil {
		return err
	}
	if c.method.single && c.method.lasting {
		defer c.releaseRequest() // or it would keep others waiting for good
	}
	if err := wire.Decode(data, message); err != nil {
		return wire.Invalid.Errorf("the request to %s cannot be decoded: %v", c.method.name, err)
	}
	return nil
}

// readSize waits for a stream's next request for as long as it takes, and returns io.EOF
// if there is none.
func (c *call) readSize() (int, error) {
	rest := c.header[:]
	if !c.method.single {
		if err := c.transport.ReadMessageHeader(rest[:1]); err != nil {
			return 0, err
		}
		rest = rest[1:]
	}
	c.hurry()
	defer c.impatient.Stop()
	if err := c.transport.ReadMessageHeader(rest); err != nil {
		return 0, midway(err)
	}
	switch size := binary.BigEndian.Uint32(c.header[1:]); {
	case c.header[0] != 0:
		return 0, wire.Invalid.Errorf("a node takes no compressed gRPC messages: turn that off in the client")
	case size > uint32(c.method.bytes):
		return 0, c.refuse(wire.TooLarge.Errorf("a request to %s may have %s, and this has %d bytes", c.method.name, humanize.IBytes(uint64(c.method.bytes)), size))
	default:
		return int(size), nil
	}
}

func (c *call) readBody(size int) (mem.Buffer, error) {
	defer c.impatient.Stop()
	pool := c.conn.guard.pool
	memory := pool.Get(size)
	body := mem.NewBuffer(memory, pool)
	for rest := *memory; len(rest) > 0; {
		c.hurry()
		frames, err := c.transport.Read(min(len(rest), paceBytes))
		if err != nil {
			body.Free()
			return nil, midway(err)
		}
		rest = rest[frames.CopyTo(rest):]
		frames.Free()
	}
	if c.method.single {
		c.hurry()
		if err := c.transport.ReadMessageHeader(c.header[:1]); !errors.Is(err, io.EOF) {
			body.Free()
			return nil, wire.Invalid.Errorf("%s takes one request, and then the end of the caller's stream", c.method.name)
		}
	}
	return body, nil
}

// hurry ends the call after Patience, unless it is called again or the timer is stopped.
func (c *call) hurry() {
	g := c.conn.guard
	if c.impatient != nil {
		c.impatient.Reset(g.Patience)
		return
	}
	c.impatient = time.AfterFunc(g.Patience, func() {
		_ = c.transport.WriteStatus(status.Convert(g.tooSlow(c.conn))) // the caller may have gone
	})
}

// midway explains the error of a read in the middle of a request.
func midway(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}
