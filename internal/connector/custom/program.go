// Package custom runs users' own connectors: executables that pass records as lines.
package custom

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
)

var plainName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.+-]*$`)

// A program is an executable's name and arguments.
type program struct {
	name    string
	args    []string
	secrets map[string]string
	format  connector.LineFormat
}

func newProgram(origin connector.Origin) program {
	return program{name: origin.Type, secrets: origin.Secrets, format: connector.LineFormat{JSON: origin.JSONL}}
}

// Needs asks for a node with a --connector-dir.
func (p *program) Needs() connector.Needs { return connector.Needs{Executable: true} }

// Shape implements [connector.Settings].
func (p *program) Shape() config.Shape {
	return config.Checked{Shape: config.Flags(p.flag), Check: func() error {
		_, err := environment(p.secrets)
		return err
	}}
}

func (p *program) flag(key string) config.Value {
	return func(text string) error {
		if !plainName.MatchString(key) {
			return errors.New("a parameter's name may have only letters, digits and _ - . +")
		} else if strings.Contains(text, "\x00") {
			return errors.New("an argument cannot hold a zero byte")
		}
		p.args = append(p.args, "--"+strings.ReplaceAll(key, "_", "-")+"="+text)
		return nil
	}
}

// command returns the program, ready to start.
func (p *program) command(env *connector.Env) (*exec.Cmd, error) {
	path, err := p.find(env.ExecutableDir)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, p.args...)
	cmd.Dir = env.StateDir
	if cmd.Env, err = environment(p.secrets); err != nil {
		return nil, connector.Lasting(err)
	}
	return cmd, os.MkdirAll(env.StateDir, 0o700)
}

// find returns the executable's path, if that leads to a file within dir.
func (p *program) find(dir string) (string, error) {
	if !plainName.MatchString(p.name) {
		return "", connector.Lasting(fmt.Errorf("type %q is not a plain file name", p.name))
	} else if dir == "" {
		return "", connector.Lasting(fmt.Errorf("type %q is not built in, and there is no --connector-dir to find it in", p.name))
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", fmt.Errorf("cannot use the --connector-dir: %w", err)
	}
	path, err := filepath.EvalSymlinks(filepath.Join(dir, p.name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", connector.Lasting(fmt.Errorf("type %q is neither built in nor a file in the --connector-dir", p.name))
	} else if err != nil {
		return "", err
	}
	if inner, err := filepath.Rel(dir, path); err != nil || !filepath.IsLocal(inner) {
		return "", connector.Lasting(fmt.Errorf("%q is a symlink that leads outside the --connector-dir; copy the program there", p.name))
	}
	if info, err := os.Stat(path); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return "", connector.Lasting(fmt.Errorf("%q in the --connector-dir is not an executable file; use chmod +x", p.name))
	}
	return filepath.Join(dir, p.name), nil
}
