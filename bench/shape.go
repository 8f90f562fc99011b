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
}

var smallSynced = shape{128, 1, synced}

// name returns a row's name, such as produce/128B/r1/sync/cli.
func (s shape) name(kind string, more ...string) string {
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
