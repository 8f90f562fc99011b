// Package jolt rewrites JSON documents by a Jolt spec, as the Java original defines
// the language. docs/jolt.md is the reference, with the few places where it differs.
package jolt

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/leatstream/leat/internal/jsontree"
)

type (
	node   = jsontree.Node
	member = jsontree.Member
)

var null = jsontree.NullNode()

// Spec is a compiled chain of operations. It is safe for concurrent use.
type Spec struct {
	operations []operation
	context    *node
	levels     int
}

// An operation may change the document that it is given, and returns the new one.
type operation func(r *Runner, doc *node) *node

// Compile reads a chain, and the object that its ^ lookups see, which may be empty.
func Compile(spec, context []byte) (*Spec, error) {
	c := &compiler{}
	chain, err := c.parse("spec", spec)
	if err != nil {
		return nil, err
	}
	if chain.Kind() != jsontree.Array || chain.Len() == 0 {
		return nil, errors.New(`the spec must be an array of one or more steps, such as [{"operation":"shift","spec":{...}}]`)
	}
	compiled := &Spec{context: null}
	if len(bytes.TrimSpace(context)) > 0 {
		if compiled.context, err = c.parse("context", context); err != nil {
			return nil, err
		}
		if kind := compiled.context.Kind(); kind != jsontree.Object && kind != jsontree.Null {
			return nil, fmt.Errorf("the context must be an object, not %s", kind)
		}
	}
	for i, step := range chain.Members() {
		operation, err := c.step(step.Value)
		if err != nil {
			return nil, fmt.Errorf("operation %d of the spec: %w", i+1, err)
		}
		compiled.operations = append(compiled.operations, operation)
	}
	compiled.levels = c.levels
	return compiled, nil
}

func (c *compiler) step(step *node) (operation, error) {
	var compile func(spec *node) (operation, error)
	switch name := step.Get("operation").Text(); name {
	case "shift", "com.bazaarvoice.jolt.Shiftr":
		compile = c.shift
	case "default", "com.bazaarvoice.jolt.Defaultr":
		compile = c.defaults
	case "remove", "com.bazaarvoice.jolt.Removr":
		compile = c.remove
	case "cardinality", "com.bazaarvoice.jolt.CardinalityTransform":
		compile = c.cardinality
	case "modify-overwrite-beta", "com.bazaarvoice.jolt.Modifier$Overwritr":
		compile = c.modify(always)
	case "modify-default-beta", "com.bazaarvoice.jolt.Modifier$Defaultr":
		compile = c.modify(ifNull)
	case "modify-define-beta", "com.bazaarvoice.jolt.Modifier$Definr":
		compile = c.modify(ifMissing)
	case "sort", "com.bazaarvoice.jolt.Sortr":
		return (*Runner).sortKeys, nil
	case "":
		return nil, errors.New(`a step must be an object that names its "operation"`)
	default:
		return nil, fmt.Errorf("%.80q is not an operation; use shift, default, remove, sort, cardinality, "+
			"modify-overwrite-beta, modify-default-beta or modify-define-beta", name)
	}
	spec := step.Get("spec")
	if spec.Kind() != jsontree.Object {
		return nil, fmt.Errorf(`its "spec" must be an object, but is %s`, spec.Kind())
	}
	return compile(spec)
}
