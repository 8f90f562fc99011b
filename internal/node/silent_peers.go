package node

import (
	"context"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	firstDiagnosis    = 500 * time.Millisecond
	diagnosisInterval = 5 * time.Second
	diagnosisTimeout  = 2 * time.Second
)

// explainSilentPeers logs each peer that TLS or its version keeps this node from hearing, once for each cause.
func (n *Node) explainSilentPeers() {
	said := map[string]string{}
	for pause := firstDiagnosis; wire.Pause(n.running, pause); pause = min(2*pause, diagnosisInterval) {
		var asking sync.WaitGroup
		var mu sync.Mutex
		still := map[string]string{}
		survey := n.link.Survey()
		for address, heard := range survey.Heard {
			if heard != nil {
				continue
			}
			asking.Go(func() {
				cause := n.explainSilence(address, survey.Strangers[address], said[address])
				mu.Lock()
				defer mu.Unlock()
				still[address] = cause
			})
		}
		asking.Wait()
		said = still
	}
}

// explainSilence logs a cause that differs from the former, and returns the latest.
func (n *Node) explainSilence(address string, stranger *leatv1.Introduction, former string) (cause string) {
	if stranger != nil {
		if cause = n.mismatch(stranger).Error(); cause != former {
			n.cfg.Logger.Warn("cannot talk to a peer", "error", cause)
		}
		return cause
	}
	ctx, cancel := context.WithTimeout(n.running, diagnosisTimeout)
	defer cancel()
	mismatch := wire.Diagnose(ctx, address, n.ear.Dialer, n.tls.asNode)
	if mismatch == nil || mismatch.Error() == former {
		return former
	}
	advice := "give every node a current certificate from a CA in every node's ca.crt"
	if mismatch.Fault == wire.NeedsTLS || mismatch.Fault == wire.LacksTLS {
		advice = "give --credentials to every node, or to none"
	}
	n.cfg.Logger.Warn("cannot talk to a peer; "+advice, "error", mismatch)
	return mismatch.Error()
}
