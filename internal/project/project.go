// Package project makes, reads and builds the folder that holds a SmartModule's source.
package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNotProject means that a folder holds no SmartModule.
var ErrNotProject = errors.New("has no " + ManifestFile + ", Cargo.toml or Go source")

// Language is what a module is written in.
type Language string

// The languages that leat can build.
const (
	Go   Language = "go"
	Rust Language = "rust"
)

// Project is a module's folder.
type Project struct {
	Dir      string
	Manifest *Manifest // nil without a SmartModule.toml
	Language Language  // empty if the module is built by other means

	absDir string
}

// Open reads the project in dir.
func Open(dir string) (*Project, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, cannot("read", err)
	}
	has := func(pattern string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
			matched, _ := filepath.Match(pattern, entry.Name())
			return matched
		})
	}
	p := &Project{Dir: dir}
	if p.absDir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	switch {
	case has("Cargo.toml"):
		p.Language = Rust
	case has("*.go"):
		p.Language = Go
	case !has(ManifestFile):
		return nil, fmt.Errorf("%s %w", p.absDir, ErrNotProject)
	}
	if has(ManifestFile) {
		manifest, err := ReadManifest(filepath.Join(dir, ManifestFile))
		if err != nil {
			return nil, err
		}
		p.Manifest = &manifest
	}
	return p, nil
}

// Name is the manifest's name for the module, or else one made from the folder's.
func (p *Project) Name() string {
	if p.Manifest != nil {
		return p.Manifest.Name
	}
	return nameAfter(p.absDir)
}

// WASMPath is where `sm build` puts the module by default. The file there may be
// missing or stale: to run or upload the project's module, take it from [Project.WASM].
func (p *Project) WASMPath() string { return filepath.Join(p.Dir, p.Name()+".wasm") }

// nameAfter turns a folder's name into one that suits leat, go and cargo alike.
func nameAfter(dir string) string {
	const longest = 48
	words := strings.FieldsFunc(strings.ToLower(filepath.Base(dir)), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	if len(words) == 0 || words[0][0] <= '9' {
		words = slices.Insert(words, 0, "module")
	}
	name := strings.Join(words, "-")
	return strings.TrimSuffix(name[:min(len(name), longest)], "-")
}

// cannot words a failure with a file without naming system calls.
func cannot(verb string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot %s %s: %w", verb, failure.Path, failure.Err)
	}
	return err
}
