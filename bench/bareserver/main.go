// Bareserver is the far end of the machine's limits: a server that does the
// least that a broker could. It prints "ready", its gRPC address and its sync
// address, and runs until it is killed. Given another's sync address, it passes
// records on to that one, as a leader does to a follower.
package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net"
	"os"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/mem"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// blockSize is that of a gRPC message's payload, and the most in a synced record.
const blockSize = 1 << 20

func main() {
	grpcListener, syncListener := listen(), listen()
	server := wire.NewServer(new(wire.Pool))
	leatv1.RegisterDataServer(server, flood{})
	go func() { log.Fatal(server.Serve(grpcListener)) }()

	fmt.Println("ready", grpcListener.Addr(), syncListener.Addr())
	if len(os.Args) > 1 {
		log.Fatal(relay(syncListener, os.Args[1]))
	}
	log.Fatal(serveSyncs(syncListener))
}

func listen() net.Listener {
	listener, err := wire.ListenTCP(context.Background(), "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	return listener
}

// flood answers Consume with the same bytes, for as long as they are taken.
type flood struct{ leatv1.UnimplementedDataServer }

func (flood) Consume(stream leatv1.Data_ConsumeServer) error {
	payload := mem.BufferSlice{mem.SliceBuffer(bytes.Repeat([]byte{1}, blockSize))}
	for {
		if err := stream.SendMsg(&wire.Outgoing{Message: new(leatv1.ConsumeResponse), Batches: payload}); err != nil {
			return err
		}
	}
}

// serveSyncs serves one connection. It reads a length and a record, overwrites
// the start of a file with the record, syncs it and answers with a byte.
func serveSyncs(listener net.Listener) error {
	conn, err := listener.Accept()
	if err != nil {
		return err
	}
	file, err := os.Create("synced")
	if err != nil {
		return err
	}
	requests, buffer := bufio.NewReader(conn), make([]byte, blockSize)
	for {
		var size uint32
		if err := binary.Read(requests, binary.BigEndian, &size); err != nil {
			return err
		}
		record := buffer[:size]
		if _, err := io.ReadFull(requests, record); err != nil {
			return err
		}
		if _, err := file.WriteAt(record, 0); err != nil {
			return err
		}
		if err := unix.Fdatasync(int(file.Fd())); err != nil {
			return err
		}
		if _, err := conn.Write(buffer[:1]); err != nil {
			return err
		}
	}
}

// relay serves one connection, by passing each record on and its answer back.
func relay(listener net.Listener, address string) error {
	conn, err := listener.Accept()
	if err != nil {
		return err
	}
	next, err := wire.DialTCP(context.Background(), address)
	if err != nil {
		return err
	}
	go func() {
		_, err := io.Copy(conn, next)
		log.Fatal(err)
	}()
	_, err = io.Copy(next, conn)
	return err
}
