// Package auth says who is calling, and decides what they may do.
package auth

import (
	"context"
	"path"
	"slices"

	"github.com/leatstream/leat/internal/wire"
)

// A Principal is the caller of an operation, with its rights.
type Principal struct {
	Name string
	// Node marks a member of the cluster, which may do anything.
	Node bool
	// Admin may do anything but pose as a node.
	Admin bool
	// Monitor may see all metrics.
	Monitor bool
	// Task marks a task, which runs its own chain and so may download modules.
	Task bool
	// Unchecked marks the caller on a node that asks for no credentials.
	Unchecked bool
	// Read and Write are glob patterns of topic names.
	Read, Write []string
}

// Anyone is the caller on a node that asks for no credentials. Such a node
// cannot tell callers apart, so all have every right.
func Anyone() Principal { return Principal{Name: "anyone", Node: true, Unchecked: true} }

// StateReaderWord is shown with a node's certificate, in place of a token, to give up all of
// the node's rights but those of StateReader. Without the certificate it is worth nothing.
const StateReaderWord = "state-reader"

// StateReader is a node that keeps up with the state of Web Agents.
func StateReader() Principal {
	return Principal{Name: "a node's reader of agents", Read: []string{"agent.*"}}
}

// An Action is something that needs a right.
type Action string

// The first three concern a topic; the rest concern the cluster.
const (
	Describe Action = "describe"
	Read     Action = "read"
	Write    Action = "write"
	Probe    Action = "ask whether a node is up" // the only one that needs no token
	Monitor  Action = "see all metrics"
	Inspect  Action = "list nodes and modules"
	Manage   Action = "manage the cluster"
	RunCode  Action = "run a module that is not stored"
	Peer     Action = "act as a node"
)

type principalKey struct{}

// WithPrincipal returns a context for a call by p.
func WithPrincipal(ctx context.Context, p Principal) context.Context {
	return context.WithValue(ctx, principalKey{}, p)
}

// Caller returns the principal of a call.
func Caller(ctx context.Context) (p Principal, known bool) {
	p, known = ctx.Value(principalKey{}).(Principal)
	return p, known
}

// Authorize returns a wire.Denied error unless the caller may take the action.
// The topic is empty for an action on the cluster.
func Authorize(ctx context.Context, action Action, topic string) error {
	p, known := Caller(ctx)
	switch {
	case !known:
		return wire.Denied.Errorf("the caller is not known")
	case p.may(action, topic):
		return nil
	case topic == "":
		return wire.Denied.Errorf("%s may not %s", p.Name, action)
	default:
		return wire.Denied.Errorf("%s may not %s topic %q", p.Name, action, topic)
	}
}

// AuthorizeAny is Authorize for a caller that has yet to name a topic: it is enough
// that it may take the action on some.
func AuthorizeAny(ctx context.Context, action Action) error {
	p, _ := Caller(ctx)
	switch patterns, onTopic := p.patterns(action); {
	case !onTopic:
		return Authorize(ctx, action, "")
	case len(patterns) > 0 || p.may(action, ""):
		return nil
	default:
		return wire.Denied.Errorf("%s may not %s any topic", p.Name, action)
	}
}

func (p Principal) may(action Action, topic string) bool {
	if p.Node || p.Admin && action != Peer {
		return true
	}
	if patterns, onTopic := p.patterns(action); onTopic {
		return matches(patterns, topic)
	}
	return action == Probe || action == Inspect || action == Monitor && p.Monitor
}

func (p Principal) patterns(action Action) (patterns []string, onTopic bool) {
	switch action {
	case Describe:
		return slices.Concat(p.Read, p.Write), true
	case Read:
		return p.Read, true
	case Write:
		return p.Write, true
	default:
		return nil, false
	}
}

func matches(patterns []string, topic string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, topic) // a bad pattern matches nothing
		return matched
	})
}
