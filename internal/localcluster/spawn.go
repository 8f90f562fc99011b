package localcluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// spawn runs the node's server, and leaves it running once it is ready. Otherwise no process is left.
func (n *node) spawn(ctx context.Context, cmd *exec.Cmd) error {
	log, err := os.OpenFile(n.logPath(), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	logStart, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	cmd.Stderr = log
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer stdout.Close()
	defer context.AfterFunc(ctx, func() { stdout.Close() })()

	if json.NewDecoder(stdout).Decode(new(Addresses)) == nil {
		return cmd.Process.Release()
	}
	_ = cmd.Process.Kill() // it has ended already, unless ctx has
	exit := cmd.Wait()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("node %d did not start: %s (its log is %s)", n.ID, lastWords(log, logStart, exit), n.logPath())
}

// command returns this program as a node's server.
func (c *Cluster) command(n *node) (*exec.Cmd, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, "server", "--id", strconv.Itoa(n.ID), "--data-dir", n.dataDir(),
		"--listen", n.Addr, "--http", n.HTTP, "--"+ClaimFlag, n.claimPath())
	cmd.Args = append(cmd.Args, n.flags()...)
	for _, origin := range n.Origins {
		cmd.Args = append(cmd.Args, "--allow-origin", origin)
	}
	if !c.isController(n) {
		cmd.Args = append(cmd.Args, "--roles", "spu")
	}
	if controllers := c.controllers(); !slices.Equal(controllers, []*node{n}) {
		cmd.Args = append(cmd.Args, "--peers", strings.Join(addressesOf(controllers), ","))
	}
	cmd.Dir = n.clusterDir
	// Variables meant for another server must not configure this one.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "LEAT_") })
	// In a session of its own, it outlives this command's terminal and Ctrl-C.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, nil
}

// lastWords returns the error that a server printed after logStart, or else how it exited.
func lastWords(log *os.File, logStart int64, exit error) string {
	const enough = 1 << 20
	text, _ := io.ReadAll(io.NewSectionReader(log, logStart, enough))
	for line := range strings.Lines(string(text)) {
		if message, ok := strings.CutPrefix(line, "leat: "); ok {
			return strings.TrimSpace(message)
		}
	}
	return fmt.Sprint(exit)
}
