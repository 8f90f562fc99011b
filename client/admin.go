package client

import (
	"math"

	"github.com/leatstream/leat/internal/wire"
)

// Admin manages a cluster's nodes, topics and SmartModules.
type Admin struct{ client *Client }

// Admin returns the client's administrative calls.
func (c *Client) Admin() *Admin { return &Admin{client: c} }

func convert[From, To any](from []From, one func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = one(item)
	}
	return to
}

// recast is for numbers that are known to fit.
func recast[To, From int | int32](numbers []From) []To {
	return convert(numbers, func(n From) To { return To(n) })
}

// narrow refuses a number that would turn into another on the wire.
func narrow(what string, n int) (int32, error) {
	if n < 0 || n > math.MaxInt32 {
		return 0, wire.Invalid.Errorf("there is no %s %d", what, n)
	}
	return int32(n), nil
}

func narrowAll(what string, numbers []int) (narrowed []int32, err error) {
	narrowed = make([]int32, len(numbers))
	for i, n := range numbers {
		if narrowed[i], err = narrow(what, n); err != nil {
			return nil, err
		}
	}
	return narrowed, nil
}
