package version

import leatv1 "github.com/leatstream/leat/proto/leat/v1"

// What nodes say to each other, raft's entries included, has a number. A change that an older
// node would misread raises protocol, and may be used only once every node speaks it. Raising
// oldestProtocol ends rolling upgrades from the releases below it.
const (
	protocol       = 1
	oldestProtocol = 1
)

// Own is what a node of this build tells the others.
func Own() *leatv1.Version {
	return &leatv1.Version{Release: Release(), Protocol: protocol, OldestProtocol: oldestProtocol}
}

// Compatible reports whether two nodes have a protocol in common.
func Compatible(a, b *leatv1.Version) bool {
	return max(a.GetOldestProtocol(), b.GetOldestProtocol()) <= min(a.GetProtocol(), b.GetProtocol())
}
