package downlink

import (
	"context"
	"iter"
)

// An Update is a change to a value lane, or to one key of a map lane.
type Update[T any] struct {
	// Old is what this loop was last told, and New is what there is now.
	Old, New T
	// Had and Has say whether there was an Old, and whether there is a New.
	Had, Has bool
}

func decodeUpdate[T any](c *change) (u Update[T], err error) {
	u.Has = c.now.exists
	if old, err := decode[T](c.old); err == nil { // one that does not fit was reported when it was new
		u.Old, u.Had = old, c.old.exists
	}
	u.New, err = decode[T](c.now)
	return u, err
}

// A Value is a downlink to a value lane.
type Value[T any] struct{ link }

// OpenValue returns a downlink once it has what the lane held at the time of the call. Close it when done.
func OpenValue[T any](ctx context.Context, c *Client, node, lane string) (*Value[T], error) {
	v := new(Value[T])
	if err := v.open(ctx, c, address{node, lane}, valueLane); err != nil {
		return nil, err
	}
	return v, nil
}

// Get returns the value, without asking the cluster, and reports whether there is one. Null is none.
func (v *Value[T]) Get() (value T, ok bool, err error) { return get[T](&v.link, "") }

func get[T any](k *link, key string) (value T, ok bool, err error) {
	c, err := k.get(key)
	if err == nil {
		value, err = decode[T](c)
	}
	return value, c.exists && err == nil, err
}

// Set replaces the value. It returns once that is stored, and Get has it or a later one.
func (v *Value[T]) Set(ctx context.Context, value T) error {
	body, err := encode(value)
	if err != nil {
		return err
	}
	return v.write(ctx, body)
}

// Updates yields the value, if there is one, and then its changes. A loop that falls behind
// skips to the latest, and holds up nothing else.
//
// After the error of a value that does not fit T, the loop may go on. It ends with an error
// if ctx does or the downlink fails, and without one at Close.
func (v *Value[T]) Updates(ctx context.Context) iter.Seq2[Update[T], error] {
	return follow(ctx, &v.link, decodeUpdate[T])
}
