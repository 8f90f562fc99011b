package limit

import (
	"context"
	"sync/atomic"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/budget"
	"github.com/leatstream/leat/internal/wire"
)

// pieceBytes of a reply are what a reader has to take to show that it has not stalled.
const pieceBytes = 256 << 10

// SendMsg counts a reply for as long as gRPC has it queued.
func (c *call) SendMsg(message any) error {
	encoded, lease, err := c.encode(message)
	if err != nil {
		return err
	}
	err = c.ServerStream.SendMsg(encoded)
	if lease != nil && c.ctx.Err() != nil {
		lease.Release() // what is queued for a call that has just ended is never handed back
	}
	return err
}

// encode waits for memory, unless the message brings its own.
func (c *call) encode(message any) (encoded mem.BufferSlice, lease *budget.Lease, err error) {
	g := c.conn.guard
	if plain, ok := message.(proto.Message); ok && c.conn.is() != node {
		size := proto.Size(plain)
		if lease, err = g.sending.Take(c.ctx, size, &c.reader); err != nil {
			return nil, nil, err
		}
		memory := g.pool.Get(size)
		*memory, err = proto.MarshalOptions{UseCachedSize: true}.MarshalAppend((*memory)[:0], plain)
		encoded = mem.BufferSlice{mem.NewBuffer(memory, g.pool)}
	} else if encoded, err = wire.Encode(message); c.conn.is() != node {
		lease = g.sending.Charge(encoded.Len(), &c.reader)
	}
	if err != nil || lease == nil {
		lease.Release()
		return encoded, nil, err
	}
	return c.track(encoded, lease), lease, nil
}

// A parcel is a reply in gRPC's queue, in pieces that have it as their pool. A piece that
// comes back has left the queue. But none comes back once the connection has died, so
// that releases the lease too.
type parcel struct {
	mem.NopBufferPool
	whole  mem.BufferSlice
	reader *budget.Holder
	lease  *budget.Lease
	stop   func() bool
	out    atomic.Int32
}

func (c *call) track(whole mem.BufferSlice, lease *budget.Lease) (pieces mem.BufferSlice) {
	p := &parcel{whole: whole, reader: &c.reader, lease: lease, stop: context.AfterFunc(c.conn.life, lease.Release)}
	p.out.Store(1)
	defer p.Put(nil)
	for _, buffer := range whole {
		for data := buffer.ReadOnlyData(); len(data) > 0; {
			size := len(data)
			if size >= pieceBytes+budget.FreeBytes {
				size = pieceBytes
			}
			if piece := data[:size]; mem.IsBelowBufferPoolingThreshold(size) { // it would never come back
				pieces = append(pieces, mem.Copy(piece, nil))
			} else {
				p.out.Add(1)
				pieces = append(pieces, mem.NewBuffer(&piece, p))
			}
			data = data[size:]
		}
	}
	return pieces
}

// Put implements mem.BufferPool.
func (p *parcel) Put(piece *[]byte) {
	if piece != nil {
		p.reader.Moved()
	}
	if p.out.Add(-1) == 0 {
		p.stop()
		p.whole.Free()
		p.lease.Release()
	}
}
