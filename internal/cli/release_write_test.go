package cli_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/transform/wasmtest"
	"github.com/leatstream/leat/sc/store"
)

var release = flag.String("release", "", "write this release's archive, as `make data-folder` does")

const (
	unreleased = "unreleased"
	journaled  = "only the journal has this"
	sinkFile   = "named-by-a-secret.txt"

	sinkConfig = `
name: copy
type: file-sink
topic: t
secrets: [{name: FILE}]
parameters: {path: "${{ secrets.FILE }}"}
`
	agentTypes = `
name: station
node: /station/:id
lanes:
  notes: {type: map}
  bikes: {type: value, feed: {topic: readings, value: bikes}}
---
name: city
node: /city
lanes:
  stations: {type: join, from: {node: /station/:id, lane: bikes}}
  total: {type: value, from: {lane: stations}, reduce: sum}
`
	personSchema = `{"type":"record","name":"Person","fields":[{"name":"name","type":"string"}%s]}`
	priceChanges = `{"key":"apple","value":"1"}
{"key":"plum","value":"2"}
{"key":"pear","value":"3"}
{"key":"apple","value":"4"}
{"key":"apple","value":"5","headers":[{"key":"unit","value":"kg"}]}
{"key":"plum","value":null}
`
)

var codecs = []string{"none", "gzip", "snappy", "lz4", "zstd"}

// TestWriteRelease stores a bit of everything, none of which expires. What it adds in a
// later release, readEverything must ask only of the archives that have it.
func TestWriteRelease(t *testing.T) {
	if *release == "" {
		t.Skip("it runs in `make data-folder`")
	}
	archive := filepath.Join(releasesDir, *release+".zip")
	if _, err := os.Stat(archive); *release != unreleased && !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("%s is what users of that release have on their disks, so it must not change: name a new RELEASE", archive)
	}
	s, dir := newShell(t), t.TempDir()
	data := filepath.Join(dir, archivedData)

	server, files := s.securedServer(data)
	s.storeTopics()
	known := facts{Token: s.storeResources(files), Records: map[string]string{}}
	s.awaitOutput("consume prices -Bd -F {{offset}}", "2\n4\n5\n")
	server.signal(syscall.SIGTERM)
	server.wantExit(0)
	snapshot(t, data)

	// What follows is only in the raft log and the journal.
	server, files = s.securedServer(data)
	s.do("consume t --group packers -d")
	s.produce("late\n")
	s.awaitFile(filepath.Join(files, sinkFile), "late\n")
	s.awaitSinkPosition(5)
	s.do("topic create late")
	s.do("produce late -f", s.file(journaled))
	for _, partition := range []string{"t/0", "compressed/0", "compressed/1", "prices/0", "trimmed/0", "people/0", "readings/0", "late/0"} {
		known.Records[partition] = s.recordsOf(partition)
	}
	s.do("backup create", filepath.Join(dir, archivedBackup))
	server.kill()
	known.Written = time.Now()
	loseUnsyncedRecords(t, data)
	pack(t, dir, known, archive)
}

func (s *shell) storeTopics() {
	s.do("topic create prices --compact --tombstone-time 36500d")
	s.do("produce prices -I jsonl -f", s.file(priceChanges))

	s.do("topic create t")
	s.produce("a\na\nb\nc\n")
	s.do("topic create compressed -p 2")
	for i, codec := range codecs {
		s.do("produce compressed --compression", codec, "-p", fmt.Sprint(i%2), "-f", s.file(strings.Repeat(strings.Repeat(codec, 20)+"\n", 5)))
	}
	s.do("topic create trimmed --segment-size 1KiB")
	s.do("produce trimmed --batch-size 512 -f", s.file(sequence(300)))
	s.do("topic truncate trimmed --before 150 --force")
}

func (s *shell) storeResources(filesDir string) (token string) {
	s.do("consume t -c reader -n 2")
	s.do("sm create tools/dedup@1.0 --wasm-file", s.file(string(wasmtest.Dedup())))

	s.do("schema create people -f", s.file(fmt.Sprintf(personSchema, "")))
	s.do("topic create people --schema people")
	s.do("produce people --avro -f", s.file(`{"name":"ann"}`))
	s.do("schema create people -f", s.file(fmt.Sprintf(personSchema, `,{"name":"age","type":"int","default":0}`)))
	s.do("produce people --avro -f", s.file(`{"name":"bob","age":7}`))

	setting := s.command("secret", "set", "FILE")
	setting.Stdin = strings.NewReader(sinkFile)
	setting.start().wantExit(0)
	s.do("connector create -c", s.file(sinkConfig))
	s.awaitFile(filepath.Join(filesDir, sinkFile), "a\na\nb\nc\n")
	s.awaitSinkPosition(4)

	s.do("agent create -c", s.file(agentTypes))
	s.do("agent command /station/1 notes", "@update(key:door) stuck")
	s.do("produce readings --key-separator = -f", s.file(`1={"bikes":5}`+"\n"+`2={"bikes":7}`))
	s.awaitOutput("agent get /city total", "12\n")

	return strings.TrimSpace(s.do("token create app --read t"))
}

func (s *shell) awaitSinkPosition(next int64) {
	if !eventually(func() bool {
		var positions []struct {
			Consumer string
			Next     int64 `json:"next_offset"`
		}
		s.decode(&positions, "consumer", "list")
		for _, position := range positions {
			if strings.HasPrefix(position.Consumer, "connector:") {
				return position.Next == next
			}
		}
		return false
	}) {
		s.t.Fatalf("the sink never stored offset %d", next)
	}
}

// snapshot has a stopped controller take the snapshot that would otherwise need megabytes of changes.
func snapshot(t *testing.T, dataDir string) {
	var owner struct {
		NodeID    int32  `json:"node_id"`
		ClusterID string `json:"cluster_id"`
		FolderID  string `json:"folder_id"`
	}
	identity, err := os.ReadFile(filepath.Join(dataDir, "node.json"))
	check(t, err)
	check(t, json.Unmarshal(identity, &owner))
	dir := filepath.Join(dataDir, "controller")
	metadata, err := store.Open(t.Context(), store.Config{
		NodeID: owner.NodeID, ClusterID: owner.ClusterID, FolderID: owner.FolderID, Address: refusingAddress(t), Dir: dir, SnapshotBytes: 1,
	})
	check(t, err)
	taken := eventually(func() bool {
		found, _ := filepath.Glob(filepath.Join(dir, "snapshots", "*[0-9]", "state.bin"))
		return len(found) > 0
	})
	if check(t, metadata.Close()); !taken {
		t.Fatal("the controller took no snapshot")
	}
}

// loseUnsyncedRecords empties the segment of the topic late, as a power cut could, so that
// only a replay of the journal brings its records back.
func loseUnsyncedRecords(t *testing.T, dataDir string) {
	segments, err := filepath.Glob(filepath.Join(dataDir, "logs", "*", "*.log"))
	check(t, err)
	for _, segment := range segments {
		data, err := os.ReadFile(segment)
		check(t, err)
		if bytes.Contains(data, []byte(journaled)) {
			check(t, os.Truncate(segment, 0))
			return
		}
	}
	t.Fatalf("no segment has %q", journaled)
}

func pack(t *testing.T, dir string, known facts, archive string) {
	for _, needless := range []string{"spare", "compiled"} {
		check(t, os.RemoveAll(filepath.Join(dir, archivedData, needless)))
	}
	encoded, err := json.Marshal(known)
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, archivedFacts), encoded, 0o600))
	var packed bytes.Buffer
	packer := zip.NewWriter(&packed)
	check(t, errors.Join(packer.AddFS(os.DirFS(dir)), packer.Close()))
	check(t, os.WriteFile(archive, packed.Bytes(), 0o644))
}
