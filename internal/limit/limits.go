// Package limit keeps a node's callers within what it can bear: so many connections and
// calls, requests of a fair size at a fair pace, and so much memory among them all.
package limit

import (
	"cmp"
	"fmt"
	"time"

	"github.com/leatstream/leat/internal/wire"
)

// Limits are explained in docs/limits.md. A zero stands for the default.
type Limits struct {
	// Connections counts those of both ports that have shown a token, but not nodes'.
	Connections int
	// Strangers counts the connections that have not, and each lasts for StrangerTime.
	Strangers    int
	StrangerTime time.Duration
	// IdleTime is how long a connection may have no call.
	IdleTime time.Duration

	Calls, CallsPerConnection                 int
	Subscriptions, SubscriptionsPerConnection int

	// Patience is how long a request may take over each 64 KiB.
	Patience time.Duration
	// StallTime is how long a reader may take over 256 KiB, while others wait for memory.
	StallTime time.Duration
	// Memory is the size in bytes of each budget.
	Memory int64
}

const (
	// MaxHeaderBytes bounds a call's headers, on either port.
	MaxHeaderBytes = 32 << 10
	// leastFiles is what a node needs beside its connections and its share for segments.
	leastFiles = 64
)

// Fit fills in the defaults, for a process that may have so many files open. Half of
// them are for connections, and the rest for storage and for reaching other nodes.
func (l Limits) Fit(files int) (Limits, error) {
	places := min(files/2, files*3/4-leastFiles)
	l.Strangers = cmp.Or(l.Strangers, min(1024, places/4))
	room := places - l.Strangers
	l.Connections = cmp.Or(l.Connections, max(min(10_000, room), 1))
	if l.Connections > room {
		return l, fmt.Errorf("this process may open %d files, which leaves room for %d connections and not %d: raise `ulimit -n`, or lower --max-connections",
			files, max(room, 0), l.Connections)
	}
	l.StrangerTime = cmp.Or(l.StrangerTime, 10*time.Second)
	l.IdleTime = cmp.Or(l.IdleTime, 2*time.Minute)
	l.Calls = cmp.Or(l.Calls, max(1<<14, 2*l.Connections))
	l.CallsPerConnection = cmp.Or(l.CallsPerConnection, wire.MaxStreams)
	l.Subscriptions = cmp.Or(l.Subscriptions, 1<<17)
	l.SubscriptionsPerConnection = cmp.Or(l.SubscriptionsPerConnection, 1<<16)
	l.Patience = cmp.Or(l.Patience, 10*time.Second)
	l.StallTime = cmp.Or(l.StallTime, 5*time.Second)
	l.Memory = cmp.Or(l.Memory, 256<<20)
	return l, nil
}
