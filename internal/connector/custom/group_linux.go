package custom

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// startTied starts a command whose process group is killed by untie, or by the death of this process.
//
// Pdeathsig reaches only the child, and not a script's pipeline. So this process holds both ends
// of a pipe, and the kernel is asked to send the group SIGKILL when either sees the other close.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe2", err)
	}
	untie = func() {
		unix.Close(ends[0])
		unix.Close(ends[1])
	}
	if err := cmd.Start(); err != nil {
		untie()
		return nil, err
	}
	for _, end := range ends {
		for _, setting := range [][2]int{{unix.F_SETOWN, -cmd.Process.Pid}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			if _, err := unix.FcntlInt(uintptr(end), setting[0], setting[1]); err != nil {
				untie()
				return nil, errors.Join(os.NewSyscallError("fcntl", err), unix.Kill(-cmd.Process.Pid, unix.SIGKILL), cmd.Wait())
			}
		}
	}
	return untie, nil
}
