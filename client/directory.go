package client

import (
	"slices"
	"sync"
)

// A directory is the addresses that admin calls can go to: those that the client
// was given, and those that the cluster has told it.
type directory struct {
	seeds []string

	mu        sync.Mutex
	addresses []string
	revision  uint64 // of the metadata that they are from
	favourite string // calls go there until it fails one
}

// learn takes in the addresses of all the cluster's nodes as the one at source
// gave them, unless it knows newer ones.
func (d *directory) learn(source string, revision uint64, nodes []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if revision < d.revision {
		return
	}
	if len(nodes) == 1 {
		nodes = []string{source} // a lone node may be behind a mapped port, unaware of the address that works
	}
	all := slices.DeleteFunc(slices.Concat(d.seeds, nodes), func(address string) bool { return address == "" })
	slices.Sort(all)
	d.revision, d.addresses = revision, slices.Compact(all)
	if !slices.Contains(d.addresses, d.favourite) {
		d.favourite = source
	}
}

// after returns every address, beginning with the one that follows this one.
func (d *directory) after(address string) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	next := slices.Index(d.addresses, address) + 1
	return slices.Concat(d.addresses[next:], d.addresses[:next])
}

// pick returns the address to call.
func (d *directory) pick() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.favourite
}

func (d *directory) prefer(address string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.favourite = address
}

// passOver sends later calls to the next address, unless another call already has.
func (d *directory) passOver(address string) {
	next := d.after(address)[0]
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.favourite == address {
		d.favourite = next
	}
}
