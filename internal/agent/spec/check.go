package spec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/leatstream/leat/internal/config"
)

// MaxDepth is how many derived lanes may lie between a lane and the one that is stored.
const MaxDepth = 16

// Check refuses a set of types with a name twice, patterns that overlap, a cycle, or a lane that
// derives from one that does not exist or does not fit.
func Check(all []Type) error {
	for i, t := range all {
		for _, other := range all[:i] {
			if t.Name == other.Name {
				return fmt.Errorf("agent type %q already exists; delete it first, or choose another name", t.Name)
			}
			if t.Node.overlaps(other.Node) {
				return fmt.Errorf("agent type %q: a URI could fit both its %s and the %s of %q; make them differ in a fixed segment", t.Name, t.Node, other.Node, other.Name)
			}
		}
	}
	for _, t := range all {
		for _, l := range t.Lanes {
			if _, err := scope(all, t, l, nil); err != nil {
				return err
			}
		}
	}
	return checkTypeCycles(all)
}

// Origin returns the type whose lane a source names.
func Origin(all []Type, from Source) (Type, bool) {
	i := slices.IndexFunc(all, func(t Type) bool { return t.Node.covers(from.Node) })
	if i < 0 {
		return Type{}, false
	}
	return all[i], true
}

// Follows returns the names of the other types that t's lanes derive from directly.
func Follows(all []Type, t Type) (names []string) {
	for _, l := range t.Lanes {
		if l.From == nil {
			continue
		}
		if origin, ok := Origin(all, *l.From); ok && origin.Name != t.Name && !slices.Contains(names, origin.Name) {
			names = append(names, origin.Name)
		}
	}
	return names
}

// checkTypeCycles refuses types that follow one another even if their lanes do not, since
// neither could ever be deleted.
func checkTypeCycles(all []Type) error {
	byName, placed := map[string]Type{}, map[string]bool{}
	for _, t := range all {
		byName[t.Name] = t
	}
	var place func(name string, path []string) error
	place = func(name string, path []string) error {
		if i := slices.Index(path, name); i >= 0 {
			return fmt.Errorf("agent types follow one another in a cycle, %s; move a lane to a new type", strings.Join(append(path[i:], name), " → "))
		}
		if placed[name] {
			return nil
		}
		for _, followed := range Follows(all, byName[name]) {
			if err := place(followed, append(path, name)); err != nil {
				return err
			}
		}
		placed[name] = true
		return nil
	}
	for _, t := range all {
		if err := place(t.Name, nil); err != nil {
			return err
		}
	}
	return nil
}

// scope checks a lane's way to the stored one, and returns the parameters on which its content
// depends. Agents that differ only in others see the same. path has the lanes that led here.
func scope(all []Type, t Type, l Lane, path []string) ([]string, error) {
	if l.From == nil {
		return t.Node.Params(), nil
	}
	name := t.Name + "." + l.Name
	if i := slices.Index(path, name); i >= 0 {
		return nil, fmt.Errorf("lanes derive from one another in a cycle, %s; have one of them written or fed instead", strings.Join(append(path[i:], name), " → "))
	}
	if len(path) == MaxDepth {
		return nil, fmt.Errorf("lane %s is more than %d steps from a lane that is written or fed; leave some out", path[0], MaxDepth)
	}
	blame := func(err error) error { return fmt.Errorf("agent type %q, lane %q: %w", t.Name, l.Name, err) }
	origin, source, err := findSource(all, l)
	if err != nil {
		return nil, blame(err)
	}
	inner, err := scope(all, origin, *source, append(path, name))
	if err != nil {
		return nil, err
	}
	var params []string
	for i, s := range l.From.Node {
		switch matters := slices.Contains(inner, origin.Node[i].Text); {
		case s.Param && !matters && l.Kind == Join:
			return nil, blame(fmt.Errorf("lane %q is the same for every :%s of %s, so a join would have no end; join the lane that it derives from", source.Name, origin.Node[i].Text, origin.Node))
		case s.Param && matters && t.Node.Has(s.Text):
			params = append(params, s.Text)
		}
	}
	return params, nil
}

func findSource(all []Type, l Lane) (origin Type, source *Lane, err error) {
	origin, ok := Origin(all, *l.From)
	if !ok {
		return origin, nil, fmt.Errorf("no agent type has the nodes %s; create one first, or in the same file", l.From.Node)
	}
	switch source = origin.Lane(l.From.Lane); {
	case source == nil:
		err = fmt.Errorf("agent type %q has no lane %q; %s", origin.Name, l.From.Lane, origin.advice(l.From.Lane))
	case source.Kind == Command:
		err = fmt.Errorf(`%q is a command lane, which holds nothing; use "feed: {topic: %s}"`, source.Name, source.Topic)
	case l.Reduce != "" && !source.Kind.Keyed():
		err = fmt.Errorf("%q is a value lane; reduce a map, or a join of such lanes", source.Name)
	case l.Reduce == "" && l.Kind == Value && source.Kind.Keyed():
		err = fmt.Errorf(`%q is a %s lane; follow it with a lane of type map, or add "reduce"`, source.Name, source.Kind)
	case l.Kind == Map && !source.Kind.Keyed():
		err = fmt.Errorf("%q is a value lane; follow it with a lane of type value", source.Name)
	}
	return origin, source, err
}

func (t Type) advice(misspelt string) string {
	var names []string
	for _, l := range t.Lanes {
		names = append(names, l.Name)
	}
	if closest, ok := config.Closest(misspelt, names); ok {
		return fmt.Sprintf("did you mean %q?", closest)
	}
	return "its lanes are " + strings.Join(names, ", ")
}
