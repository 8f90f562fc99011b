//go:build cgo

package wasm

import (
	"context"
	"testing"
	"testing/synctest"
)

func TestT1BusyModulesLeaveSlotsForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, a, b, c, d := newGate(2), new(module), new(module), new(module), new(module)
		entered := make(chan *module, 10)
		call := func(ctx context.Context, m *module) {
			go func() {
				if g.enter(ctx, m) == nil {
					entered <- m
				}
			}()
			synctest.Wait()
		}
		want := func(why string, modules ...*module) {
			t.Helper()
			synctest.Wait()
			if len(entered) != len(modules) {
				t.Fatalf("%s: %d calls started, want %d", why, len(entered), len(modules))
			}
			for _, m := range modules {
				if <-entered != m {
					t.Fatalf("%s: the wrong module started", why)
				}
			}
		}

		cancelled, cancel := context.WithCancel(t.Context())
		call(t.Context(), a)
		call(t.Context(), a)
		call(cancelled, a)
		want("one module has only the ordinary slots", a, a)
		for _, m := range []*module{b, b, c, d} {
			call(t.Context(), m)
		}
		want("others have one each, up to the cap", b, c)
		g.leave(b)
		want("the oldest that may start goes first", b)
		g.leave(c)
		want("a waiter that may not start holds up nobody", d)
		cancel()
		synctest.Wait()
		for _, m := range []*module{a, a, b, d} {
			g.leave(m)
		}
		want("a cancelled call never starts")
		if g.running != 0 || len(g.byModule) != 0 || len(g.waiting) != 0 {
			t.Errorf("left behind %d calls, %d modules and %d waiters", g.running, len(g.byModule), len(g.waiting))
		}
	})
}
