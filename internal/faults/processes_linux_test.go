package faults

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/faultnet"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/internal/wire"
	"github.com/leatstream/leat/storage"
)

const raceSettings = "GORACE=halt_on_error=1 atexit_sleep_ms=0"

// processes is a system of `leat server` processes on real disks.
type processes struct {
	nodetest.Guard
	*testcluster.Observer
	t       *testing.T
	root    string
	sites   []site
	running map[int]*process
}

// A site is where a node runs.
type site struct {
	address string
	enter   []string // what its command line begins with
	flags   []string
	typed   *typed // if set, it takes the place of the usual command line
}

// typed is a shell command that runs a node.
type typed struct {
	command, dir, dataDir string
	env                   []string
}

type process struct {
	*exec.Cmd
	ready chan bool // whether it got as far as serving
}

func startProcesses(t *testing.T, guard nodetest.Guard, sites []site, observing ...grpc.DialOption) *processes {
	t.Helper()
	p := &processes{Guard: guard, t: t, root: t.TempDir(), sites: sites, running: map[int]*process{}}
	var err error
	p.Observer, err = testcluster.NewObserver(p.Addrs(), p.Dial, observing...)
	p.Must(err)
	t.Cleanup(func() {
		for id := range p.running {
			p.Kill(id)
		}
		p.Must(p.Close())
	})
	p.Start(p.IDs()...)
	p.Must(p.AwaitHealthy(p.Ctx))
	return p
}

// onLoopback returns sites whose ports nothing else is given while their nodes are down.
// Linux lets a node listen on a port that is bound in this way.
func onLoopback(t *testing.T, guard nodetest.Guard, nodes int) (sites []site) {
	t.Helper()
	for range nodes {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		guard.Must(err)
		t.Cleanup(func() { unix.Close(fd) })
		guard.Must(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1))
		guard.Must(unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
		bound, err := unix.Getsockname(fd)
		guard.Must(err)
		sites = append(sites, site{address: fmt.Sprintf("127.0.0.1:%d", bound.(*unix.SockaddrInet4).Port)})
	}
	return sites
}

// child returns a command that dies with this process, however that ends.
func child(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func (p *processes) IDs() (ids []int) {
	for i := range p.sites {
		ids = append(ids, i+1)
	}
	return ids
}

func (p *processes) Addrs() (addresses []string) {
	for _, s := range p.sites {
		addresses = append(addresses, s.address)
	}
	return addresses
}

func (p *processes) Dial(ctx context.Context, address string) (net.Conn, error) {
	return wire.DialTCP(ctx, address)
}

func (p *processes) NewHost() *faultnet.Host { return new(faultnet.Network).NewHost() }

func (p *processes) dataDir(id int) string {
	if typed := p.sites[id-1].typed; typed != nil {
		return typed.dataDir
	}
	return filepath.Join(p.root, strconv.Itoa(id))
}

func (p *processes) Start(ids ...int) {
	p.t.Helper()
	for _, id := range ids {
		p.launch(id)
	}
	for _, id := range ids {
		select {
		case ready := <-p.running[id].ready:
			if !ready {
				p.t.Fatalf("node %d has exited", id)
			}
		case <-p.Ctx.Done():
			p.t.Fatalf("node %d has not started", id)
		}
	}
}

func (p *processes) command(id int) *exec.Cmd {
	s := p.sites[id-1]
	if s.typed != nil {
		cmd := child(slices.Concat(s.enter, []string{"bash", "-c", "exec " + s.typed.command})...)
		cmd.Dir, cmd.Env = s.typed.dir, s.typed.env
		return cmd
	}
	self, err := os.Executable()
	p.Must(err)
	cmd := child(slices.Concat(s.enter, []string{
		self, "server", "--id", strconv.Itoa(id), "--data-dir", p.dataDir(id),
		"--listen", s.address, "--http", "127.0.0.1:0", "--peers", strings.Join(p.Addrs(), ","),
	}, s.flags)...)
	cmd.Env = []string{runAs + "=1", "LEAT_HOME=" + p.root, raceSettings}
	return cmd
}

func (p *processes) launch(id int) {
	p.t.Helper()
	cmd := p.command(id)
	cmd.Stderr = labelled{p.t.Output(), fmt.Sprintf("node %d: ", id)}
	stdout, err := cmd.StdoutPipe()
	p.Must(err)
	p.Must(cmd.Start())
	ready := make(chan bool, 1)
	p.running[id] = &process{cmd, ready}
	go func() { ready <- bufio.NewScanner(stdout).Scan() }()
}

// labelled says whose each write is.
type labelled struct {
	to    io.Writer
	label string
}

func (l labelled) Write(text []byte) (int, error) {
	_, err := fmt.Fprintf(l.to, "%s%s", l.label, text)
	return len(text), err
}

func (p *processes) signal(id int, signal syscall.Signal) {
	p.t.Helper()
	p.Must(p.running[id].Process.Signal(signal))
}

// end signals a node, and checks how it exits, which also shows an earlier crash.
func (p *processes) end(id int, signal syscall.Signal, want string) {
	p.t.Helper()
	p.signal(id, signal)
	node := p.running[id]
	delete(p.running, id)
	if signal != syscall.SIGKILL {
		defer context.AfterFunc(p.Ctx, func() { _ = node.Process.Kill() })()
	}
	_ = node.Wait() // its state says more
	if got := node.ProcessState.String(); got != want {
		p.t.Errorf("node %d ended with %s", id, got)
	}
}

func (p *processes) Stop(id int) { p.end(id, syscall.SIGTERM, "exit status 0") }

func (p *processes) Kill(id int) { p.end(id, syscall.SIGKILL, "signal: killed") }

func (p *processes) Wipe(id int) { p.Must(os.RemoveAll(p.dataDir(id))) }

func (p *processes) Replica(id int, log storage.LogID) nodetest.Replica {
	return nodetest.ReplicaIn(storage.OS(), p.dataDir(id), log)
}
