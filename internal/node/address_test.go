//go:build !race

// When a member's address changes, raft 1.7.3 rewrites its ID with the same value while
// updateLastAppended reads that without the lock. It does no harm, but the race detector
// sees it, so .ci/run has this test run without.

package node_test

import (
	"testing"
)

func TestAControllerIsFoundAtANewAddress(t *testing.T) {
	s := newSite(t, onlySC, onlySC, onlySC)
	for _, m := range s.Members {
		m.Config.Peers = s.Addrs()[:2]
	}
	s.start(1, 2)
	s.stop(2)
	s.at(3).Config.DataDir = s.at(2).Config.DataDir
	s.start(3)
	s.awaitRoll(1, "1@1 votes, 2@3 votes")
}
