package warp

import (
	"errors"
	"math"
	"strconv"

	"github.com/leatstream/leat/internal/agent/recon"
)

// Op is what a Change does to a map.
type Op string

// The changes to a map.
const (
	Update Op = "update" // sets Key to Value
	Remove Op = "remove" // deletes Key
	Clear  Op = "clear"  // deletes everything
	Drop   Op = "drop"   // deletes the first N entries, in key order
	Take   Op = "take"   // keeps only the first N
)

// Change is the body of a map lane's command or event.
type Change struct {
	Op         Op
	Key, Value recon.Value
	N          int
}

// ParseChange reads a body as a change to a map, and reports whether it is one.
func ParseChange(body recon.Value) (Change, bool) {
	c := Change{Op: Op(body.Tag())}
	if c.Op == "" {
		return Change{}, false
	}
	header, ok := body.Items()[0].Value, false
	switch c.Op {
	case Update:
		c.Value = recon.Block(body.Items()[1:])
		fallthrough
	case Remove:
		c.Key = header.Get("key")
		ok = c.Key.Kind() != recon.KindAbsent
	case Clear:
		ok = true
	case Drop, Take:
		c.N, ok = count(header)
	}
	if !ok {
		return Change{}, false
	}
	return c, true
}

func count(v recon.Value) (int, bool) {
	if v.Kind() != recon.KindNumber {
		return 0, false
	}
	n, err := strconv.Atoi(v.Text())
	return n, n >= 0 && (err == nil || n == math.MaxInt && errors.Is(err, strconv.ErrRange))
}

// Body returns the change as the body of an envelope.
func (c Change) Body() recon.Value {
	var header recon.Value
	switch c.Op {
	case Update, Remove:
		header = recon.Record(recon.Slot("key", c.Key))
	case Drop, Take:
		header = recon.Int(int64(c.N))
	}
	return tagged(recon.Attr(string(c.Op), header), c.Value)
}

// tagged returns the record of attr, followed by items from which recon.Block gives value back.
func tagged(attr recon.Item, value recon.Value) recon.Value {
	switch items := value.Items(); {
	case value.Kind() == recon.KindAbsent:
		return recon.Record(attr)
	case len(items) == 0 || len(items) == 1 && items[0].IsPlain():
		return recon.Record(attr, recon.Item{Value: value})
	default:
		return recon.Record(append(append(make([]recon.Item, 0, 1+len(items)), attr), items...)...)
	}
}

// AppendUpdate appends the body that sets a key, after AppendHead. Key and value are canonical Recon.
func AppendUpdate(dst []byte, key, value string) []byte {
	dst = append(append(append(dst, "@update(key:"...), key...), ')')
	return recon.AppendAfterAttr(dst, value)
}

// AppendRemove appends the body that deletes a key, after AppendHead. The key is canonical Recon.
func AppendRemove(dst []byte, key string) []byte {
	return append(append(append(dst, "@remove(key:"...), key...), ')')
}
