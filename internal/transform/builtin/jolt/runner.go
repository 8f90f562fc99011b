package jolt

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/leatstream/leat/internal/jsontree"
)

const (
	maxOutputBytes = 64 << 20

	// Work is counted in steps, each about one key compared, so that a record gets
	// the same verdict on every machine. Memory counts too.
	baseSteps       = 4 << 20
	stepsPerDocByte = 64
	maxSteps        = 256 << 20
	bytesPerStep    = 8

	maxKeptScratch = 1 << 20
)

var (
	errTooMuchWork = errors.New("the spec takes too much work for this record; look for a huge array index, or for values copied many times")
	errTooLong     = fmt.Errorf("the result is larger than %d MiB", maxOutputBytes>>20)
)

// Runner applies a Spec to one document at a time, reusing its memory.
type Runner struct {
	spec      *Spec
	arena     jsontree.Arena
	levels    []level // by depth
	stepsLeft int
	output    *node // of the shift under way
	copies    bool  // it must leave its input as it is

	longs    map[*node]bool // small integers that are nonetheless of Java's type long
	splitter *splitter      // the latest whose pattern came from the document

	scratch []byte
	places  []place
	args    []member
	unread  []string // the captures of operations that have no references
}

// A level is a key that the spec has matched on its way down, with the value there.
type level struct {
	key      string
	value    *node
	captures []string
	matches  int // keys matched under it so far
}

// NewRunner returns a Runner for one goroutine.
func (s *Spec) NewRunner() *Runner { return &Runner{spec: s, levels: make([]level, s.levels)} }

// abandoned is the panic that carries a record's error up to Apply.
type abandoned struct{ err error }

// Apply appends the transformed doc to dst, as compact JSON. An error concerns this
// document alone, and leaves dst as it was.
func (r *Runner) Apply(dst, doc []byte) (out []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			failure, ok := cause.(abandoned)
			if !ok {
				panic(cause)
			}
			out, err = dst, failure.err
		}
		r.release()
	}()
	tree, err := r.arena.Parse(doc)
	if err != nil {
		return dst, err
	}
	r.stepsLeft = min(baseSteps+stepsPerDocByte*len(doc), maxSteps)
	for _, operation := range r.spec.operations {
		tree = operation(r, tree)
	}
	if out, err = jsontree.Append(dst, tree, maxOutputBytes); errors.Is(err, jsontree.ErrTooLong) {
		err = errTooLong
	}
	return out, err
}

func (r *Runner) release() {
	if r.arena.Size()+cap(r.scratch) > maxKeptScratch {
		*r = Runner{spec: r.spec, arena: r.arena, levels: make([]level, len(r.levels))}
	}
	r.arena.Reset()
	r.longs, r.splitter = nil, nil
}

// spend counts steps of work, and abandons the record if it has had its share.
func (r *Runner) spend(steps int) {
	r.stepsLeft -= steps
	if size := r.arena.Size(); size > r.stepsLeft*bytesPerStep || size > jsontree.MaxArenaSize {
		r.overspent()
	}
}

func (r *Runner) overspent() {
	if r.arena.Size() > jsontree.MaxArenaSize {
		panic(abandoned{jsontree.ErrTooLarge})
	}
	panic(abandoned{errTooMuchWork})
}

// scan spends what it takes to hash, search or copy text.
func (r *Runner) scan(text string) { r.spend(1 + len(text)/bytesPerStep) }

// write adds text to the scratch buffer.
func (r *Runner) write(text string) {
	r.scan(text)
	if len(r.scratch)+len(text) > maxOutputBytes {
		panic(abandoned{errTooLong})
	}
	r.scratch = append(r.scratch, text...)
}

// clone is how a value gets to a second place, so that no later write changes both.
func (r *Runner) clone(value *node) *node {
	twin, err := r.arena.Clone(value)
	if err != nil {
		panic(abandoned{err})
	}
	return twin
}

// enter opens the level at depth. Its captures are the business of the key that matched.
func (r *Runner) enter(depth int, key string, value *node) {
	l := &r.levels[depth]
	l.key, l.value, l.matches = key, value, 0
}

func (r *Runner) enterRoot(doc *node) {
	r.enter(rootDepth-1, "root", doc)
	r.enter(rootDepth, "root", doc)
}

// keyAt returns the key of a container's member i, which in an array is its index.
func (r *Runner) keyAt(container *node, i int) string {
	if container.Kind() == jsontree.Object {
		return container.Members()[i].Key
	}
	return r.digits(int64(i))
}

func (r *Runner) digits(n int64) string {
	if 0 <= n && n < 100 {
		return strconv.Itoa(int(n)) // from a table
	}
	var buffer [20]byte
	return r.arena.Text(strconv.AppendInt(buffer[:0], n, 10))
}

// find returns the position of a literal key in a container, or -1.
func (r *Runner) find(container *node, k *key) int {
	r.scan(k.name)
	if container.Kind() == jsontree.Array && k.index < container.Len() {
		return k.index
	}
	return container.Find(k.name)
}

// pad lengthens an array with nulls until it has an element at index.
func (r *Runner) pad(array *node, index int) {
	r.spend(max(0, index-array.Len()))
	for array.Len() <= index {
		r.spend(1)
		r.arena.Push(array, null)
	}
}

// prune drops the members whose values have been set to nil.
func (r *Runner) prune(container *node) {
	for _, m := range container.Members() {
		r.scan(m.Key)
	}
	r.arena.Prune(container)
}

func (r *Runner) container(kind jsontree.Kind) *node {
	if kind == jsontree.Array {
		return r.arena.Array()
	}
	return r.arena.Object()
}

func (r *Runner) array(elements ...member) *node {
	r.spend(len(elements))
	array := r.arena.Array()
	for _, element := range elements {
		r.arena.Push(array, element.Value)
	}
	return array
}

func isContainer(n *node) bool { return n.Kind() == jsontree.Array || n.Kind() == jsontree.Object }

func isNull(n *node) bool { return n.Kind() == jsontree.Null || n == nil }

func orNull(n *node) *node {
	if n == nil {
		return null
	}
	return n
}
