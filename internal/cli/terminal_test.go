package cli_test

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

const (
	ctrlC = "\x03"
	ctrlD = "\x04"
)

// A terminal is a process as a person sees it. Its screen is its stderr transcript.
type terminal struct {
	*process
	keyboard *os.File
	screen   *transcript
	closed   chan struct{}
}

func (s *shell) terminal(args ...string) *terminal { return onTerminal(s.command(args...), nil) }

// onTerminal starts a process with a terminal for all its streams, or all but its output.
func onTerminal(p *process, stdout *os.File) *terminal {
	keyboard, tty, err := pty.Open()
	check(p.t, err)
	check(p.t, pty.Setsize(tty, &pty.Winsize{Rows: 24, Cols: 80}))
	p.Stdin, p.Stdout, p.Stderr, p.given = tty, tty, tty, append(p.given, tty)
	if stdout != nil {
		p.Stdout = stdout
	}
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	term := &terminal{process: p.start(), keyboard: keyboard, screen: p.stderr, closed: make(chan struct{})}
	go func() {
		defer close(term.closed)
		_, _ = io.Copy(term.screen, keyboard) // the end of a terminal is an error
	}()
	p.t.Cleanup(func() {
		<-term.closed
		keyboard.Close()
	})
	return term
}

func (term *terminal) press(keys string) { write(term.t, term.keyboard, keys) }

func (term *terminal) wantExit(status int, patterns ...string) {
	term.t.Helper()
	term.process.wantExit(status)
	<-term.closed
	term.process.wantExit(status, patterns...)
}

func (term *terminal) finalScreen() string {
	term.t.Helper()
	term.wantExit(0)
	return strings.ReplaceAll(term.screen.String(), "\r\n", "\n")
}

func TestTypedLinesAreAcknowledgedOneByOne(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	term := s.terminal("produce", "t")
	term.screen.await(`^> $`)
	term.press("hello\n")
	term.screen.await(`Ok!\r\n> $`)
	wantText(t, s.run("consume", "t", "-Bd"), "hello\n")
	term.press(ctrlD)
	term.wantExit(0)

	term = s.terminal("produce", "t")
	term.press("again\n")
	term.screen.await(`Ok!\r\n> $`)
	term.press("half a line" + ctrlC)
	term.wantExit(0, "0 of 1 record went unacknowledged")
	wantText(t, s.run("consume", "t", "-Bd"), "hello\nagain\n")
}

func TestControlBytesAreEscapedOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	const record = "k\a=\x1b[2Jé\t\x00\xff\u009b\n"
	s.run("produce", "t", "--key-separator", "=", "-f", s.file(record))

	wantText(t, s.run("consume", "t", "-Bd", "-F", "{{key}}={{value}}"), record)
	wantText(t, s.terminal("consume", "t", "-Bd", "-k").finalScreen(),
		"Consuming records from 't' starting from the beginning of log\n"+`[k\x07] \x1b[2Jé`+"\t"+`\x00\xff\xc2\x9b`+"\n")
	s.terminal("consume", "t", "-Bd", "-O", "jsonl").wantExit(0, `"key":"k\\u0007","value_base64":`)
}

func TestTruncateCutsToTheTerminalsWidth(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	s.produce(strings.Repeat("x", 200) + "\n")
	s.terminal("consume", "t", "-c", "app", "--end", "0", "--truncate").
		wantExit(0, "starting where 'app' left off", `\nx{79}…\r\nReached offset 0`)
}

func TestConsumeFollowsFromTheEndUntilCtrlC(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	s.produce("before\n")
	term := s.terminal("consume", "t")
	term.screen.await("Consuming records from 't'")
	s.produce("after\n")
	term.screen.await("after")
	term.press(ctrlC)
	if screen := term.finalScreen(); strings.Contains(screen, "before") {
		t.Errorf("it printed an old record: %q", screen)
	}
}

func TestDeletingAsksOnATerminal(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	for _, refusal := range []string{"\n", "n\n", ctrlD, ctrlC} {
		s.answer(refusal, "topic delete t").wantExit(1, "nothing was deleted")
	}
	s.answer("n\n", "sm delete m").wantExit(1, "nothing was deleted")
	s.answer("n\n", "profile delete local").wantExit(1, "nothing was deleted")
	s.answer("n\n", "cluster delete").wantExit(1, "nothing was deleted")

	s.answer("y\n", "topic delete t").wantExit(0, `topic "t" deleted`)
	s.run("topic", "create", "t")
	wantText(t, s.terminal("topic", "delete", "t", "--force").finalScreen(), "topic \"t\" deleted\n")
	s.answer("YES\n", "cluster delete").wantExit(0, "the local cluster is deleted")
}

func TestConsumeToAFileShowsProgressOnATerminal(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	out, err := os.Create(s.file(""))
	check(t, err)
	defer out.Close()
	consumer := onTerminal(s.command("consume", "t", "-B"), out)
	consumer.screen.await("Consuming from t")
	consumer.press(ctrlC)
	consumer.wantExit(0)
}

func TestProduceFromAFileShowsProgressOnATerminal(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	link := newLink(t)
	_, node := s.server("--data-dir", t.TempDir())
	link.leadTo(node.Addr)
	s.setenv("LEAT_CLUSTER", link.address())
	s.run("topic", "create", "t")

	// Enough gets through to connect, and the rest only once the bar is up.
	release := link.holdAfter(64 << 10)
	term := s.terminal("produce", "t", "-f", s.file(sequence(100_000)))
	term.screen.await(`Producing to t +\d+%`)
	release()
	if screen := term.finalScreen(); !strings.HasSuffix(screen, " \r") {
		t.Errorf("the bar was not erased: %q", screen)
	}
}
