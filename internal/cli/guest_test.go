package cli_test

import (
	"io"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/leatstream/leat/internal/transform/wasmtest"
)

func TestAMisbehavingModuleEndsOnlyItsOwnStream(t *testing.T) {
	t.Parallel()
	for name, wasm := range map[string][]byte{
		"spin":   wasmtest.Loop(),
		"trap":   wasmtest.Trap(),
		"badlen": wasmtest.MisstateOutput(),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShellWithTopic(t)
			s.produce("a\n")
			s.run("sm", "create", name, "--wasm-file", s.file(string(wasm)))
			faulty, plain := s.command("consume", "t", "-B", "--sm", name).start(), s.command("consume", "t", "-B", "-n", "3").start()
			faulty.stdout.await("a\n")

			s.produce(wasmtest.Trigger + "\n")
			plain.stdout.await(wasmtest.Trigger)
			faulty.wantExit(1, `"`+name+`".*offset 1\b`)
			wantText(t, faulty.stdout.String(), "a\n")
			s.produce("b\n")
			plain.wantExit(0)
		})
	}
}

func TestTheMemoryOfAGreedyModuleComesBack(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	s.produce(wasmtest.Trigger + "\n")
	grow := s.file(string(wasmtest.HoardMemory()))
	for range 10 {
		s.command("consume", "t", "-B", "--smartmodule-path", grow).start().wantExit(1, "offset 0.*memory")
	}

	const mostKiB = 200 << 10 // less than one such module takes
	pid, residentKiB := strconv.Itoa(s.node().PID), 0
	if !eventually(func() bool {
		output, err := exec.Command("ps", "-o", "rss=", "-p", pid).Output()
		check(t, err)
		residentKiB, err = strconv.Atoi(strings.TrimSpace(string(output)))
		check(t, err)
		return residentKiB < mostKiB
	}) {
		t.Errorf("the node still holds %d KiB", residentKiB)
	}
}

func TestASlowReaderGetsEveryOutputOnceInOrder(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	all := sequence(100_000)
	s.produce(all)
	consumer := s.command("consume", "t", "-Bd", "--smartmodule-path", s.file(string(wasmtest.Repeat(t))), "-e", "times=2")
	out := consumer.pipeOut()
	consumer.start()
	got, err := io.ReadAll(iotest.OneByteReader(out))
	check(t, err)
	consumer.wantExit(0)

	var want strings.Builder
	for line := range strings.Lines(all) {
		want.WriteString(line + line)
	}
	wantText(t, string(got), want.String())
}
