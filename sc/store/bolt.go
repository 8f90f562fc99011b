package store

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"os"
	"time"

	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

const (
	// boltPageSize is fixed, so that the second meta page is found without the first.
	boltPageSize = 4096
	// boltInitialBytes spares a young cluster the syncs of growing the file.
	boltInitialBytes = 256 << 10
	boltLockTimeout  = 100 * time.Millisecond
)

// openBolt opens a file that exists.
func openBolt(path string) (_ *raftboltdb.BoltStore, err error) {
	if err := checkMetaPages(path); err != nil {
		return nil, err
	}
	defer catchDamage(path, &err)()
	return newBolt(path, false)
}

func newBolt(path string, noSync bool) (*raftboltdb.BoltStore, error) {
	db, err := raftboltdb.New(raftboltdb.Options{
		Path:   path,
		NoSync: noSync,
		BoltOptions: &bbolt.Options{
			Timeout:         boltLockTimeout,
			PageSize:        boltPageSize,
			InitialMmapSize: boltInitialBytes,
			FreelistType:    bbolt.FreelistMapType,
		},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	return db, nil
}

// checkMetaPages refuses a file unless both its meta pages are sound. bbolt makes
// do with either, and so can silently undo the last commit. A power cut does not
// cause this, as a meta page's fields lie within one sector.
func checkMetaPages(path string) error {
	const headerBytes, fieldBytes, sumBytes = 16, 56, 8
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for page := range int64(2) {
		meta := make([]byte, fieldBytes+sumBytes)
		if _, err := file.ReadAt(meta, page*boltPageSize+headerBytes); err != nil {
			return damaged(path, err)
		}
		sum := fnv.New64a()
		sum.Write(meta[:fieldBytes])
		if sum.Sum64() != binary.NativeEndian.Uint64(meta[fieldBytes:]) {
			return damaged(path, fmt.Sprintf("meta page %d: %v", page, errChecksum))
		}
	}
	return nil
}
