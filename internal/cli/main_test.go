package cli_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"github.com/leatstream/leat/internal/cli"
)

// TestMain puts this binary on PATH as leat, so that tests run it as users do.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"leat": func() { os.Exit(cli.Main()) }})
}

// leatVariables keep a test away from the developer's own profiles and cluster.
func leatVariables(home, cluster string) []string {
	return []string{"LEAT_HOME=" + home, "LEAT_CLUSTER=" + cluster, "GORACE=atexit_sleep_ms=0"}
}

func environmentWithoutLeat() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "LEAT_") })
}

// refusingAddress holds a loopback port without listening on it, so that
// connections are refused and no other program can be reached by mistake.
func refusingAddress(t testing.TB) string {
	t.Helper()
	syscall.ForkLock.RLock()
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	unix.CloseOnExec(fd)
	syscall.ForkLock.RUnlock()
	check(t, err)
	t.Cleanup(func() { unix.Close(fd) })
	check(t, unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := unix.Getsockname(fd)
	check(t, err)
	return fmt.Sprintf("127.0.0.1:%d", bound.(*unix.SockaddrInet4).Port)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sequence is the output of seq.
func sequence(n int) string {
	var text []byte
	for i := range int64(n) {
		text = append(strconv.AppendInt(text, i+1, 10), '\n')
	}
	return string(text)
}
