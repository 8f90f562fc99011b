// Package spec reads agent types from YAML, and checks that a set of them fits together.
package spec

import (
	"slices"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/chains"
	"github.com/leatstream/leat/internal/dotpath"
)

// topicPrefix begins the name of every type's state topic.
const topicPrefix = "agent."

// A Type is the agents whose node URIs fit a pattern, and the lanes that each has.
type Type struct {
	Name string
	Node Pattern
	// Lanes are in the order written.
	Lanes []Lane
	// Text is a file with this type alone, for which Parse gives the same type again.
	Text []byte
}

// Topic is the name of the topic that holds the type's state.
func (t Type) Topic() string { return topicPrefix + t.Name }

// Match reports whether a URI, in any spelling, names an agent of this type. It returns the
// canonical spelling, which is the one that is stored.
func (t Type) Match(uri string) (node string, ok bool) {
	node = Canonical(uri)
	return node, t.Node.Matches(node)
}

// Lane returns the lane with a name, or nil.
func (t Type) Lane(name string) *Lane {
	if i := slices.IndexFunc(t.Lanes, func(l Lane) bool { return l.Name == name }); i >= 0 {
		return &t.Lanes[i]
	}
	return nil
}

// Kind is a lane's `type`.
type Kind string

// The kinds of lane.
const (
	Value   Kind = "value"
	Map     Kind = "map"
	Command Kind = "command"
	Join    Kind = "join"
)

// Keyed reports whether the lane has entries, and so is a map on the wire.
func (k Kind) Keyed() bool { return k == Map || k == Join }

// A Reduction makes one number of a map's values.
type Reduction string

// The reductions.
const (
	Sum   Reduction = "sum"
	Count Reduction = "count"
	Min   Reduction = "min"
	Max   Reduction = "max"
	Mean  Reduction = "mean"
)

// A Lane has at most one of Topic, Feed and From.
type Lane struct {
	Name string
	Kind Kind
	// Topic is where a command lane puts its commands.
	Topic string
	Feed  *Feed
	// From is what a derived lane follows, joins or reduces.
	From   *Source
	Reduce Reduction
}

// Stored reports whether the lane's content is in the state topic.
func (l Lane) Stored() bool { return l.Kind != Command && l.From == nil }

// TakesCommands reports whether clients may write to the lane.
func (l Lane) TakesCommands() bool { return l.Feed == nil && l.From == nil }

// A Source is a lane of other agents, or of the same one. A parameter of Node that the type's
// own pattern has too stands for the agent's own value of it. A join ranges over the others.
type Source struct {
	Node Pattern
	Lane string
}

// A Feed turns a topic's records into writes to a lane.
type Feed struct {
	Topic string
	// ID has a path for each parameter of the type's pattern, in order. If it is empty, the
	// pattern has no parameter, or one, which is the record's key.
	ID []dotpath.Path
	// Key leads to the key of a map's entry. If it is nil, that is the record's key.
	Key     *dotpath.Path
	Value   dotpath.Path
	Steps   []client.Step
	OnError chains.OnError
}
