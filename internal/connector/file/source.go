// Package file reads records from the files in a folder, and appends records to a file.
package file

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/wire"
)

// pausePerFile slows the polling of a large idle folder, to about 1% of a core.
const pausePerFile = 300 * time.Microsecond

// Source makes a record of each line, or each file, in a folder.
type Source struct {
	onItsNode
	path, pattern    string
	whole            bool // a record for each file
	sendsUnended     bool
	interval, settle time.Duration
}

// NewSource returns a source with the default settings.
func NewSource(connector.Origin) connector.Settings {
	return &Source{pattern: "*", interval: 250 * time.Millisecond, settle: 2 * time.Second}
}

// Shape implements [connector.Settings].
func (s *Source) Shape() config.Shape {
	return withPath(&s.path, config.Keys{
		"pattern":      config.Value(s.setPattern),
		"record":       config.Either(&s.whole, "file", "line"),
		"unended-line": config.Either(&s.sendsUnended, "send", "wait"),
		"interval":     connector.Duration(&s.interval),
		"settle":       connector.Duration(&s.settle),
	})
}

func (s *Source) setPattern(pattern string) error {
	if _, err := filepath.Match(pattern, ""); err != nil || pattern == "" || strings.Contains(pattern, "/") {
		return errors.New(`it must be a pattern for names in the folder, with no /, such as "*.log"`)
	}
	s.pattern = pattern
	return nil
}

// matches passes over hidden files as a shell does, since uploads are often hidden until done.
func (s *Source) matches(name string) bool {
	matched, _ := filepath.Match(s.pattern, name) // checked by setPattern
	return matched && (name[0] != '.' || s.pattern[0] == '.')
}

// Read implements [connector.Source].
func (s *Source) Read(ctx context.Context, env *connector.Env, out connector.Outlet) error {
	ledger, places, err := openLedger(env.StateDir, fmt.Sprint(s.whole, " ", filepath.Clean(s.path)))
	if err != nil {
		return err
	}
	defer ledger.close()
	r := newReader(s, env, out, ledger, places)
	defer r.close()
	for {
		pause, err := r.pass(ctx)
		if err != nil {
			return err
		}
		env.Working()
		if !wire.Pause(ctx, pause) {
			return ctx.Err()
		}
	}
}
