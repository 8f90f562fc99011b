package avro

import (
	"iter"

	"github.com/leatstream/leat/internal/jsontree"
)

// failureSteps is what a branch that does not fit costs, for wording its fault.
const failureSteps = 4

// takers lists, for each kind of JSON, the branches of a union that might take it.
type takers [jsontree.Object + 1][]int32

func (t *node) sortBranches() {
	t.takers = new(takers)
	for k := range t.takers {
		for i, branch := range t.branches {
			if branch.takes(jsontree.Kind(k)) {
				t.takers[k] = append(t.takers[k], int32(i))
			}
		}
	}
}

// A trial is a union with an object to place. Its outcome is kept while an outer union may
// come back to it, or else a tree of such unions would take exponential time. Coming back
// leaves a gap in the datum, so that a chain of them does not take quadratic time either.
type trial struct {
	union *node
	value *jsontree.Node
}

type choice struct {
	branch int
	err    *fault
}

func (e *encoding) union(t *node, v *jsontree.Node) *fault {
	if e.tagged && v.Kind() != jsontree.Null {
		return e.taggedUnion(t, v)
	}
	switch takers := t.takers[v.Kind()]; len(takers) {
	case 0:
		return mismatch(t, v)
	case 1:
		return e.branch(t, int(takers[0]), v)
	}
	switch {
	case v.Kind() != jsontree.Object:
		return e.choose(t, v).err
	case e.trials > 0:
		return e.innerUnion(t, v)
	}
	c, known := e.choices[trial{t, v}]
	if !known {
		start := len(e.out)
		e.gaps = false
		if c = e.choose(t, v); !e.gaps {
			return c.err
		}
		e.out = e.out[:start]
	}
	if c.err != nil {
		return c.err
	}
	return e.branch(t, c.branch, v)
}

// innerUnion places an object while an outer union is trying a branch.
func (e *encoding) innerUnion(t *node, v *jsontree.Node) *fault {
	if c, known := e.choices[trial{t, v}]; known {
		e.gaps = true
		return c.err
	}
	c := e.choose(t, v)
	if e.choices == nil || len(e.choices) == maxChoices {
		e.choices = map[trial]choice{}
	}
	e.choices[trial{t, v}] = c
	return c.err
}

// maxChoices bounds the outcomes that are kept. Forgetting them costs only steps.
const maxChoices = 1 << 16

func (e *encoding) branch(t *node, i int, v *jsontree.Node) *fault {
	e.long(i)
	return e.value(t.branches[i], v)
}

func (e *encoding) taggedUnion(t *node, v *jsontree.Node) *fault {
	if v.Kind() != jsontree.Object || v.Len() != 1 {
		return faultf("expected an object whose one key is a branch of %s, as unions are tagged, but found %s", t, v.Kind())
	}
	tag := v.Members()[0]
	i, ok := t.index[tag.Key]
	if !ok {
		return faultf("the union %s has no branch %.64q", t, tag.Key)
	}
	return e.branch(t, i, tag.Value)
}

// choose encodes v as the first branch that it fits. A number is rounded only if no branch holds it as it is.
func (e *encoding) choose(t *node, v *jsontree.Node) choice {
	e.trials++
	defer func() { e.trials-- }()
	start, rounding := len(e.out), -1
	var nearest *fault
	for i := range e.candidates(t, v) {
		if k := t.branches[i].kind; (k == floatKind || k == doubleKind) && v.Kind() == jsontree.Number && rounds(v.Text(), k) {
			if rounding < 0 || k == doubleKind {
				rounding = i
			}
			continue
		}
		f := e.branch(t, i, v)
		if f == nil || f.final {
			return choice{i, f}
		}
		e.steps -= failureSteps + (len(e.out)-start)/stepBytes
		e.out, e.misfits = e.out[:start], e.misfits+1
		if nearest == nil || f.depth > nearest.depth {
			nearest = f
		}
	}
	switch {
	case rounding >= 0:
		return choice{rounding, e.branch(t, rounding, v)}
	case nearest.depth > 0: // it got some way into one branch, which is likely the one that was meant
		return choice{err: nearest}
	}
	return choice{err: faultf("the value fits no branch of %s: %s", t, nearest.cause)}
}

// candidates yields the branches that might take v. Records that would add fields to it come
// last, or one kind of event would turn into another that has its fields and a few more.
func (e *encoding) candidates(t *node, v *jsontree.Node) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, adding := range [...]bool{false, true} {
			for _, i := range t.takers[v.Kind()] {
				if adds := !e.inSchema && len(t.branches[i].fields) > v.Len(); adds != adding {
					e.steps--
				} else if !yield(int(i)) {
					return
				}
			}
		}
	}
}
