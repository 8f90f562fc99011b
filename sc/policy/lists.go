package policy

import "slices"

// Lists of node IDs are short, and their order matters. These functions leave
// their arguments alone.

func keep(ids []int32, wanted func(int32) bool) []int32 {
	return slices.DeleteFunc(slices.Clone(ids), func(id int32) bool { return !wanted(id) })
}

func among(ids, others []int32) []int32 {
	return keep(ids, func(id int32) bool { return slices.Contains(others, id) })
}

func without(ids []int32, others ...int32) []int32 {
	return keep(ids, func(id int32) bool { return !slices.Contains(others, id) })
}

func union(ids []int32, others ...int32) []int32 { return slices.Concat(ids, without(others, ids...)) }

// prefer orders true before false.
func prefer(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}
