package cli_test

import (
	"bufio"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestALineFromASlowPipeGoesAtOnce(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	consumer := s.command("consume", "t", "-B").start()
	producer := s.command("produce", "t")
	in := producer.pipeIn()
	producer.start()

	write(t, in, "one\ntw")
	consumer.stdout.await(`^one\n$`)
	write(t, in, "o\n")
	consumer.stdout.await(`^one\ntwo\n$`)
	in.Close()
	producer.wantExit(0)
	consumer.signal(os.Interrupt)
	consumer.wantExit(0)
	wantText(t, producer.stdout.String()+producer.stderr.String()+consumer.stderr.String(), "")
}

func TestConsumeEndsQuietlyWhenItsReaderLeaves(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	s.produce(sequence(200_000))
	for _, args := range [][]string{
		{"-B", "-d"}, // it has more to write
		{"-T", "1"},  // it is waiting, and will never write again
	} {
		consumer := s.command(append([]string{"consume", "t"}, args...)...)
		out := consumer.pipeOut()
		consumer.start()
		_, err := bufio.NewReader(out).ReadString('\n')
		check(t, err)
		out.Close()
		consumer.wantExit(0)
		wantText(t, consumer.stderr.String(), "")
	}
}

func TestInterruptedConsumeEndsOnAWholeRecord(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	all := sequence(500_000)
	s.produce(all)
	consumer := s.command("consume", "t", "-B")
	out := bufio.NewReader(consumer.pipeOut())
	consumer.start()
	_, err := out.Peek(1)
	check(t, err)

	consumer.signal(os.Interrupt)
	got, err := io.ReadAll(out)
	check(t, err)
	consumer.wantExit(0)
	if !strings.HasPrefix(all, string(got)) || got[len(got)-1] != '\n' {
		t.Errorf("the output, which ends with %q, is not the first records", got[max(0, len(got)-20):])
	}
}

func TestConsumeFailsWhenItsOutputIsFull(t *testing.T) {
	t.Parallel()
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip("this system has no /dev/full")
	}
	s := newShellWithTopic(t)
	s.produce("a\n")
	consumer := s.command("consume", "t", "-B")
	consumer.Stdout, consumer.given = full, []*os.File{full}
	consumer.start().wantExit(1, "no space left")
}

func TestConsumeToTheEndGivesUpOnAClusterThatGoesAway(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	s.produce(strings.Repeat(strings.Repeat("x", 1023)+"\n", 32<<10)) // more than is read ahead
	consumer := s.command("consume", "t", "-Bd", "--timeout", "2s")
	out := bufio.NewReader(consumer.pipeOut())
	consumer.start()
	_, err := out.Peek(1)
	check(t, err)

	check(t, syscall.Kill(s.node().PID, syscall.SIGKILL))
	_, err = io.Copy(io.Discard, out)
	check(t, err)
	consumer.wantExit(1, "leat cluster status")
}

func TestProduceAndConsumeRideThroughARestart(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.startCluster()
	s.run("topic", "create", "t", "--segment-size", "256KiB")
	const records = 500_000
	consumer := s.command("consume", "t", "-B", "-c", "app", "-n", "500000", "-F", "{{offset}}").start()
	producer := s.command("produce", "t")
	in := producer.pipeIn()
	producer.start()

	all := sequence(records)
	write(t, in, all[:len(all)/2])
	consumer.stdout.await(`^0\n`)
	check(t, syscall.Kill(s.node().PID, syscall.SIGKILL))
	s.run("cluster", "resume")
	write(t, in, all[len(all)/2:])
	in.Close()

	producer.wantExit(0)
	consumer.wantExit(0)
	wantText(t, consumer.stdout.String(), "0\n"+sequence(records-1))
	wantText(t, s.run("consume", "t", "-Bd"), all)
}

// startProducing returns a produce from a pipe, whose first line is acknowledged.
func startProducing(s *shell, args ...string) (*process, *os.File) {
	producer := s.command(append([]string{"produce", "t"}, args...)...)
	in := producer.pipeIn()
	producer.start()
	write(s.t, in, "1\n")
	wantText(s.t, s.run("consume", "t", "-B", "-n", "1"), "1\n")
	return producer, in
}

func TestInterruptedProduceCountsWhatIsUnacknowledged(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	producer, in := startProducing(s)
	check(t, syscall.Kill(s.node().PID, syscall.SIGSTOP))
	write(t, in, sequence(100_000)) // more than a pipe holds, so some has been read
	producer.signal(os.Interrupt)
	producer.wantExit(1, `10000[01] of 100001 records went unacknowledged \(\d+ may be stored\), and the rest of the input was not read: interrupted`)
}

func TestProduceFromAQuietPipeNoticesThatTheClusterIsGone(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	producer, in := startProducing(s, "--timeout", "2s")
	s.run("cluster", "shutdown")
	write(t, in, "2\n3\n")
	producer.wantExit(1, `[23] of 3 records went unacknowledged`)
}

func TestAnEndlessRecordIsRefusedWithoutWaitingForItsEnd(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.startCluster()
	s.run("topic", "create", "t", "--max-record-size", "1KiB")
	for flag, what := range map[string]string{"--raw=false": "line 1", "--raw": "the input"} {
		producer := s.command("produce", "t", flag)
		in := producer.pipeIn()
		producer.start()
		write(t, in, strings.Repeat("x", 2000))
		producer.wantExit(1, what+" is larger than the topic's max-record-size of 1024 bytes")
	}
}
