//go:build cgo

package wasm

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

const (
	codeCacheBytes = 256 << 20
	// minFreeBytes keeps the cache out of the room that a nearly full disk has left.
	minFreeBytes = 1 << 30
)

// A codeCache is a folder of machine code that outlives the process, or "" for none.
// Whatever goes wrong with it only means that a module is compiled again.
//
// Wasmtime refuses code from another version, CPU or config, but runs damaged code,
// so each file begins with a checksum.
type codeCache string

func (c codeCache) path(wasm []byte) string {
	return filepath.Join(string(c), fmt.Sprintf("%x", sha256.Sum256(wasm)))
}

// checksum also covers what is compiled in wasm's place, which an upgrade may change.
func checksum(wasm, code []byte) []byte {
	source, _, _ := exposeGlobals(wasm)
	hash := sha256.New()
	hash.Write(source)
	hash.Write(code)
	return hash.Sum(nil)
}

func (c codeCache) get(wasm []byte) (code []byte, ok bool) {
	if c == "" {
		return nil, false
	}
	path := c.path(wasm)
	file, err := os.ReadFile(path)
	if err != nil || len(file) < sha256.Size {
		return nil, false
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // so that trim keeps it
	sum, code := file[:sha256.Size], file[sha256.Size:]
	return code, bytes.Equal(sum, checksum(wasm, code))
}

func (c codeCache) put(wasm, code []byte) {
	var disk syscall.Statfs_t
	if c == "" || os.MkdirAll(string(c), 0o700) != nil || syscall.Statfs(string(c), &disk) != nil || disk.Bavail*uint64(disk.Bsize) < minFreeBytes {
		return
	}
	if renameio.WriteFile(c.path(wasm), slices.Concat(checksum(wasm, code), code), 0o600, renameio.WithTempDir(string(c))) == nil {
		c.trim()
	}
}

// trim removes the files that have lain unused the longest, until the rest fit.
func (c codeCache) trim() {
	entries, _ := os.ReadDir(string(c))
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	room := int64(codeCacheBytes)
	for _, file := range files {
		if room -= file.Size(); room < 0 {
			_ = os.Remove(filepath.Join(string(c), file.Name()))
		}
	}
}
