// Package replica is the replication protocol: what a node's replicas write, say
// to each other and ask of the controller.
//
// It has no socket or clock, and no goroutine that outlasts a call. A driver hands
// a [Set] the controller's assignments, the envelopes of each [Link] and the
// passing of time, and takes away envelopes and requests. Package spu is one
// driver and the simulator is another. docs/replication.md explains the protocol,
// and numbers the invariants that comments here cite as I1 to I7. Other labels, such as
// R9, are rows of docs/failures.md.
//
// Every event ends in Replica.settleLocked, which works out from the state alone
// what is now committed, what to say and what to ask for. So nothing depends on
// the order of events, and whatever is lost is said again.
//
// Locks are taken in this order: Replica.writeMu, Replica.mu, and then any one of
// the others. Only writeMu is held during I/O.
package replica

import "time"

const (
	// TickInterval is how often a driver calls [Set.Tick], and [Set.Trim].
	TickInterval = 250 * time.Millisecond
	// Silence is how long a driver lets a link say nothing before it closes it.
	Silence = 5 * time.Second

	// retryInterval is how long anything may go unanswered before it is repeated.
	retryInterval = time.Second
	// maxLag is how far a follower may trail the leader, or a disk its writes.
	maxLag = 5 * time.Second
	// nearLag is how close a follower has to come before commits wait for it.
	nearLag = 500 * time.Millisecond
	// redialGrace is how long a node may be without a link before it is given up.
	redialGrace = time.Second
	// mendPatience is how long damage may go unrepaired before it has consequences.
	mendPatience = 5 * time.Second
)
