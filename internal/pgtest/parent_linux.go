package pgtest

import "syscall"

// endWithParent keeps a test that times out from leaving its server behind.
func endWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGQUIT }
