//go:build !linux

package mosquittotest

import "syscall"

func endWithParent() *syscall.SysProcAttr { return nil }
