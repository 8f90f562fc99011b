package main

import (
	"fmt"
	"strings"
)

// A shape is what most rows are named after: the records, and how they are kept.
type shape struct {
	size       recordSize
	replicas   int
	durability durability
	// peerAcksFirst lets a peer acknowledge a record even before it has written it,
	// which is less than leat's buffered promises: kill -9 can then lose records.
	peerAcksFirst bool
	// secured gives leat credentials, so that it speaks TLS and asks for a token.
	secured bool
}

var (
	smallSynced     = shape{size: 128, replicas: 1, durability: synced}
	smallReplicated = shape{size: 128, replicas: 3, durability: synced}
)

// name returns a row's name, such as produce/128B/r1/sync/cli.
func (s shape) name(kind string, more ...string) string {
	if s.peerAcksFirst {
		more = append(more, "weaker-peer")
	}
	if s.secured {
		more = append(more, "tls")
	}
	return strings.Join(append([]string{kind, s.size.String(), fmt.Sprint("r", s.replicas), string(s.durability)}, more...), "/")
}

// A recordSize is the bytes in a record's value.
type recordSize int

func (s recordSize) String() string {
	switch {
	case s%(1<<20) == 0:
		return fmt.Sprintf("%dMiB", s>>20)
	case s%(1<<10) == 0:
		return fmt.Sprintf("%dKiB", s>>10)
	}
	return fmt.Sprintf("%dB", s)
}

// A durability says whether an acknowledgement waits for the disk.
type durability string

const (
	synced   durability = "sync"
	buffered durability = "buffered"
)
