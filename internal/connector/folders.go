package connector

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// Folders are a node's --files-dir and --connector-dir. Either may be empty.
type Folders struct{ Files, Executables string }

// Check refuses folders that would let a config write a program, or reach the node's own files.
func (f Folders) Check(dataDir, credentials string) error {
	files, executables := folder{"--files-dir", f.Files}, folder{"--connector-dir", f.Executables}
	data, keys := folder{"data folder", dataDir}, folder{"--credentials", credentials}
	return cmp.Or(files.excludes(executables, data, keys), executables.excludes(files, data, keys))
}

type folder struct{ name, path string }

func (f folder) excludes(others ...folder) error {
	if f.path == "" {
		return nil
	}
	outer, err := os.Stat(f.path)
	if err != nil {
		return err
	}
	for _, other := range others {
		if other.path == "" {
			continue
		}
		path, err := filepath.Abs(other.path)
		if err != nil {
			return err
		}
		if holds(outer, followLinks(path)) {
			return fmt.Errorf("the %s %q holds the %s, which connectors must not reach through it; give each a folder of its own", f.name, f.path, other.name)
		}
	}
	return nil
}

// holds compares folders and not their names, of which each can have several.
func holds(outer os.FileInfo, path string) bool {
	if info, err := os.Stat(path); err == nil && os.SameFile(outer, info) {
		return true
	}
	parent := filepath.Dir(path)
	return parent != path && holds(outer, parent)
}
