package cli_test

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/storage"
)

// Each archive in releasesDir has a data folder and a backup of it, as a release wrote them.
const (
	releasesDir    = "testdata/releases"
	archivedData   = "data"
	archivedBackup = "backup"
	archivedFacts  = "facts.json"
)

// facts are what an archive's reader cannot know beforehand.
type facts struct {
	Written time.Time
	Token   string
	// Records has each partition as JSON lines, by TOPIC/PARTITION.
	Records map[string]string
}

func TestWhatEachReleaseStoredStillOpens(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob(filepath.Join(releasesDir, "*.zip"))
	if err != nil || len(archives) == 0 {
		t.Fatalf("no archive in %s: %v", releasesDir, err)
	}
	for _, archive := range archives {
		for name, test := range map[string]func(s *shell, dir string, known facts){
			"folder": func(s *shell, dir string, known facts) {
				_, files := s.securedServer(filepath.Join(dir, archivedData))
				s.readEverything(known, files)
			},
			"backup": func(s *shell, dir string, known facts) {
				_, files := s.securedServer(s.t.TempDir())
				s.run("backup", "restore", filepath.Join(dir, archivedBackup))
				s.readEverything(known, files)
			},
			"producers": wantRetriesKnown,
		} {
			t.Run(filepath.Base(archive)+"/"+name, func(t *testing.T) {
				t.Parallel()
				dir, known := unpack(t, archive)
				test(newShell(t), dir, known)
			})
		}
	}
}

func unpack(t *testing.T, archive string) (dir string, known facts) {
	packed, err := zip.OpenReader(archive)
	check(t, err)
	defer packed.Close()
	dir = t.TempDir()
	check(t, os.CopyFS(dir, packed))
	data, err := os.ReadFile(filepath.Join(dir, archivedFacts))
	check(t, err)
	check(t, json.Unmarshal(data, &known))
	return dir, known
}

// securedServer starts a node with new credentials, so that no archive holds any that
// expire, and makes the shell its admin.
func (s *shell) securedServer(dataDir string) (server *process, filesDir string) {
	credentials, filesDir := s.t.TempDir(), s.t.TempDir()
	s.run("cluster", "init", "--hosts", "node.test", "--out", credentials)
	server, node := s.server("--data-dir", dataDir, "--files-dir", filesDir, "--credentials", filepath.Join(credentials, "node.test"))
	var admin config.Profile
	check(s.t, config.ReadYAML(filepath.Join(credentials, "admin.yaml"), &admin))
	s.setenv("LEAT_CLUSTER", node.Addr)
	s.setenv("LEAT_CA_CERT", filepath.Join(credentials, "ca.crt"))
	s.setenv("LEAT_TOKEN", admin.Token)
	return server, filesDir
}

// do runs a command whose arguments have no spaces.
func (s *shell) do(command string, more ...string) string {
	s.t.Helper()
	return s.run(append(strings.Fields(command), more...)...)
}

func (s *shell) recordsOf(partition string) string {
	topic, index, _ := strings.Cut(partition, "/")
	return s.do("consume -Bd -O jsonl", topic, "-p", index)
}

func (s *shell) awaitOutput(command, want string) {
	s.t.Helper()
	var got string
	eventually(func() bool { got = s.do(command); return got == want })
	wantText(s.t, got, want)
}

func (s *shell) awaitFile(path, want string) {
	s.t.Helper()
	var got []byte
	eventually(func() bool { got, _ = os.ReadFile(path); return len(got) >= len(want) })
	wantText(s.t, string(got), want)
}

// readEverything finds what TestWriteRelease stored, and goes on from there.
func (s *shell) readEverything(known facts, filesDir string) {
	t := s.t
	for partition, records := range known.Records {
		wantText(t, s.recordsOf(partition), records)
	}
	wantText(t, s.do("consume prices -Bd -F {{offset}}:{{key}}={{value}}"), "2:pear=3\n4:apple=5\n5:plum=\n")
	wantMatch(t, s.do("topic describe prices"), `(?i)compact\w*: +(true|yes)`)
	wantText(t, s.do("consume trimmed -Bd -n 1 -F {{offset}}:{{value}}"), "150:151\n")

	wantText(t, s.do("consume t -c reader -d"), "b\nc\nlate\n")
	wantText(t, s.do("consume t --group packers -d"), "late\n")
	wantText(t, s.do("consume t -Bd --sm tools/dedup@1.0"), "a\nb\nc\nlate\n")

	wantText(t, s.do("consume people -Bd --avro"), `{"name":"ann"}`+"\n"+`{"name":"bob","age":7}`+"\n")
	s.expect("produce people -f "+s.file("not Avro\n"), 1, `only Avro of subject "people"`)
	s.do("schema create other -f", s.file(`"string"`))
	wantMatch(t, s.do("schema get 3"), `\A"string"`)

	// The sink, whose path is a secret, and the feed both go on from their places.
	s.produce("new\n")
	s.awaitFile(filepath.Join(filesDir, sinkFile), "new\n")
	wantText(t, s.do("agent get /station/1 notes"), `{"door":"stuck"}`+"\n")
	wantText(t, s.do("agent get /city total"), "12\n")
	s.do("produce readings --key 2 -f", s.file(`{"bikes":1}`))
	s.awaitOutput("agent get /city total", "6\n")
	if writes := strings.Count(s.do("consume agent.station -Bd -F {{key}}"), "/station/1 bikes"); writes != 1 {
		t.Errorf("the feed wrote one reading %d times", writes)
	}

	s.setenv("LEAT_TOKEN", known.Token)
	wantText(t, s.do("consume t -T 1 -d -F {{offset}}:{{value}}"), "5:new\n")
	s.expect("consume prices -Bd", 1, "may not")
}

// wantRetriesKnown turns the clock back, since a log forgets its producers after a week.
func wantRetriesKnown(s *shell, dir string, known facts) {
	t := s.t
	store, err := storage.Open(filepath.Join(dir, archivedData, "logs"), storage.Options{Now: func() time.Time { return known.Written }})
	check(t, err)
	defer func() { check(t, store.Close()) }()
	retries := 0
	for _, id := range store.Logs() {
		log, err := store.OpenLog(id, storage.LogConfig{})
		check(t, err)
		check(t, log.Damage())
		offsets := log.Offsets()
		if offsets.Start == offsets.Appended {
			continue
		}
		data, err := log.Read(offsets.Appended-1, offsets.Appended, 1, func(size int) []byte { return make([]byte, size) })
		check(t, err)
		last, _, err := batch.Cut(data)
		check(t, err)
		if last.ProducerID() == batch.NoProducer {
			continue
		}
		original, isRetry := log.Original(last)
		wantText(t, fmt.Sprint(id, original.End, isRetry), fmt.Sprint(id, offsets.Appended, true))
		retries++
	}
	if retries < len(known.Records) {
		t.Fatalf("only %d of %d logs have a producer", retries, len(known.Records))
	}
}
