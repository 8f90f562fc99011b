package jolt

import (
	"errors"
	"fmt"
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

// An expression calls a function, or else has the value of its first operand.
type expression struct {
	function function
	squashes bool      // the function changes its arguments
	operands []operand // none means the current value
}

// An operand is a constant, a lookup in the document, or else a path in the context.
type operand struct {
	constant *node
	lookup   *lookup
	context  path
}

func (c *compiler) expressions(spec *node, s *scope) ([]expression, error) {
	choices := spec.Members()
	if len(choices) == 0 {
		choices = []member{{Value: spec}}
	}
	var compiled []expression
	for _, choice := range choices {
		if err := c.read(choice.Value.Text()); err != nil {
			return nil, err
		}
		next, err := c.expression(choice.Value, s)
		if err == nil {
			compiled = append(compiled, next)
		} else if !errors.Is(err, errOutOfReach) { // which to a modify is a lookup that fails
			return nil, err
		}
	}
	return compiled, nil
}

func (c *compiler) expression(spec *node, s *scope) (e expression, err error) {
	call, isCall := strings.CutPrefix(spec.Text(), "=")
	if !isCall {
		only, err := parseOperand(spec, s)
		return expression{operands: []operand{only}}, err
	}
	name, arguments, hasArguments := strings.Cut(call, "(")
	arguments, closed := strings.CutSuffix(arguments, ")")
	if hasArguments && !closed {
		return e, fmt.Errorf("%.80q must end with a closing parenthesis", spec.Text())
	}
	e.function, e.squashes = functions[name], strings.HasSuffix(name, "quashNulls")
	if !hasArguments {
		return e, nil
	}
	for _, argument := range splitArguments(arguments) {
		next, err := parseOperand(c.arena.String(argument), s)
		if err != nil {
			return e, err
		}
		if next.constant != nil {
			next.constant = c.literal(argument)
		}
		if err := c.spend(stepsPerEntry); err != nil {
			return e, err
		}
		if e.operands = append(e.operands, next); e.function == nil {
			break // Jolt takes a call of an unknown function for its first argument
		}
	}
	if first := e.operands[0].constant; name == "split" && first.Kind() == jsontree.String {
		e.function, err = c.fixedSplit(first.Text())
	}
	return e, err
}

// splitArguments splits at the commas that are outside quotes and parentheses.
func splitArguments(text string) (arguments []string) {
	start, quoted, bracketed := 0, false, false
	for i := range len(text) {
		switch c := text[i]; {
		case c == '\'':
			quoted = !quoted
		case quoted:
		case c == '(' || c == ')':
			bracketed = c == '('
		case c == ',' && !bracketed:
			arguments, start = append(arguments, trim(text[start:i])), i+1
		}
	}
	return append(arguments, trim(text[start:]))
}

func parseOperand(spec *node, s *scope) (o operand, err error) {
	switch text := spec.Text(); {
	case strings.HasPrefix(text, "^"):
		o.context, err = parsePath(text[1:], s)
	case strings.HasPrefix(text, "@"):
		if strings.TrimLeft(text[segmentEnd(text):], ".") != "" {
			return o, fmt.Errorf("%.80q must be one lookup with its whole path in parentheses, such as @(1,a.b)", text)
		}
		o.lookup, err = parseLookup(text[:segmentEnd(text)], s)
	default:
		o.constant = spec
	}
	return o, err
}

// literal reads an argument that is not a lookup.
func (c *compiler) literal(text string) *node {
	if quoted, ok := enclosed(text, "'", "'"); ok {
		return c.arena.String(quoted)
	}
	if truth := parseBool(text); truth != nil {
		return truth
	}
	switch n := parseNumber(text); {
	case text == "":
		return null
	case jsontree.IsNumber(text):
		return c.arena.Number(text)
	case n.finite():
		return c.arena.Number(string(n.append(nil)))
	}
	return c.arena.String(text)
}

// evaluate returns nil for no result. A result may be part of another tree.
func (e *expression) evaluate(r *Runner, current *node) *node {
	r.spend(1 + len(e.operands))
	if e.function == nil {
		if len(e.operands) == 0 {
			return nil
		}
		return e.operands[0].read(r)
	}
	r.args = r.args[:0]
	if len(e.operands) == 0 && current != nil {
		r.args = append(r.args, member{Value: current})
	}
	for i := range e.operands {
		value := e.operands[i].read(r)
		if e.squashes && e.operands[i].lookup == nil {
			value = r.clone(value) // the context is shared by every record
		}
		if value != nil || len(e.operands) > 1 {
			r.args = append(r.args, member{Value: orNull(value)})
		}
	}
	if len(r.args) == 0 {
		return nil
	}
	return e.function(r, r.args)
}

func (o *operand) read(r *Runner) *node {
	switch {
	case o.constant != nil:
		return o.constant
	case o.lookup != nil:
		return o.lookup.read(r)
	}
	return o.context.read(r, r.spec.context)
}
