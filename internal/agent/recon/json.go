package recon

import (
	"encoding/base64"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/leatstream/leat/internal/jsontree"
)

// ErrNotJSON is matched by the errors of FromJSON that are not for a limit.
var ErrNotJSON = errors.New("not JSON")

type syntaxError struct{ error }

func (syntaxError) Is(target error) bool { return target == ErrNotJSON }

var arenas = sync.Pool{New: func() any { return new(jsontree.Arena) }}

// FromJSON reads a JSON document, undoing AppendJSON. An empty array becomes the empty record, as an empty object does.
func FromJSON(doc []byte) (Value, error) {
	arena := arenas.Get().(*jsontree.Arena)
	defer func() {
		arena.Reset()
		arenas.Put(arena)
	}()
	tree, err := arena.Parse(doc)
	switch {
	case errors.Is(err, jsontree.ErrTooDeep):
		return Value{}, ErrTooDeep
	case errors.Is(err, jsontree.ErrTooLarge):
		return Value{}, ErrTooLarge
	case err != nil:
		return Value{}, syntaxError{err}
	}
	return FromTree(tree)
}

// FromTree is FromJSON for a parsed document, with which the value shares nothing. A nil tree is absent.
func FromTree(tree *jsontree.Node) (Value, error) {
	var c converter
	v := c.value(tree)
	if c.err == nil {
		c.err = v.Check()
	}
	if c.err != nil {
		return Value{}, c.err
	}
	return v, nil
}

type converter struct {
	count   int
	padding padding
	err     error
}

func (c *converter) value(n *jsontree.Node) (v Value) {
	if c.err != nil {
		return v
	}
	switch n.Kind() {
	case jsontree.Null:
		v = Extant()
	case jsontree.Bool:
		v = Bool(n.Text() == "true")
	case jsontree.Number:
		v, c.err = c.padding.read(strings.Clone(n.Text()), decimal)
	case jsontree.String:
		v = Text(strings.Clone(n.Text()))
	case jsontree.Array, jsontree.Object:
		if c.count += n.Len(); c.count > MaxItems {
			c.err = ErrTooLarge
			return v
		}
		items := make([]Item, n.Len())
		for i, member := range n.Members() {
			if n.Kind() == jsontree.Array {
				items[i].Value = c.value(member.Value)
			} else {
				items[i] = c.member(i, member.Key, member.Value)
			}
		}
		v = Record(items...)
	}
	return v
}

// member converts an object's member i. A name such as $ref, which AppendJSON would not make up, is an ordinary one.
func (c *converter) member(i int, name string, n *jsontree.Node) Item {
	switch {
	case strings.HasPrefix(name, "@"):
		return Attr(strings.Clone(name[1:]), c.value(n))
	case !strings.HasPrefix(name, "$") || name != position(i):
		return Slot(strings.Clone(name), c.value(n))
	}
	if key, value := n.Get("$key"), n.Get("$value"); n.Len() == 2 && key.Kind() > jsontree.Null && value != nil {
		return Item{Key: c.value(key), Value: c.value(value)}
	}
	return Item{Value: c.value(n)}
}

func position(i int) string { return "$" + strconv.Itoa(i) }

// AppendJSON appends v as compact JSON. Absent and extant are null, data is a base64 string, and a record of plain
// values is an array. Any other record is an object, with "@name" for an attribute and "$i" for another item i
// that has no text for a key.
func AppendJSON(dst []byte, v Value) []byte {
	switch v.kind {
	case KindAbsent, KindExtant:
		return append(dst, "null"...)
	case KindText:
		return jsontree.AppendString(dst, v.text)
	case KindData:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), []byte(v.text)), '"')
	case KindRecord:
		if len(v.items) == 0 || slices.ContainsFunc(v.items, func(item Item) bool { return !item.IsPlain() }) {
			return appendObject(dst, v.items)
		}
		dst = append(dst, '[')
		for i := range v.items {
			dst = append(AppendJSON(dst, v.items[i].Value), ',')
		}
		return append(dst[:len(dst)-1], ']')
	}
	return append(dst, v.text...)
}

func appendObject(dst []byte, items []Item) []byte {
	last := make(map[string]int, len(items)) // of items with one name, the last wins
	for i := range items {
		last[memberName(i, &items[i])] = i
	}
	dst = append(dst, '{')
	for i := range items {
		item := &items[i]
		name := memberName(i, item)
		if last[name] != i {
			continue
		}
		if dst = appendMember(dst, name, item); i < len(items)-1 {
			dst = append(dst, ',')
		}
	}
	return append(dst, '}')
}

func appendMember(dst []byte, name string, item *Item) []byte {
	dst = append(jsontree.AppendString(dst, name), ':')
	if item.IsPlain() || item.Key.kind == KindText {
		return AppendJSON(dst, item.Value)
	}
	dst = AppendJSON(append(dst, `{"$key":`...), item.Key)
	return append(AppendJSON(append(dst, `,"$value":`...), item.Value), '}')
}

func memberName(i int, item *Item) string {
	switch {
	case item.IsAttr:
		return "@" + item.Key.text
	case item.Key.kind == KindText:
		return item.Key.text
	}
	return position(i)
}
