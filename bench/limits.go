package main

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/leatstream/leat/internal/load"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// diskLimit is the bytes a second that large writes to one file can make
// durable, when writing goes on during each sync.
func (l *lab) diskLimit(ctx context.Context, dir string) (float64, error) {
	file, err := os.Create(filepath.Join(dir, "limit"))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	block := make([]byte, 1<<20)
	rand.Read(block) // a disk may treat zeros specially
	if err := l.prepareToWrite(l.runBytes); err != nil {
		return 0, err
	}

	start, written := time.Now(), int64(0)
	unsynced := make(chan struct{}, 1)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(unsynced)
		for ; written < l.runBytes && time.Since(start) < l.duration && ctx.Err() == nil; written += int64(len(block)) {
			if _, err := file.Write(block); err != nil {
				return err
			}
			select {
			case unsynced <- struct{}{}:
			default: // the next sync is already asked for
			}
		}
		return ctx.Err()
	})
	group.Go(func() error {
		for range unsynced {
			if err := unix.Fdatasync(int(file.Fd())); err != nil {
				return os.NewSyscallError("fdatasync", err)
			}
		}
		return nil
	})
	err = group.Wait()
	return float64(written) / time.Since(start).Seconds(), err
}

// wireLimit is the bytes a second that gRPC carries from another process, with
// leat's settings and no work on either side.
func (l *lab) wireLimit(ctx context.Context, dir string) (float64, error) {
	bare, err := l.startBareServer(ctx, dir)
	if err != nil {
		return 0, err
	}
	defer bare.kill()
	pool := new(wire.Pool)
	conn, err := wire.Dial(bare.grpcAddress, wire.DialTCP, pool)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	stream, err := leatv1.NewDataClient(conn).Consume(ctx)
	if err != nil {
		return 0, err
	}

	start, received := time.Now(), 0
	for in := (wire.Incoming{Message: new(leatv1.ConsumeResponse), Pool: pool}); time.Since(start) < l.briefly(); in.Release() {
		if err := stream.RecvMsg(&in); err != nil {
			return 0, err
		}
		received += len(in.Batches)
	}
	return float64(received) / time.Since(start).Seconds(), nil
}

// A bareServer is a running ./bareserver. As a load.Sink, it takes a round trip
// and a sync for each record.
type bareServer struct {
	*server
	grpcAddress, syncAddress string
}

func (l *lab) startBareServer(ctx context.Context, dir string, args ...string) (*bareServer, error) {
	server, line, err := l.startServer(ctx, dir, bareTool, "ready", args...)
	if err != nil {
		return nil, err
	}
	bare := &bareServer{server: server}
	if _, err := fmt.Sscanf(line, "ready %s %s", &bare.grpcAddress, &bare.syncAddress); err != nil {
		server.kill()
		return nil, fmt.Errorf("bareserver printed %q: %w", line, err)
	}
	return bare, nil
}

func (b *bareServer) Producer(ctx context.Context) (load.Producer, error) {
	conn, err := wire.DialTCP(ctx, b.syncAddress)
	return &bareProducer{conn: conn}, err
}

type bareProducer struct {
	conn   net.Conn
	buffer []byte
}

func (p *bareProducer) Send(_ context.Context, _, value []byte) error {
	p.buffer = append(binary.BigEndian.AppendUint32(p.buffer[:0], uint32(len(value))), value...)
	if _, err := p.conn.Write(p.buffer); err != nil {
		return err
	}
	_, err := io.ReadFull(p.conn, p.buffer[:1])
	return err
}

func (*bareProducer) Flush(context.Context) error { return nil }

func (p *bareProducer) Close() { p.conn.Close() }
