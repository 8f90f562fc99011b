package simdisk_test

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"syscall"
	"testing"

	"github.com/leatstream/leat/storage"
	"github.com/leatstream/leat/storage/simdisk"
)

const sector = 512

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// overwritten returns a file of two durable sectors of "a", now unsynced "b".
func overwritten(t *testing.T, disk *simdisk.Disk) storage.File {
	must(t, storage.WriteFile(disk, "/f", bytes.Repeat([]byte("a"), 2*sector)))
	file, err := disk.Open("/f")
	must(t, err)
	_, err = file.WriteAt(bytes.Repeat([]byte("b"), 2*sector), 0)
	must(t, err)
	return file
}

// sectors returns the first byte of each sector of the file.
func sectors(t *testing.T, disk *simdisk.Disk) string {
	data, err := storage.ReadFile(disk, "/f")
	if errors.Is(err, fs.ErrNotExist) {
		return "missing"
	}
	must(t, err)
	var firsts []byte
	for s := range slices.Chunk(data, sector) {
		firsts = append(firsts, s[0])
	}
	return string(firsts)
}

func TestWhatAPowerCutCanLeave(t *testing.T) {
	torn := []string{"aa", "ab", "ba", "bb"}
	for name, c := range map[string]struct {
		act  func(*simdisk.Disk) *simdisk.Disk
		want []string
	}{
		"unsynced write": {func(d *simdisk.Disk) *simdisk.Disk {
			overwritten(t, d)
			return d
		}, torn},
		"synced write": {func(d *simdisk.Disk) *simdisk.Disk {
			must(t, overwritten(t, d).Sync())
			return d
		}, []string{"bb"}},
		"write before a kill": {func(d *simdisk.Disk) *simdisk.Disk {
			overwritten(t, d)
			if d = d.Kill(); sectors(t, d) != "bb" {
				t.Error("a kill lost the page cache")
			}
			return d
		}, torn},
		"sync after a failed one": {func(d *simdisk.Disk) *simdisk.Disk {
			file := overwritten(t, d)
			d.SetFault(func(simdisk.Op) error { return syscall.EIO })
			err := file.Sync()
			d.SetFault(nil)
			if !errors.Is(err, syscall.EIO) || file.Sync() != nil || sectors(t, d) != "bb" {
				t.Error("a failed sync did not look healed")
			}
			return d
		}, torn},
		"unsynced name": {func(d *simdisk.Disk) *simdisk.Disk {
			file, err := d.Create("/f")
			must(t, err)
			must(t, file.Sync())
			return d
		}, []string{"", "missing"}},
		"unsynced removal": {func(d *simdisk.Disk) *simdisk.Disk {
			must(t, storage.WriteFile(d, "/f", []byte("a")))
			must(t, d.RemoveAll("/f"))
			return d
		}, []string{"a", "missing"}},
	} {
		seen := map[string]bool{}
		for seed := range uint64(100) {
			seen[sectors(t, c.act(simdisk.New(seed)).PowerCut())] = true
		}
		if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, c.want) {
			t.Errorf("%s left %q, want %q", name, got, c.want)
		}
	}
}

func TestHaltedProcessChangesNothing(t *testing.T) {
	disk := simdisk.New(1)
	file := overwritten(t, disk)
	disk.SetFault(simdisk.HaltAfter(1))
	must(t, file.Sync())
	if err := file.Truncate(0); !errors.Is(err, simdisk.ErrHalted) {
		t.Errorf("got %v", err)
	}
	if got := sectors(t, disk.PowerCut()); got != "bb" {
		t.Errorf("the file has %q", got)
	}
}

func TestFullDiskWritesShort(t *testing.T) {
	disk := simdisk.New(1)
	file := overwritten(t, disk)
	disk.SetCapacity(disk.Used() + 3)
	if n, err := file.WriteAt(make([]byte, 10), 2*sector-2); n != 5 || !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("wrote %d bytes with %v", n, err)
	}
	must(t, disk.RemoveAll("/f"))
	if used := disk.Used(); used != 0 {
		t.Errorf("%d bytes are still in use", used)
	}
}
