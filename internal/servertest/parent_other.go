//go:build !linux

package servertest

import (
	"os/exec"
	"syscall"
)

func endWithParent(*exec.Cmd, syscall.Signal) {}
