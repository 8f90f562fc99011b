// Package jsontree parses, edits and writes JSON without changing what it is not
// asked to: keys keep their order, and numbers their spelling.
//
// Trees live in an [Arena], which is reused from one record to the next. Their
// strings point into the arena or into the parsed bytes, so whatever must outlast
// [Arena.Reset], or a change to those bytes, has to be copied.
package jsontree

// Kind is a JSON type.
type Kind uint8

// The kinds of node.
const (
	Missing Kind = iota // a nil *Node
	Null
	Bool
	Number
	String
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"nothing", "null", "a boolean", "a number", "a string", "an array", "an object"}[k]
}

// Node is a JSON value. A nil *Node is an absent one, and may be read like any other.
// Only arrays and objects ever change, so other nodes may be shared freely.
type Node struct {
	kind    Kind
	plain   bool // the text is known to need no escapes
	text    string
	members []Member
	index   *index // of an object with many keys
}

// Member is an entry of an object, or an element of an array with an empty Key.
type Member struct {
	Key   string
	Value *Node
}

var (
	null = &Node{kind: Null, text: "null"}
	yes  = &Node{kind: Bool, text: "true"}
	no   = &Node{kind: Bool, text: "false"}
)

// NullNode returns null.
func NullNode() *Node { return null }

// BoolNode returns true or false.
func BoolNode(value bool) *Node {
	if value {
		return yes
	}
	return no
}

// Kind returns the node's type.
func (n *Node) Kind() Kind {
	if n == nil {
		return Missing
	}
	return n.kind
}

// Text returns a string's contents, or the spelling of a number, a boolean or null.
func (n *Node) Text() string {
	if n == nil {
		return ""
	}
	return n.text
}

// Members returns the contents of an array or an object, in order. The caller may
// replace their values, but not their keys.
func (n *Node) Members() []Member {
	if n == nil {
		return nil
	}
	return n.members
}

// Len counts the members.
func (n *Node) Len() int { return len(n.Members()) }

// At returns the value of member i, or nil if there is none.
func (n *Node) At(i int) *Node {
	if i < 0 || i >= n.Len() {
		return nil
	}
	return n.members[i].Value
}

// Get returns an object's value for key, or nil if there is none.
func (n *Node) Get(key string) *Node { return n.At(n.Find(key)) }

// Find returns the position of key among an object's members, or -1.
func (n *Node) Find(key string) int {
	if n.Kind() != Object {
		return -1
	}
	if n.index != nil {
		return int(*n.index.slot(n.members, key)) - 1
	}
	for i := range n.members {
		if n.members[i].Key == key {
			return i
		}
	}
	return -1
}
