package main

import (
	"fmt"
	"hash/crc32"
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
	// partitions, if set, spreads keyed records over so many.
	partitions int
	// producers, if set, is how many write at once, each with a connection of its own.
	producers int
	// zstd has producers compress their records, which are then cut from JSON.
	zstd bool
}

func (s shape) partitionCount() int { return max(s.partitions, 1) }

// partitionOf is for a peer whose client does not choose partitions.
func (s shape) partitionOf(key []byte) int { return int(crc32.ChecksumIEEE(key)) % s.partitionCount() }

var (
	smallSynced     = shape{size: 128, replicas: 1, durability: synced}
	smallReplicated = shape{size: 128, replicas: 3, durability: synced}
)

// name returns a row's name, such as produce/128B/r1/sync/cli.
func (s shape) name(kind string, more ...string) string {
	if s.partitions > 0 {
		more = append([]string{fmt.Sprint(s.partitions, "-partitions")}, more...)
	}
	if s.producers > 0 {
		more = append([]string{fmt.Sprint(s.producers, "-producers")}, more...)
	}
	if s.zstd {
		more = append([]string{"zstd"}, more...)
	}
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
