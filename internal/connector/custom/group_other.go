//go:build !linux

package custom

import (
	"os/exec"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// startTied starts a command whose process group is killed by untie.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }, cmd.Start()
}
