package file_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/connector/connectortest"
)

func TestLinesAreWholeAndNamed(t *testing.T) {
	s := newSite(t)
	long := strings.Repeat("x", 600<<10)
	s.add("a.log", "\ufeffone\r\n\n"+long+"\n\xff\rtwo\nhal")
	s.add("a.txt", "not in the pattern\n")
	s.add(".hidden.log", "hidden\n")
	run := s.source(`pattern: "*.log"`)
	s.awaitLog(run, "waits for its line break")
	s.add("a.log", "f\r")
	s.add("a.log", "\n")
	s.expect(run, "one", "", long, "\xff\rtwo", "half")
	for _, r := range connectortest.Records(t, s.client, s.topic, connectortest.All) {
		if len(r.Headers) != 1 || r.Headers[0].Key != "file" || string(r.Headers[0].Value) != "a.log" || r.Value == nil {
			t.Errorf("offset %d has headers %q, and is a tombstone: %t", r.Offset, r.Headers, r.Value == nil)
		}
	}
}

func TestAnUnendedLineIsSentIfAsked(t *testing.T) {
	s := newSite(t)
	s.add("a", "one\ntwo")
	s.expect(s.source("unended-line: send"), "one", "two")
}

// Each change comes after "one" was read from app.log, while the source is up and while it is down.
func TestRotation(t *testing.T) {
	rename := func(s *site) {
		s.add("app.log", "two\n")
		s.must(os.Rename(s.path("app.log"), s.path("app.log.1")))
		s.add("app.log", "three\n")
	}
	copyTruncate := func(s *site) {
		s.add("app.log", "two\n")
		s.add("app.log.1", "one\ntwo\n")
		s.must(os.Truncate(s.path("app.log"), 0))
		s.add("app.log", "three\n")
		s.must(os.Chtimes(s.path("app.log"), time.Time{}, time.Now().Add(time.Second))) // so that the copy is older
	}
	for name, c := range map[string]struct {
		pattern  string
		change   func(*site)
		want     []string
		onlyDown bool
	}{
		"growth":                        {"app.log", func(s *site) { s.add("app.log", "two\n") }, []string{"two"}, false},
		"rename out of the pattern":     {"app.log", rename, []string{"two", "three"}, false},
		"rename within the pattern":     {"app.log*", rename, []string{"two", "three"}, false},
		"copytruncate":                  {"app.log", copyTruncate, []string{"two", "three"}, false},
		"copytruncate into the pattern": {"app.log*", copyTruncate, []string{"two", "three"}, true},
		"rewritten to the same size": {"app.log", func(s *site) {
			s.must(os.WriteFile(s.path("app.log"), []byte("two\n"), 0o600))
		}, []string{"two"}, false},
		"truncated under a writer that keeps its offset": {"app.log", func(s *site) {
			s.must(os.WriteFile(s.path("app.log"), []byte("\x00\x00\x00\x00two\n"), 0o600))
		}, []string{"two"}, false},
		"a new file that begins alike, likely with the inode": {"app.log", func(s *site) {
			s.must(os.Remove(s.path("app.log")))
			s.add("app.log", "one\ntwo\n")
		}, []string{"one", "two"}, false},
		"rotated without a last line break": {"app.log", func(s *site) {
			s.add("app.log", "two")
			s.must(os.Rename(s.path("app.log"), s.path("old")))
		}, []string{"two"}, false},
	} {
		for _, down := range []bool{true, false} {
			if c.onlyDown && !down {
				continue
			}
			t.Run(fmt.Sprint(name, ", down ", down), func(t *testing.T) {
				s, settings := newSite(t), "pattern: "+c.pattern
				s.add("app.log", "one\n")
				run := s.source(settings)
				if run.AwaitRecords(1); down {
					s.must(run.Stop())
					c.change(s)
					run = s.source(settings)
				} else {
					c.change(s)
				}
				want := append([]string{"one"}, c.want...)
				s.expect(run, want...)
				s.add("app.log", "end\n")
				s.expect(s.source(settings), append(want, "end")...)
			})
		}
	}
}

func TestALogThatRotatesTwiceUnseen(t *testing.T) {
	rename := func(s *site, to string) { s.must(os.Rename(s.path("app.log"), s.path(to))) }
	for name, rotate := range map[string]func(s *site, to string){
		"rename": rename,
		"copytruncate": func(s *site, to string) {
			text, err := os.ReadFile(s.path("app.log"))
			s.must(err)
			s.add(to, string(text))
			s.must(os.Truncate(s.path("app.log"), 0))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, now := newSite(t), time.Now()
			date := func(name string, hours time.Duration) {
				s.must(os.Chtimes(s.path(name), time.Time{}, now.Add(hours*time.Hour)))
			}
			s.add("app.log.9", "from before the source\n")
			date("app.log.9", -1)
			s.add("app.log", "one\n")
			s.expect(s.source("pattern: app.log"), "one")
			for i, to := range []string{"app.log.3", "app.log-2027-01-02", "app.log.2.gz", "app.log.1"} {
				s.add("app.log", fmt.Sprintln("in", to))
				rotate(s, to)
				date(to, time.Duration(i+1))
			}
			s.add("app.log.bak", "no rotation\n")
			date("app.log.bak", 5)
			s.add("app.log", "two\n")
			date("app.log", 6)
			run, want := s.source("pattern: app.log"), []string{"one", "in app.log.3", "in app.log-2027-01-02", "in app.log.1", "two"}
			run.Await(func(connectortest.Status) bool {
				return slices.Contains(connectortest.Values(t, s.client, s.topic, connectortest.All), "two")
			})
			if s.expect(run, want...); !strings.Contains(run.Log(), "file=app.log.2.gz") {
				t.Error("the compressed file is passed over in silence")
			}
			s.add("app.log", "end\n")
			s.expect(s.source("pattern: app.log"), append(want, "end")...)
		})
	}
}

func TestACopyWaitsForItsOriginalToBeTruncated(t *testing.T) {
	s := newSite(t)
	s.add("app.log", "one\n")
	run := s.Start(t, s.client, s.config("file-source", "", "interval: 5ms, settle: 1m"))
	run.AwaitRecords(1)
	s.add("app.log.1", "one\n")
	s.add("other", "two\n")
	run.AwaitRecords(2)
	s.must(os.WriteFile(s.path("app.log"), []byte("three\n"), 0o600))
	s.expect(run, "one", "two", "three")
}

func TestADeletedFileIsReadToItsEnd(t *testing.T) {
	s := newSite(t)
	writer, err := os.Create(s.path("app.log"))
	s.must(err)
	defer writer.Close()
	fmt.Fprintln(writer, "one")
	run := s.Start(t, s.client, s.config("file-source", "", "interval: 5ms, settle: 1m"))
	run.AwaitRecords(1)
	s.must(os.Remove(writer.Name()))
	s.add("next.log", "two\n")
	run.AwaitRecords(2)
	fmt.Fprintln(writer, "three")
	writer.Close()
	s.expect(run, "one", "two", "three")
}

func TestAPlaceIsSavedOnlyForWhatIsStored(t *testing.T) {
	s := newSite(t)
	s.add("a", "one\n")
	config, err := s.Parse(s.config("file-source", "", "interval: 5ms"))
	s.must(err)
	env := &connector.Env{Files: connector.Files{Dir: s.FilesDir}, StateDir: s.StateDir, MaxRecordBytes: 100}
	if err := config.Settings.(connector.Source).Read(t.Context(), env, brokenOutlet{}); err != errBroken { //nolint:errorlint // it is passed on as it is
		t.Fatal(err)
	}
	s.expect(s.source(""), "one")
}

func TestWholeFiles(t *testing.T) {
	s := newSite(t)
	const binary = "\ufeff\x00\xff\r\nno end"
	s.add("a", binary)
	s.add("b", "")
	upload, err := os.Create(s.path("c"))
	s.must(err)
	defer upload.Close()
	fmt.Fprint(upload, "first half, ")
	s.add("d", "later")
	run := s.source("record: file")
	run.AwaitRecords(3)
	fmt.Fprint(upload, "second half")
	upload.Close()
	want := []string{binary, "", "later", "first half, second half"}
	s.expect(run, want...)

	s.must(os.Rename(s.path("a"), s.path("renamed")))
	s.add("d", " and changed")
	s.expect(s.source("record: file"), append(want, "later and changed")...)
}

func TestManyFiles(t *testing.T) {
	s := newSite(t)
	var want []string
	for i := range 1100 {
		want = append(want, fmt.Sprintf("%04d", i))
		s.add(want[i], want[i]+"\n")
	}
	s.expect(s.source(""), want...)
	s.add("last", "last\n")
	s.expect(s.source(""), append(want, "last")...)
}

func TestWhatIsTooLongFollowsOnError(t *testing.T) {
	for record, want := range map[string][]string{"line": {"before", "after", "b"}, "file": {"b\n"}} {
		t.Run(record, func(t *testing.T) {
			s := newSite(t)
			s.add("a", "before\n")
			s.must(os.Truncate(s.path("a"), 3<<20))
			for _, topic := range []string{s.topic, "failed-" + s.topic} {
				s.must(s.client.Admin().CreateTopic(t.Context(), topic, client.MaxRecordSize(1<<20)))
			}
			s.add("a", "\nafter\n")
			s.add("b", "b\n")
			settings := "settle: 10ms, interval: 5ms, record: " + record
			err := s.Start(t, s.client, strings.Replace(s.config("file-source", "", settings), "topic: ", "topic: failed-", 1)).Wait()
			if err == nil || !strings.Contains(err.Error(), `"a" is over the limit`) {
				t.Fatal(err)
			}
			s.expect(s.Start(t, s.client, s.config("file-source", "on-error: skip", settings)), want...)
		})
	}
}

func TestWhatIsNotAFileInTheFolderIsPassedOver(t *testing.T) {
	for record, want := range map[string]string{"line": "plain", "file": "plain\n"} {
		t.Run(record, func(t *testing.T) {
			s := newSite(t)
			outside := s.outside()
			s.must(syscall.Mkfifo(s.path("fifo"), 0o600))
			s.must(os.Symlink(outside, s.path("absolute")))
			s.must(os.Symlink("../outside/private", s.path("relative")))
			s.must(os.Symlink("loop", s.path("loop")))
			s.must(os.Symlink("plain", s.path("same")))
			s.must(os.Mkdir(s.path("folder"), 0o700))
			passedOver := []string{"fifo", "absolute", "relative", "loop"}
			if record == "line" {
				s.add("old.gz", "\x1f\x8b\n")
				s.add("wide", "\xff\xfea\x00\n\x00")
				passedOver = append(passedOver, "old.gz", "wide")
			}
			s.add("plain", "plain\n")
			run := s.source("record: " + record)
			s.expect(run, want)
			for _, name := range passedOver {
				if n := strings.Count(run.Log(), "file="+name); n != 1 {
					t.Errorf("%s is logged %d times", name, n)
				}
			}
		})
	}
}

func TestNoPathLeavesTheFilesDir(t *testing.T) {
	s := newSite(t)
	private := s.outside()
	s.must(os.Symlink(filepath.Dir(private), s.path("absolute")))
	s.must(os.Symlink("../outside", s.path("relative")))
	s.must(os.Symlink("../outside/new", s.path("dangling")))
	folders := []string{"../outside", "x/../../outside", filepath.Dir(private), "absolute", "relative"}
	refused := func(kind, path string) {
		text := fmt.Sprintf("{name: c, type: %s, topic: %s, parameters: {path: %q}}", kind, s.topic, path)
		if err := s.Start(t, s.client, text).Wait(); err == nil || !strings.Contains(err.Error(), "outside the node's --files-dir") {
			t.Errorf("%s of %s: %v", kind, path, err)
		}
	}
	connectortest.Produce(t, s.client, s.topic, "record")
	for _, folder := range folders {
		refused("file-source", folder)
		refused("file-sink", folder+"/private")
		refused("file-sink", folder+"/new/new")
	}
	refused("file-sink", "dangling")
	left, _ := filepath.Glob(filepath.Dir(private) + "/*")
	text, _ := os.ReadFile(private)
	values := connectortest.Values(t, s.client, s.topic, connectortest.All)
	if len(left) != 1 || string(text) != "private\n" || !slices.Equal(values, []string{"record"}) {
		t.Errorf("outside are %q, with %q; the topic has %q", left, text, values)
	}
}

func TestMistakes(t *testing.T) {
	for settings, want := range map[string]string{
		"":                          `"path" is required`,
		`path: a, pattern: "["`:     "must be a pattern",
		`path: a, pattern: "../*"`:  "must be a pattern",
		"path: a, record: sentence": "file, line",
		"path: a, patern: b":        `did you mean "pattern"`,
	} {
		_, err := connectortest.Parse("{name: c, type: file, topic: t, parameters: {" + settings + "}}")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", settings, err)
		}
	}
}

func (s *site) awaitLog(run *connectortest.Run, text string) {
	run.Await(func(connectortest.Status) bool { return strings.Contains(run.Log(), text) })
}

func TestRandomWritesRotationsAndRestarts(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s, random := newSite(t), rand.New(rand.NewPCG(seed, 0))
			const settings = "pattern: app.log*"
			run := s.source(settings)
			var want []string
			for step := range 300 {
				line := fmt.Sprintf("%03d%s", step, strings.Repeat("-", random.IntN(700)))
				cut := random.IntN(len(line))
				s.add("app.log", line[:cut])
				s.add("app.log", line[cut:]+"\n")
				want = append(want, line)
				switch random.IntN(30) {
				case 0, 1:
					s.must(os.Rename(s.path("app.log"), s.path(fmt.Sprint("app.log.", step))))
				case 2:
					s.must(run.Stop())
					run = s.source(settings)
				case 3, 4:
					connectortest.Values(t, s.client, s.topic, len(want))
				}
			}
			connectortest.Values(t, s.client, s.topic, len(want))
			s.must(run.Stop())
			got := connectortest.Values(t, s.client, s.topic, connectortest.All)
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("the topic's %d lines are not the %d that were written", len(got), len(want))
			}
		})
	}
}
