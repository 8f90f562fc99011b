package backup

import (
	"os"

	"golang.org/x/sys/unix"
)

// uncache frees the memory that holds what is synced of a file. The next writes reuse it, and
// so a backup does not push the logs of a node on the same machine out of the page cache.
func uncache(f *os.File) {
	_ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED) // it is only advice
}
