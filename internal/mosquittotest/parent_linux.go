package mosquittotest

import "syscall"

// endWithParent keeps a test that times out from leaving its server behind.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
