package jolt

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

const (
	maxSpecBytes = 256 << 10

	// An a|b key compiles what is under it once for each alternative, so a short
	// spec can be a large program. These bound its time and its memory.
	maxCompileSteps = 16 << 20
	stepsPerEntry   = 256
	stepsPerByte    = 16
)

var errTooComplex = errors.New("the spec is too complex; use fewer keys, patterns or a|b alternatives")

type compiler struct {
	arena  jsontree.Arena // holds the constants for as long as the Spec lives
	levels int
	steps  int
}

func (c *compiler) parse(name string, text []byte) (*node, error) {
	if len(text) > maxSpecBytes {
		return nil, fmt.Errorf("the %s is larger than %d KiB", name, maxSpecBytes>>10)
	}
	tree, err := c.arena.Parse(bytes.Clone(text))
	if err != nil {
		return nil, fmt.Errorf("the %s: %w", name, err)
	}
	return tree, nil
}

func (c *compiler) spend(steps int) error {
	if c.steps += steps; c.steps > maxCompileSteps {
		return errTooComplex
	}
	return nil
}

// read accounts for compiling one key, path or expression.
func (c *compiler) read(text string) error { return c.spend(stepsPerEntry + stepsPerByte*len(text)) }

// entries calls compile for each member of spec, and adds the key to its error.
func (c *compiler) entries(spec *node, compile func(key string, value *node) error) error {
	for _, m := range spec.Members() {
		err := c.read(m.Key)
		if err == nil {
			err = compile(m.Key, m.Value)
		}
		if err != nil {
			placed, ok := errors.AsType[*placedError](err)
			if !ok {
				placed = &placedError{cause: err}
			}
			placed.keys = slices.Insert(placed.keys, 0, fmt.Sprintf("%.80q", m.Key))
			return placed
		}
	}
	return nil
}

// alternatives is entries for an operation in which a|b is short for two entries.
func (c *compiler) alternatives(spec *node, compile func(key string, value *node) error) error {
	return c.entries(spec, func(keys string, value *node) error {
		for i, key := range splitAlternatives(keys) {
			if err := c.spend(min(i, 1) * stepsPerEntry); err != nil {
				return err
			}
			if err := compile(key, value); err != nil {
				return err
			}
		}
		return nil
	})
}

// splitAlternatives drops any empty ones at the end.
func splitAlternatives(keys string) []string {
	kept := strings.TrimRight(keys, "|")
	if kept == "" && keys != "" {
		return nil
	}
	return strings.Split(kept, "|")
}

// placedError is a mistake in a spec, with the keys that lead to it.
type placedError struct {
	keys  []string
	cause error
}

func (e *placedError) Error() string {
	return fmt.Sprintf("at %s: %v", strings.Join(e.keys, " > "), e.cause)
}

// A scope is a level as the compiler knows it. Because the spec alone decides which
// levels are open, every reference is checked and resolved to a depth beforehand.
type scope struct {
	parent   *scope
	depth    int
	keyed    *scope // the level whose key this one has: itself, or an outer one for an @ key
	captures int
}

// rootDepth is the depth of the document, which is also the level above itself.
const rootDepth = 1

func (c *compiler) root() *scope { return c.enter(c.enter(nil, key{}), key{}) }

// enter returns the scope of what k matches within parent.
func (c *compiler) enter(parent *scope, k key) *scope {
	s := &scope{parent: parent, captures: k.pattern.captures()}
	s.keyed = s
	if parent != nil {
		s.depth = parent.depth + 1
	}
	if k.kind == selfKey || k.kind == lookupKey {
		s.keyed = parent.keyed
	}
	c.levels = max(c.levels, s.depth+1)
	return s
}

var errOutOfReach = errors.New("is out of reach")

func (s *scope) up(levels int) (*scope, error) {
	if levels > s.depth {
		return nil, fmt.Errorf("level %d %w, as the outermost here is %d", levels, errOutOfReach, s.depth-rootDepth)
	}
	for range levels {
		s = s.parent
	}
	return s, nil
}
