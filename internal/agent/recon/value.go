// Package recon reads and prints Recon, the notation of Swim's WARP protocol, and maps it to and from JSON.
//
// Each value has one printed form, so two values are equal if their texts are. The one exception is the empty text,
// which stands for both absent and extant.
package recon

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Limits on a value.
const (
	MaxDepth = 100     // records, one inside another
	MaxItems = 250_000 // in all of its records
)

// The errors of a value that is past a limit.
var (
	ErrTooDeep  = fmt.Errorf("the value is nested more than %d deep; flatten it", MaxDepth)
	ErrTooLarge = fmt.Errorf("the value has more than %d items; split it among the keys of a map lane", MaxItems)
)

// Kind is the type of a value.
type Kind uint8

// The kinds, in the reverse of key order.
const (
	KindAbsent Kind = iota // nothing
	KindExtant             // present but empty, as JSON's null
	KindBool
	KindNumber
	KindText
	KindData
	KindRecord
)

// Value is a Recon value, which never changes. The zero Value is absent.
type Value struct {
	kind  Kind
	depth uint16 // of records, this one included
	count uint32 // of items, at every depth
	text  string
	items []Item
}

// Item is a part of a record: an attribute, a slot, or a plain value, whose Key is absent.
type Item struct {
	Key    Value // of an attribute, its name as text
	Value  Value
	IsAttr bool
}

// Attr returns the attribute @name(value).
func Attr(name string, value Value) Item { return Item{Key: Text(name), Value: value, IsAttr: true} }

// Slot returns the slot name:value.
func Slot(name string, value Value) Item { return Item{Key: Text(name), Value: value} }

// IsPlain reports whether the item is neither an attribute nor a slot.
func (i Item) IsPlain() bool { return i.Key.kind == KindAbsent }

// Extant returns the value that is present but empty.
func Extant() Value { return Value{kind: KindExtant} }

// Bool returns true or false.
func Bool(b bool) Value { return Value{kind: KindBool, text: strconv.FormatBool(b)} }

// Text returns text as a value. Bytes that are not UTF-8 become U+FFFD.
func Text(text string) Value { return Value{kind: KindText, text: strings.ToValidUTF8(text, "\ufffd")} }

// Data returns a copy of b as a value.
func Data(b []byte) Value { return Value{kind: KindData, text: string(b)} }

// Record returns a record, which takes over items. An absent value among them becomes extant.
// A slot's key cannot be written if it is extant, so such a slot becomes its plain value.
func Record(items ...Item) Value {
	v := Value{kind: KindRecord, count: uint32(len(items)), items: items}
	for i := range items {
		item := &items[i]
		item.Value.kind = max(item.Value.kind, KindExtant)
		if item.Key.kind == KindExtant {
			item.Key = Value{}
		}
		v.depth = max(v.depth, item.Key.depth, item.Value.depth)
		v.count += item.Key.count + item.Value.count
	}
	v.depth++
	return v
}

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// Text returns the characters of text, the bytes of data, a number in plain decimal, "true" or "false", or else "".
func (v Value) Text() string { return v.text }

// Items returns the items of a record, which the caller must not change.
func (v Value) Items() []Item { return v.items }

// Get returns the value of a record's last slot that has this name. It is absent if there is none.
func (v Value) Get(name string) Value {
	for _, item := range slices.Backward(v.items) {
		if !item.IsAttr && item.Key.kind == KindText && item.Key.text == name {
			return item.Value
		}
	}
	return Value{}
}

// Tag returns the name of the attribute that a record starts with, or else "".
func (v Value) Tag() string {
	if len(v.items) == 0 || !v.items[0].IsAttr {
		return ""
	}
	return v.items[0].Key.text
}

// Check returns ErrTooDeep or ErrTooLarge if Parse would refuse the value's text for that reason.
func (v Value) Check() error {
	switch {
	case v.depth > MaxDepth:
		return ErrTooDeep
	case v.count > MaxItems:
		return ErrTooLarge
	}
	return nil
}

// Block returns what items stand for without braces around them: none are absent, one plain value is itself,
// and any others are a record.
func Block(items []Item) Value {
	switch {
	case len(items) == 0:
		return Value{}
	case !isBlock(items):
		return items[0].Value
	}
	return Record(items...)
}

// isBlock reports whether items would still be a record without braces.
func isBlock(items []Item) bool {
	return len(items) > 1 || len(items) == 1 && !items[0].IsPlain()
}
