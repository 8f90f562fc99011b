//go:build cgo

package wasm

import "time"

const (
	minWindow = 16
	maxWindow = 4096

	// A window holds no more records than would fill either of these.
	comfortableTime  = 50 * time.Millisecond
	comfortableBytes = 1 << 20
)

// window is how many records to offer a guest at once. It starts small and grows
// while calls go easily, so that a slow guest, or one with large results, seldom
// meets a limit merely because it had a batch. It shrinks after a rejection too,
// since the records behind a rejected one were sent for nothing.
type window int

// adapt follows a call that got through done records.
func (w *window) adapt(done, replyBytes int, elapsed time.Duration, rejected bool) {
	size := min(int(*w)+done, maxWindow,
		done*comfortableBytes/max(replyBytes, 1),
		done*int(comfortableTime)/max(int(elapsed), 1))
	if rejected {
		size = min(size, done/2)
	}
	*w = window(max(size, minWindow))
}
