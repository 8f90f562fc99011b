package servertest

import (
	"cmp"
	"os/exec"
	"syscall"
)

func endWithParent(cmd *exec.Cmd, signal syscall.Signal) {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Pdeathsig = signal
}
