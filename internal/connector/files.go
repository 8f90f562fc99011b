package connector

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// Files resolves the paths in a config. The zero value refuses them all.
type Files struct {
	// Dir is what relative paths start from, and what no path may leave.
	Dir string
	// Anywhere lifts that bound, for a connector that users run as themselves.
	Anywhere bool
}

// Open returns a root that not even a symlink leads out of, and path's name in it.
// The caller closes the root.
func (f Files) Open(path string) (root *os.Root, name string, err error) {
	if f.Dir == "" {
		return nil, "", Lasting(errors.New("this node lets connectors use no files; start it with --files-dir"))
	}
	dir, err := filepath.Abs(f.Dir)
	if err != nil {
		return nil, "", err
	}
	full := path
	if !filepath.IsAbs(path) {
		full = filepath.Join(dir, path)
	}
	if f.Anywhere {
		dir, full = "/", followLinks(full)
	}
	if name, err = filepath.Rel(dir, full); err != nil || !filepath.IsLocal(name) {
		return nil, "", Lasting(fmt.Errorf("%q is outside the node's --files-dir", path))
	}
	root, err = os.OpenRoot(dir)
	return root, name, err
}

// ExplainPath words an error from a root. One that is not the system's is a path that leads out.
func ExplainPath(path string, err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("cannot use %q: %w", path, errno)
	} else if err != nil {
		return Lasting(fmt.Errorf("%q has a symlink that is absolute or leads outside the node's --files-dir", path))
	}
	return nil
}

// followLinks resolves as much of a path as exists, since a root refuses absolute symlinks.
func followLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Join(followLinks(filepath.Dir(path)), filepath.Base(path))
}
