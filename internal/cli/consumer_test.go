package cli_test

import (
	"bufio"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

type position struct {
	Next   int `json:"next_offset"`
	Member string
}

func (s *shell) positions() (positions []position) {
	s.t.Helper()
	s.decode(&positions, "consumer", "list")
	return positions
}

func (s *shell) awaitPositions(what string, hold func([]position) bool) {
	s.t.Helper()
	if !eventually(func() bool { return hold(s.positions()) }) {
		s.t.Fatalf("%s: the positions are %v", what, s.positions())
	}
}

// G2
func TestAPositionIsStoredByTimerAndOnCtrlC(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	consumer := s.command("consume", "t", "-B", "-c", "app").start()
	s.produce("1\n")
	s.awaitPositions("the idle consumer has not committed", func(p []position) bool { return len(p) == 1 && p[0].Next == 1 })
	s.expect("consumer delete app", 1, "stop it first")

	s.produce("2\n")
	consumer.stdout.await(`^1\n2\n$`)
	consumer.signal(os.Interrupt)
	consumer.wantExit(0)
	wantText(t, consumer.stderr.String()+s.run("consume", "t", "-Bd", "-c", "app"), "")
}

// G2
func TestOnlyWhatWasWrittenIsCommitted(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	all := sequence(100_000)
	s.produce(all)
	start := func() (*process, *os.File, *bufio.Reader) {
		consumer := s.command("consume", "t", "-c", "app")
		pipe := consumer.pipeOut()
		consumer.start()
		out := bufio.NewReader(pipe)
		_, err := out.Peek(1)
		check(t, err)
		return consumer, pipe, out
	}

	// As with head: the pipe is closed in the middle of the first write.
	consumer, pipe, _ := start()
	pipe.Close()
	consumer.wantExit(0)
	wantText(t, consumer.stderr.String(), "")
	const pipeHolds = 64<<10 + 4<<10 // with what the reader took
	stored := s.positions()[0].Next
	if len(sequence(stored)) > pipeHolds {
		t.Fatalf("%d records are committed, which cannot all have been written", stored)
	}

	// After Ctrl-C, the next run has neither a gap nor a repeat.
	consumer, _, out := start()
	consumer.signal(os.Interrupt)
	got, err := io.ReadAll(out)
	check(t, err)
	consumer.wantExit(0)
	wantText(t, sequence(stored)+string(got)+s.run("consume", "t", "-d", "-c", "app"), all)
}

func TestAGroupSharesPartitions(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.startCluster()
	s.run("topic", "create", "t", "-p", "2")
	members := []*process{s.command("consume", "t", "--group", "g").start(), s.command("consume", "t", "--group", "g").start()}
	s.awaitPositions("the partitions are not shared", func(p []position) bool {
		return len(p) == 2 && p[0].Member != "" && p[1].Member != "" && p[0].Member != p[1].Member
	})
	s.produce("1\n2\n")
	got := []string{members[0].stdout.await(`\d\n`), members[1].stdout.await(`\d\n`)}
	slices.Sort(got)
	wantText(t, strings.Join(got, ""), "1\n2\n")

	members[0].signal(syscall.SIGTERM)
	members[0].wantExit(0)
	s.produce("3\n4\n")
	members[1].stdout.await(`^\d\n(3\n4|4\n3)\n$`)
}

// G3
func TestRetentionPassesAStoppedConsumer(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.startCluster()
	s.run("topic", "create", "t", "--segment-size", "1024", "--retention-time", "forever")
	s.run("produce", "t", "--batch-size", "1KiB", "-f", s.file(sequence(1000)))
	wantText(t, s.run("consume", "t", "-c", "app", "-n", "1"), "1\n")
	s.run("topic", "alter", "t", "--retention-time", "10s")
	if !eventually(func() bool { return s.run("consume", "t", "-Bd") == "" }) {
		t.Fatal("the records did not expire")
	}
	s.expect("consume t -d -c app", 1, `offset 1 .* 1000.*--skip-removed`)
	s.expect("consume t -d -c app --skip-removed", 0, `^offsets 1 to 999 of t/0 have been removed; going on at 1000\n$`)
	s.expect("consume t -d -c app", 0, `^$`)
}

func TestAnOvertakenReaderIsToldHowToStartAgain(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.startCluster()
	s.run("topic", "create", "t", "--compact", "--segment-size", "1024", "--tombstone-time", "1ms")
	produce := func(lines string) { s.run("produce", "t", "-I", "jsonl", "--batch-size", "1", "-f", s.file(lines)) }
	produce(`{"key":"a","value":1}`)
	wantText(t, s.run("consume", "t", "-c", "app", "-d"), "1\n")
	produce(`{"key":"a","value":null}`)
	filler := strings.Repeat(`{"key":"b","value":"`+strings.Repeat("x", 1000)+"\"}\n", 3)
	if !eventually(func() bool {
		produce(filler)
		return !strings.Contains(s.run("consume", "t", "-Bd", "-F", "{{key}}"), "a")
	}) {
		t.Fatal("the tombstone was not dropped")
	}
	s.expect("consume t -c app -d --skip-removed", 1, "start again from the beginning.*`leat consumer reset app --topic t --to beginning`")
	s.run("consumer", "reset", "app", "--topic", "t", "--to", "beginning")
	wantText(t, s.run("consume", "t", "-c", "app", "-n", "1", "-F", "{{key}}"), "b\n")
}
