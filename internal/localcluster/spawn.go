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

// spawn runs this program as the node's server, and leaves it running once it is ready.
func (n *node) spawn(ctx context.Context, listen Addresses) (Addresses, error) {
	cmd, err := n.command(listen)
	if err != nil {
		return Addresses{}, err
	}
	log, err := os.OpenFile(n.logPath(), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return Addresses{}, err
	}
	defer log.Close()
	logStart, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return Addresses{}, err
	}
	cmd.Stderr = log
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return Addresses{}, err
	}
	if err := cmd.Start(); err != nil {
		return Addresses{}, err
	}
	defer stdout.Close()
	defer context.AfterFunc(ctx, func() { stdout.Close() })()

	var ready Addresses
	if json.NewDecoder(stdout).Decode(&ready) == nil {
		return ready, cmd.Process.Release()
	}
	_ = cmd.Process.Kill() // it has ended already, unless ctx has
	exit := cmd.Wait()
	if ctx.Err() != nil {
		return Addresses{}, ctx.Err()
	}
	return Addresses{}, fmt.Errorf("node %d did not start: %s (its log is %s)", n.ID, lastWords(log, logStart, exit), n.logPath())
}

func (n *node) command(listen Addresses) (*exec.Cmd, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, "server", "--id", strconv.Itoa(n.ID), "--data-dir", n.dataDir(),
		"--listen", listen.Addr, "--http", listen.HTTP, "--"+ClaimFlag, n.claimPath())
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
