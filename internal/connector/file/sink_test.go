package file_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/connector/connectortest"
	"github.com/leatstream/leat/internal/recordio"
)

const out = "new/folder/out"

func (s *site) sink(top, settings string, values ...string) *connectortest.Run {
	connectortest.Produce(s.t, s.client, s.topic, values...)
	return s.Start(s.t, s.client, s.config("file-sink", top, settings))
}

func (s *site) read(name string) string {
	text, err := os.ReadFile(s.path(name))
	s.must(err)
	return string(text)
}

func (s *site) expectFile(name, want string) {
	if s.t.Helper(); s.read(name) != want {
		s.t.Errorf("%s has %q, want %q", name, s.read(name), want)
	}
}

func TestTheSinkGoesOnAfterATornLine(t *testing.T) {
	s := newSite(t)
	run := s.sink("", "", "one", "", "\xfftwo")
	run.AwaitRecords(3)
	s.must(run.Stop())
	s.add(out, "thr")
	s.sink("", "", "three").AwaitRecords(1)
	s.expectFile(out, "one\n\n\xfftwo\nthr\nthree\n")
}

func TestTheSinkRefusesALineBreakUnlessInJSONL(t *testing.T) {
	s := newSite(t)
	if err := s.sink("", "", "one", "t\nwo", "three").Wait(); err == nil || !strings.Contains(err.Error(), "line break") {
		t.Fatal(err)
	}
	run := s.sink("on-error: skip", "")
	run.AwaitRecords(1)
	s.must(run.Stop())
	s.expectFile(out, "one\nthree\n")

	s.must(os.Remove(s.path(out)))
	connectortest.ProduceRecords(t, s.client, s.topic, client.Record{Key: []byte("k"), Value: []byte("f\nour")})
	s.sink("", "format: jsonl").AwaitRecords(1)
	record, err := new(recordio.JSONLineParser).Parse([]byte(s.read(out)))
	if err != nil || string(record.Key) != "k" || string(record.Value) != "f\nour" {
		t.Errorf("the file has %q: %v", s.read(out), err)
	}
}

func TestTheSinkRotatesBySize(t *testing.T) {
	s := newSite(t)
	s.sink("", "rotate-size: 8", "one", "two", "larger than a file", "3", "4", "5", "6", "7").AwaitRecords(8)
	rotated, _ := filepath.Glob(s.path(out) + ".*")
	var texts []string
	for _, path := range rotated {
		texts = append(texts, s.read("new/folder/"+filepath.Base(path)))
	}
	if want := []string{"one\ntwo\n", "larger than a file\n", "3\n4\n5\n6\n"}; !slices.Equal(texts, want) {
		t.Errorf("the rotated files have %q", texts)
	}
	s.expectFile(out, "7\n")
}

func TestTheSinkFollowsLogrotate(t *testing.T) {
	s := newSite(t)
	run := s.sink("", "", "one")
	run.AwaitRecords(1)
	s.must(os.Rename(s.path(out), s.path("old")))
	connectortest.Produce(t, s.client, s.topic, "two")
	run.AwaitRecords(2)
	s.expectFile("old", "one\n")
	s.expectFile(out, "two\n")

	s.must(os.Truncate(s.path(out), 0))
	connectortest.Produce(t, s.client, s.topic, "three")
	run.AwaitRecords(3)
	s.expectFile(out, "three\n")
}

func TestTheSinkTakesOnlyAPlainFile(t *testing.T) {
	for name, create := range map[string]func(string) error{
		"regular file": func(path string) error { return syscall.Mkfifo(path, 0o600) },
		"executable":   func(path string) error { return os.WriteFile(path, []byte("#!/bin/sh\n"), 0o700) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.must(os.MkdirAll(filepath.Dir(s.path(out)), 0o700))
			s.must(create(s.path(out)))
			if err := s.sink("", "", "one").Wait(); err == nil || !strings.Contains(err.Error(), name) {
				t.Error(err)
			}
		})
	}
}
