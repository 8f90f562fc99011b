package wire

import "syscall"

// stopPacing picks Reno, which every kernel has and any user may choose.
func stopPacing(socket uintptr) {
	_ = syscall.SetsockoptString(int(socket), syscall.IPPROTO_TCP, syscall.TCP_CONGESTION, "reno") // only speed is at stake
}
