package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// settle finishes the work that earlier steps have left to the disk and to the
// garbage collector, so that the next clock does not pay for it.
func (l *lab) settle() error {
	debug.FreeOSMemory()
	dir, err := os.Open(l.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(dir.Fd())))
}

// prepareToWrite gives the same start to every run that writes up to so many bytes.
//
// A virtual machine hands idle memory back to its host within seconds, and the
// next touch of it is up to ten times slower. Left alone, a figure would depend
// on how much the trial before had used. So more memory than a run needs is
// touched and freed just before it, and the kernel hands that out first.
func (l *lab) prepareToWrite(bytes int64) error {
	if err := l.settle(); err != nil {
		return err
	}
	var machine unix.Sysinfo_t
	if err := unix.Sysinfo(&machine); err != nil {
		return os.NewSyscallError("sysinfo", err)
	}
	return touchMemory(int(min(2*bytes, int64(machine.Freeram)*int64(machine.Unit)*2/3)))
}

func touchMemory(size int) error {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return os.NewSyscallError("mmap", err)
	}
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // only faster where it works

	var touchers sync.WaitGroup
	for part := range slices.Chunk(memory, size/runtime.NumCPU()+1) {
		touchers.Go(func() {
			for i := 0; i < len(part); i += os.Getpagesize() {
				part[i] = 1
			}
		})
	}
	touchers.Wait()
	return os.NewSyscallError("munmap", unix.Munmap(memory))
}
