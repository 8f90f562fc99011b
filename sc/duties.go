package sc

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

const balanceInterval = 5 * time.Second

// A spell is a time for which this controller leads, with what it keeps in memory meanwhile.
type spell struct {
	ctx         context.Context // ends with it
	coordinator *coordinator
	board       *board
}

// lead does the leader's duties through each spell, and calls begun at its start.
func (c *Controller) lead(begun func()) {
	for ctx := range c.store.Lead(c.open) {
		if c.moduleTurn.take(ctx) == nil {
			_ = c.commit(ctx, policy.SweepPieces) // the next change to modules sweeps too
			c.moduleTurn.release()
		}
		sp := &spell{ctx, newCoordinator(ctx, c), newBoard()}
		c.spell.Store(sp)
		c.introduce()
		begun()

		var duties sync.WaitGroup
		for _, duty := range []func(context.Context){c.keepLeases, c.keepTending, c.keepBalancing, c.keepMembers, c.keepSweeping} {
			duties.Go(func() { duty(ctx) })
		}
		duties.Go(func() { c.keepAssigning(ctx, sp.board) })
		duties.Go(sp.coordinator.run)
		<-ctx.Done()
		c.introduce()
		duties.Wait()
	}
}

// leading returns the spell that is under way, or a wire.NotLeader.
func (c *Controller) leading() (*spell, error) {
	if sp := c.spell.Load(); sp != nil && sp.ctx.Err() == nil {
		return sp, nil
	}
	return nil, wire.NotLeader.Errorf("node %d does not lead the controllers", c.self.GetId())
}

func (c *Controller) leads() bool {
	_, err := c.leading()
	return err == nil
}

// persist repeats a duty until it succeeds or the spell ends.
func (c *Controller) persist(spell context.Context, duty string, attempt func() error) {
	for backoff := (wire.Backoff{}); ; {
		err := attempt()
		if err == nil || !backoff.Wait(spell) {
			return
		}
		c.cfg.Logger.Debug("the controller is trying again to "+duty, "error", err)
	}
}

func (c *Controller) keepTending(spell context.Context) {
	for change := range c.store.Watch(spell) {
		if policy.TendingDue(change) {
			c.persist(spell, "tend partitions", func() error { return c.tend(spell, policy.Chores{}) })
		}
	}
}

// keepBalancing skips its turn after a node has come online, as that one may be
// about to fail again.
func (c *Controller) keepBalancing(spell context.Context) {
	for before := c.online(); wire.Pause(spell, balanceInterval); {
		now := c.online()
		isNew := func(life life) bool { return !slices.Contains(before, life) }
		if len(now) > 1 && !slices.ContainsFunc(now, isNew) {
			_ = c.tend(spell, policy.Chores{Balance: true}) // there is a next turn
		}
		before = now
	}
}

func isOnline(node *leatv1.Node) bool { return node.GetState() == leatv1.NodeState_NODE_STATE_ONLINE }

func (c *Controller) online() (lives []life) {
	for _, node := range policy.Nodes(c.store.View()) {
		if isOnline(node) {
			lives = append(lives, lifeOf(node))
		}
	}
	return lives
}

// tend goes once through all partitions.
func (c *Controller) tend(ctx context.Context, chores policy.Chores) error {
	if err := c.passTurn.take(ctx); err != nil {
		return err
	}
	defer c.passTurn.release()
	for from := ""; ; {
		next, err := update(ctx, c, func(txn *store.Txn) (string, error) { return policy.Tend(txn, from, chores), nil })
		if err != nil || next == "" {
			return err
		}
		from = next
	}
}
