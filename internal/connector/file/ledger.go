package file

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/leatstream/leat/internal/connector"
)

// A place is how far a file has been read.
type place struct {
	// label is the last name that the file had within the pattern.
	label string
	progress
}

type progress struct {
	Born, Modified int64
	Offset         int64
	// Head and Tail are checksums of the first and last bytes before Offset.
	Head, Tail uint32
	// Sent is for a file that is one record.
	Sent bool
	// InLongLine says that Offset is within a line that was refused.
	InLongLine bool
	// InHole says that the file was truncated, and has had only zeros since: those that
	// a writer leaves if it goes on at its old offset.
	InHole bool
}

// A ledger keeps places on disk, at a cost that grows with the changes and not with the folder.
type ledger struct {
	db     *bbolt.DB
	bucket []byte
}

// openLedger returns the places that were saved under a scope.
func openLedger(dir, scope string) (*ledger, map[identity]place, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, err
	}
	path := filepath.Join(dir, "places.db")
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, nil, errors.New("a connector of this name is already reading here; stop it, or rename this one")
	} else if err != nil {
		return nil, nil, fmt.Errorf("cannot open %s, without which all files are read again: %w", path, err)
	}
	l, places := &ledger{db, []byte(scope)}, map[identity]place{}
	err = db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(l.bucket)
		if err != nil {
			return err
		}
		return bucket.ForEach(func(key, value []byte) error {
			var id identity
			var p progress
			_, badKey := binary.Decode(key, binary.BigEndian, &id)
			n, badValue := binary.Decode(value, binary.BigEndian, &p)
			if badKey != nil || badValue != nil {
				return connector.Lasting(fmt.Errorf("%s is damaged; delete it to read all files again", path))
			}
			places[id] = place{string(value[n:]), p}
			return nil
		})
	})
	if err = errors.Join(err, syncFolder(os.Open, dir), syncFolder(os.Open, filepath.Dir(dir))); err != nil {
		l.close()
		return nil, nil, err
	}
	return l, places, nil
}

// save makes changes durable, all or none. A place with no label is forgotten.
func (l *ledger) save(changes map[identity]place) error {
	return l.db.Update(func(tx *bbolt.Tx) (err error) {
		bucket := tx.Bucket(l.bucket)
		for id, p := range changes {
			if p.label == "" {
				err = bucket.Delete(encode(id))
			} else {
				err = bucket.Put(encode(id), append(encode(p.progress), p.label...))
			}
			if err != nil {
				break
			}
		}
		return err
	})
}

func (l *ledger) close() { l.db.Close() }

func encode[T identity | progress](value T) []byte {
	encoded, _ := binary.Append(nil, binary.BigEndian, value) // both have a fixed size
	return encoded
}
