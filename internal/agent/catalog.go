package agent

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A catalog is a node's copy of the agent types. It keeps a fold for each.
type catalog struct {
	*server
	source  service.DefinitionSource
	version atomic.Uint64 // that which is in effect
	current *question[struct{}]
	// reader connects when the first fold needs it.
	reader *question[*client.Client]

	folding sync.WaitGroup

	mu     sync.RWMutex // held while the store's types change
	folds  map[string]*fold
	closed bool
}

func newCatalog(s *server) *catalog {
	c := &catalog{server: s, source: s.Definitions(deploy.Kind), reader: newQuestion(s.StateReader), folds: map[string]*fold{}}
	c.current = newQuestion(func(ctx context.Context) (struct{}, error) { return struct{}{}, c.sync(ctx, false) })
	return c
}

// follow keeps the copy up to date while the node runs.
func (c *catalog) follow() {
	defer c.close()
	select {
	case <-c.Started:
	case <-c.Draining.Done():
	}
	for backoff := (wire.Backoff{}); c.Draining.Err() == nil; {
		if c.sync(c.Draining, true) == nil {
			backoff.Reset()
		} else {
			backoff.Wait(c.Draining)
		}
	}
}

func (c *catalog) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.folding.Wait()
	if reader := c.reader.close(); reader != nil {
		_ = reader.Close() // nobody is left to tell
	}
}

// refresh returns once the copy has every change from before a moment.
func (c *catalog) refresh(ctx context.Context, moment time.Time) error {
	return c.persist(ctx, func(ctx context.Context) error {
		_, err := c.current.after(ctx, moment)
		return err
	})
}

// catchUp returns once the store has all that a type's topic had at a moment.
func (c *catalog) catchUp(ctx context.Context, name string, moment time.Time) error {
	c.mu.RLock()
	f := c.folds[name]
	c.mu.RUnlock()
	if f == nil {
		return errDeleted
	}
	return f.catchUp(ctx, moment)
}

func (c *catalog) sync(ctx context.Context, wait bool) error {
	response, err := c.source(ctx, c.version.Load(), wait)
	if err == nil && response.GetVersion() > c.version.Load() {
		c.learn(response.GetVersion(), response.GetDefinitions())
	}
	return err
}

func (c *catalog) learn(version uint64, definitions []*leatv1.Definition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if version <= c.version.Load() || c.closed {
		return
	}
	ids := map[string]uint64{}
	for _, d := range definitions {
		ids[d.GetName()] = d.GetId()
	}
	for name, f := range c.folds {
		if ids[name] != f.id {
			c.dropLocked(name)
		}
	}
	for _, t := range c.define(c.parseNewLocked(definitions)) {
		f := newFold(c, t, ids[t.Name])
		if c.folds[t.Name] = f; slices.ContainsFunc(t.Lanes, spec.Lane.Stored) {
			c.folding.Go(f.run)
		}
	}
	c.version.Store(version)
}

func (c *catalog) dropLocked(name string) {
	for _, dropped := range c.store.Drop(name) {
		c.folds[dropped].stop()
		delete(c.folds, dropped)
	}
	for _, s := range c.sessions.list() {
		s.typeDeleted.Raise()
	}
}

// parseNewLocked returns the types that are not in effect, oldest first.
func (c *catalog) parseNewLocked(definitions []*leatv1.Definition) (types []spec.Type) {
	slices.SortStableFunc(definitions, func(a, b *leatv1.Definition) int { return cmp.Compare(a.GetCreatedUnixMs(), b.GetCreatedUnixMs()) })
	for _, d := range definitions {
		if c.folds[d.GetName()] != nil {
			continue
		}
		t, err := deploy.Parse([]byte(d.GetText()))
		if err == nil && (t.Name != d.GetName() || t.Topic() != d.GetTopic()) {
			err = errors.New("its text has another name or topic")
		}
		if err != nil {
			c.leaveOut(d.GetName(), err)
		} else {
			types = append(types, t)
		}
	}
	return types
}

// define puts into effect those of the types that fit, and returns them. The controller does
// not read definitions, so some may not.
func (c *catalog) define(types []spec.Type) (defined []spec.Type) {
	if c.store.Define(types...) == nil {
		return types
	}
	misfits := map[string]error{}
	for before := -1; len(defined) > before; { // one may have been tried before what it follows
		before = len(defined)
		types = slices.DeleteFunc(types, func(t spec.Type) bool {
			if misfits[t.Name] = c.store.Define(t); misfits[t.Name] == nil {
				defined = append(defined, t)
			}
			return misfits[t.Name] == nil
		})
	}
	for _, t := range types {
		c.leaveOut(t.Name, misfits[t.Name])
	}
	return defined
}

func (c *catalog) leaveOut(name string, why error) {
	c.Logger.Error("cannot serve an agent type; delete it and create it again", "type", name, "error", why)
}

func (c *catalog) all() map[string]*fold {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return maps.Clone(c.folds)
}
