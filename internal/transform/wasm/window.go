//go:build cgo

package wasm

import "time"

const (
	minWindow = 16
	maxWindow = 4096

	// A call that passes either of these had too many records.
	comfortableTime  = 50 * time.Millisecond
	comfortableBytes = 1 << 20
)

// window is how many records to offer a guest at once. It starts small and grows
// while calls go easily, so that a slow guest, or one with large results, seldom
// meets a limit merely because it had a batch. It shrinks after a rejection too,
// since the records behind a rejected one were sent for nothing.
type window int

func (w *window) adapt(done, replyBytes int, elapsed time.Duration, rejected bool) {
	if rejected || replyBytes > comfortableBytes || elapsed > comfortableTime {
		*w = window(max(done/2, minWindow))
	} else if done == int(*w) {
		*w = min(2**w, maxWindow)
	}
}
