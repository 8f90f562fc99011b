// Package backup copies a running cluster to a folder, and fills an empty cluster from
// one. docs/data-format.md describes the folder.
package backup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	format = 1

	manifestName  = "manifest.json"
	metadataName  = "metadata.bin"
	positionsName = "positions.bin"

	// logsAtOnce is how many partitions are copied in parallel, each with one open file.
	logsAtOnce = 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Manifest says what a backup holds.
type Manifest struct {
	ID      string    `json:"id"`
	Cluster string    `json:"cluster"`
	Release string    `json:"release"`
	Began   time.Time `json:"began"`
	Topics  int       `json:"topics"`

	Metadata  Contents `json:"metadata"`
	Positions Contents `json:"positions"`
	// Logs leaves out the partitions that have never had a record.
	Logs []Log `json:"logs"`
}

// Contents vouch for a file.
type Contents struct {
	Bytes  int64  `json:"bytes"`
	CRC32C uint32 `json:"crc32c"`
}

// Write adds to the contents.
func (c *Contents) Write(data []byte) (int, error) {
	c.Bytes, c.CRC32C = c.Bytes+int64(len(data)), crc32.Update(c.CRC32C, castagnoli, data)
	return len(data), nil
}

// A Log is the copy of a partition. Its fields are those of a leatv1.LogCopy.
type Log struct {
	Topic     string `json:"topic"`
	TopicID   uint64 `json:"topic_id,string"`
	Partition int32  `json:"partition"`
	Start     int64  `json:"start"`
	End       int64  `json:"end"`
	Epoch     int32  `json:"epoch"`
	Dropped   int64  `json:"dropped,omitempty"`
	Clean     int64  `json:"clean,omitempty"`
	Reach     int64  `json:"reach,omitempty"`
	// Missed is how many offsets the partition had when the backup began, and no longer when it was copied.
	Missed int64 `json:"missed,omitempty"`
	Contents
}

func (l *Log) fileName() string { return fmt.Sprintf("%016x-%d.log", l.TopicID, l.Partition) }

func (l *Log) label() string { return fmt.Sprintf("%s/%d", l.Topic, l.Partition) }

// Bytes is the size of all files but the manifest.
func (m *Manifest) Bytes() int64 {
	total := m.Metadata.Bytes + m.Positions.Bytes
	for _, l := range m.Logs {
		total += l.Bytes
	}
	return total
}

// An envelope is a manifest's file. The checksum is of the manifest without its spaces
// and line breaks, so an editor's line endings do no harm.
type envelope struct {
	Format   int             `json:"format"`
	CRC32C   uint32          `json:"crc32c"`
	Manifest json.RawMessage `json:"backup"`
}

func (m *Manifest) encode() ([]byte, error) {
	body, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	data, err := json.MarshalIndent(envelope{format, crc32.Checksum(body, castagnoli), body}, "", "  ")
	return append(data, '\n'), err
}

func decodeManifest(data []byte) (*Manifest, error) {
	var (
		file envelope
		body bytes.Buffer
	)
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &file); err != nil {
		return nil, fmt.Errorf("is damaged (%w): use another backup", err)
	}
	if file.Format > format {
		return nil, fmt.Errorf("is in format %d, and this release of leat knows only format %d: use a later one", file.Format, format)
	}
	m := new(Manifest)
	if file.Format != format || json.Compact(&body, file.Manifest) != nil ||
		crc32.Checksum(body.Bytes(), castagnoli) != file.CRC32C || json.Unmarshal(body.Bytes(), m) != nil {
		return nil, errors.New("is damaged, as it does not match its checksum: use another backup")
	}
	return m, nil
}

func readManifest(dir string) (*Manifest, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("cannot read the backup: %w", err)
	}
	path := filepath.Join(dir, manifestName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s, so it is no backup, or one that was interrupted: use another", dir, manifestName)
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the backup: %w", err)
	}
	m, err := decodeManifest(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return m, nil
}
