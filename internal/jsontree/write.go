package jsontree

import "errors"

// ErrTooLong means that a tree's JSON is longer than the caller allows.
var ErrTooLong = errors.New("the JSON is too long")

// Append appends n as compact JSON, and a nil n as null. It returns dst as it was if
// the JSON is longer than limit bytes or deeper than [MaxDepth].
func Append(dst []byte, n *Node, limit int) ([]byte, error) {
	if n == nil {
		n = null
	}
	w := writer{start: len(dst), limit: limit}
	out := w.node(dst, n, 1)
	if w.full(out) {
		return dst, w.err
	}
	return out, nil
}

type writer struct {
	start, limit int
	err          error
}

func (w *writer) full(dst []byte) bool {
	if len(dst)-w.start > w.limit {
		w.err = ErrTooLong
	}
	return w.err != nil
}

func (w *writer) node(dst []byte, n *Node, depth int) []byte {
	switch {
	case n.kind < String:
		return append(dst, n.text...)
	case n.kind == String && n.plain:
		return append(append(append(dst, '"'), n.text...), '"')
	case n.kind == String:
		return AppendString(dst, n.text)
	case depth > MaxDepth:
		w.err = ErrTooDeep
		return dst
	}
	opener, closer := byte('['), byte(']')
	if n.kind == Object {
		opener, closer = '{', '}'
	}
	dst = append(dst, opener)
	for i, member := range n.members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if n.kind == Object {
			dst = append(AppendString(dst, member.Key), ':')
		}
		if dst = w.node(dst, member.Value, depth+1); w.full(dst) {
			return dst
		}
	}
	return append(dst, closer)
}
