package faults

import (
	"syscall"
	"testing"

	"github.com/leatstream/leat/internal/nodetest"
)

func pause(p *processes) fault {
	return fault{name: "pause", begin: func(_ *trial, victim int) func() {
		p.signal(victim, syscall.SIGSTOP)
		return func() { p.signal(victim, syscall.SIGCONT) }
	}}
}

func killAll(p *processes) fault {
	return fault{name: "kill of all", total: true, begin: func(*trial, int) func() {
		for _, id := range p.IDs() {
			p.Kill(id)
		}
		return func() { p.Start(p.IDs()...) }
	}}
}

func TestScheduleOfSignals(t *testing.T) {
	t.Parallel()
	guard := nodetest.NewGuard(t, nodetest.Patience)
	p := startProcesses(t, guard, onLoopback(t, guard, 3))
	r := startTrial(t, guard, p, 1, 3).withGroup(signalled(syscall.SIGKILL), signalled(syscall.SIGSTOP))
	r.endure(always, r.shuffled([]fault{stop(p), kill(p), pause(p), killAll(p)})...)
	r.finish()
}

func TestR3PausedLeaderWakesToAWrite(t *testing.T) {
	t.Parallel()
	guard := nodetest.NewGuard(t, nodetest.Patience)
	p := startProcesses(t, guard, onLoopback(t, guard, 3))
	r := startTrial(t, guard, p, 1, 1)
	zombie, _ := r.roles(0)
	direct := r.stubbornTo(zombie)
	wake := pause(p).begin(r, zombie)
	r.awaitOtherLeader(zombie)
	r.awaitProgress()

	_, answer := direct.offer(0) // it is waiting when the node wakes
	wake()
	if answer() == nil {
		t.Error("the old leader acknowledged a record")
	}
	r.finish()
}
