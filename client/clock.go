package client

import "time"

// A clock tells the Unix millisecond. While that stays the same it asks only the
// monotonic clock, which takes half as long as time.Now.
type clock struct {
	millisecond int64
	read        time.Time
	lasts       time.Duration // from then on
}

func (c *clock) now() int64 {
	if time.Since(c.read) >= c.lasts {
		c.read = time.Now()
		c.millisecond, c.lasts = c.read.UnixMilli(), time.Millisecond-time.Duration(c.read.Nanosecond())%time.Millisecond
	}
	return c.millisecond
}
