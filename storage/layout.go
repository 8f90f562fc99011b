package storage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A LogID names a partition's log.
type LogID struct {
	Topic     uint64
	Partition int32
}

// String returns the name of the log's folder.
func (id LogID) String() string { return fmt.Sprintf("%016x-%d", id.Topic, id.Partition) }

func parseLogID(name string) (id LogID, ok bool) {
	_, err := fmt.Sscanf(name, "%x-%d", &id.Topic, &id.Partition)
	return id, err == nil && id.String() == name
}

// sortedIDs keeps map order out of what the store does, so that a simulation
// can be replayed.
func sortedIDs[V any](m map[LogID]V) []LogID {
	return slices.SortedFunc(maps.Keys(m), func(a, b LogID) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
}

// A fileKind is the suffix of files that are named by a number.
type fileKind string

const (
	segmentKind fileKind = ".log"     // numbered by first offset
	indexKind   fileKind = ".index"   // numbered like its segment
	cutKind     fileKind = ".cut"     // numbered by the offset where a torn tail began
	journalKind fileKind = ".journal" // numbered in order of creation
)

func (k fileKind) name(number int64) string { return fmt.Sprintf("%020d%s", number, k) }

func (k fileKind) parse(name string) (number int64, ok bool) {
	digits, found := strings.CutSuffix(name, string(k))
	if !found {
		return 0, false
	}
	number, err := strconv.ParseInt(digits, 10, 64)
	return number, err == nil && number >= 0 && k.name(number) == name
}
