package jolt

import (
	"encoding/binary"
	"math"

	"github.com/leatstream/leat/internal/jsontree"
)

func toList(r *Runner, list []member) *node { return r.array(list...) }

func elementAt(r *Runner, args []member) *node {
	head, list := headAndList(args)
	if i := r.index(head); 0 <= i && i < len(list) {
		return list[i].Value
	}
	return nil
}

func size(r *Runner, args []member) *node {
	count := len(args)
	if count == 1 {
		text, isText := r.text(args[0].Value)
		if !isText && !isContainer(args[0].Value) {
			return nil
		}
		count = utf16Len(text) + args[0].Value.Len()
	}
	return r.whole(int64(count), math.MaxInt32)
}

// sorted orders strings, booleans or numbers of one type, and no mixture.
func sorted(r *Runner, list []member) *node {
	first := list[0].Value
	firstType := r.strictNumber(first).is
	for _, element := range list[1:] {
		r.spend(1)
		value := element.Value
		if value.Kind() != first.Kind() || value == null || isContainer(value) || r.strictNumber(value).is != firstType {
			return nil
		}
	}
	result := r.array(list...)
	r.arena.Sort(result, func(a, b member) int {
		if firstType != notANumber {
			return r.number(a.Value).compare(r.number(b.Value))
		}
		r.spend(stepsPerComparison + min(len(a.Value.Text()), len(b.Value.Text()))/bytesPerStep)
		return compareUTF16(a.Value.Text(), b.Value.Text())
	})
	return result
}

// squashNulls works in place, so it has its effect even where the result is not written.
func squashNulls(r *Runner, value *node) *node {
	for i, m := range value.Members() {
		if m.Value == null {
			value.Members()[i].Value = nil
		}
	}
	r.prune(value)
	return value
}

func squashNullsDeeply(r *Runner, value *node) *node {
	for _, m := range squashNulls(r, value).Members() {
		squashNullsDeeply(r, m.Value)
	}
	return value
}

func squashDuplicates(r *Runner, value *node) *node {
	if value.Kind() != jsontree.Array {
		return value
	}
	seen, distinct := r.arena.Object(), r.arena.Array()
	for _, element := range value.Members() {
		r.scratch = r.scratch[:0]
		r.fingerprint(r.sortKeys(r.clone(element.Value)))
		if slot := r.arena.Slot(seen, r.arena.Text(r.scratch)); *slot == null {
			*slot = jsontree.BoolNode(true)
			r.arena.Push(distinct, element.Value)
		}
	}
	return distinct
}

// fingerprint writes bytes that are the same for equal values, and only for them.
func (r *Runner) fingerprint(value *node) {
	sized := func(text string) {
		r.scratch = binary.AppendUvarint(r.scratch, uint64(len(text)))
		r.write(text)
	}
	r.scratch = append(r.scratch, byte(value.Kind()), byte(r.strictNumber(value).is))
	r.scratch = binary.AppendUvarint(r.scratch, uint64(value.Len()))
	sized(r.scalarText(value))
	for _, m := range value.Members() {
		sized(m.Key)
		r.fingerprint(m.Value)
	}
}
