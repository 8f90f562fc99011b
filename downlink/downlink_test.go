package downlink_test

import (
	"context"
	"maps"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/downlink"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/leattest"
)

type (
	update = downlink.MapUpdate[string, int]
	entry  = downlink.Entry[string, int]
)

// changed makes an update, with zero for no value.
func changed(key string, old, now int) update {
	return update{Key: key, Update: downlink.Update[int]{Old: old, New: now, Had: old != 0, Has: now != 0}}
}

func (s *site) holds(m *downlink.Map[string, int], want ...entry) {
	s.t.Helper()
	got, err := m.Entries()
	s.must(err)
	s.equal(got, append([]entry{}, want...))
}

func TestMap(t *testing.T) {
	s := newSite(t)
	writer := openCart(s, s.connect())
	s.must(writer.PutAll(s.ctx, maps.All(map[string]int{"milk": 2, "a b": 1, "tea": 3})))
	s.holds(writer, entry{"a b", 1}, entry{"milk", 2}, entry{"tea", 3})

	reader := openCart(s, s.connect())
	updates := pull(s, reader.Updates(s.ctx))
	updates.gives(changed("a b", 0, 1), changed("milk", 0, 2), changed("tea", 0, 3))
	s.must(writer.Put(s.ctx, "milk", 5))
	updates.gives(changed("milk", 2, 5))
	n, ok, err := reader.Get("milk")
	s.equal([]any{n, ok, err, reader.Len()}, []any{5, true, nil, 3})

	s.must(writer.Remove(s.ctx, "none", "a b"))
	updates.gives(changed("a b", 1, 0))
	s.must(writer.Put(s.ctx, "zest", 4))
	s.must(writer.Drop(s.ctx, 1))
	s.holds(writer, entry{"tea", 3}, entry{"zest", 4})
	s.must(writer.Take(s.ctx, 1))
	s.holds(writer, entry{"tea", 3})
	s.fails(writer.Take(s.ctx, -1), downlink.ErrInvalid)
	s.must(writer.Clear(s.ctx))
	s.holds(writer)
}

func TestALoopThatFallsBehindSkipsToTheLatest(t *testing.T) {
	s := newSite(t)
	m := openCart(s, s.connect())
	s.must(m.Put(s.ctx, "a", 1))
	updates := pull(s, m.Updates(s.ctx))
	updates.gives(changed("a", 0, 1))
	for n := 2; n <= 4; n++ {
		s.must(m.Put(s.ctx, "a", n))
		s.must(m.Put(s.ctx, "fleeting", n))
	}
	s.must(m.Remove(s.ctx, "fleeting"))
	s.must(m.Put(s.ctx, "b", 9))
	updates.gives(changed("a", 1, 4), changed("b", 0, 9))
}

func TestValue(t *testing.T) {
	type reading struct {
		Name        string `json:"@name"`
		None, One   []int
		Big         uint64
		Raw         []byte
		Nested, Nil *struct{ X float64 }
	}
	s := newSite(t)
	c := s.connect()
	v := openLevel[*reading](s, c)
	got, ok, err := v.Get()
	s.equal([]any{got, ok, err}, []any{(*reading)(nil), false, nil})

	want := &reading{Name: "null \"å\"\n", None: []int{}, One: []int{1}, Big: 1<<64 - 1, Raw: []byte{0xff}, Nested: &struct{ X float64 }{1e-300}}
	s.must(v.Set(s.ctx, want))
	want.None = nil
	updates := pull(s, v.Updates(s.ctx))
	updates.gives(downlink.Update[*reading]{New: want, Has: true})
	s.must(v.Set(s.ctx, nil))
	updates.gives(downlink.Update[*reading]{Old: want, Had: true})

	raw := openLevel[downlink.Recon](s, c)
	s.must(raw.Set(s.ctx, "{ 1, @a 2 }"))
	text, _, err := raw.Get()
	s.equal([]any{text, err}, []any{downlink.Recon("{1,@a 2}"), nil})
	_, _, err = v.Get()
	s.fails(err, downlink.ErrInvalid)
	updates.givesError(downlink.ErrInvalid)
	s.must(v.Set(s.ctx, want))
	updates.gives(downlink.Update[*reading]{New: want, Has: true})
}

func TestEvents(t *testing.T) {
	s := newSite(t)
	c := s.connect()
	s.must(c.Command(s.ctx, "/unit/0", "publish", "too early"))
	events, err := downlink.OpenEvents[any](s.ctx, c, "/unit/0", "publish")
	s.must(err)
	s.must(s.connect().Command(s.ctx, "/unit/0", "publish", "a", "a", []int{1}))
	pull(s, events.Commands(s.ctx)).gives("a", "a")
	pull(s, events.Commands(s.ctx)).gives([]any{1.0})
}

func TestDownlinksToOneLaneCloseApart(t *testing.T) {
	s := newSite(t)
	c := s.connect()
	first, second := openCart(s, c), openCart(s, c)
	s.must(first.Put(s.ctx, "a", 1))
	updates := pull(s, first.Updates(s.ctx))
	updates.gives(changed("a", 0, 1))
	s.must(first.Close())
	s.must(first.Close())
	updates.ends()
	s.fails(first.Put(s.ctx, "a", 2), downlink.ErrClosed)
	for n := range 5 {
		s.must(second.Put(s.ctx, "a", n))
		s.holds(second, entry{"a", n})
		s.must(second.Close())
		second = openCart(s, c)
	}

	ended, cancel := context.WithCancel(s.ctx)
	cancel()
	pull(s, second.Updates(ended)).givesError(context.Canceled)
	s.must(c.Close())
	s.fails(second.Err(), downlink.ErrClosed)
	s.fails(c.Command(s.ctx, "/unit/0", "level", 1), downlink.ErrClosed)
}

func TestWritesFromManyGoroutines(t *testing.T) {
	s := newSite(t)
	c := s.connect()
	var writers sync.WaitGroup
	for i := range 30 {
		writers.Go(func() {
			m, err := downlink.OpenMap[int, int](s.ctx, c, "/unit/"+strconv.Itoa(i%3), "cart")
			if err != nil {
				t.Error(err)
				return
			}
			defer m.Close()
			for n := range 5 {
				err := m.Put(s.ctx, i, n)
				if got, ok, _ := m.Get(i); err != nil || !ok || got != n {
					t.Errorf("after a Put of %d: got %d, %v", n, got, err)
				}
			}
		})
	}
	writers.Wait()
}

func TestRefusals(t *testing.T) {
	s := newSite(t)
	c := s.connect()
	m := openCart(s, c)
	open := func(node, lane string) error {
		_, err := downlink.OpenValue[int](s.ctx, c, node, lane)
		return err
	}
	s.fails(open("/nowhere", "level"), downlink.ErrNodeNotFound)
	s.fails(open("/unit/0", "none"), downlink.ErrLaneNotFound)
	s.fails(open("/unit/0", ""), downlink.ErrInvalid)
	s.fails(open("/unit/0", "cart"), downlink.ErrInvalid)
	s.fails(open("/unit/1", "cart"), downlink.ErrInvalid)
	_, err := downlink.OpenMap[string, int](s.ctx, c, "/unit/0", "level")
	s.fails(err, downlink.ErrInvalid)

	s.fails(c.Command(s.ctx, "/nowhere", "level", 1), downlink.ErrNodeNotFound)
	s.fails(c.Command(s.ctx, "/unit/0", "none", 1), downlink.ErrLaneNotFound)
	s.fails(c.Command(s.ctx, "/unit/0", "level", func() {}), downlink.ErrInvalid)
	s.fails(c.Command(s.ctx, "/unit/0", "items", 1), downlink.ErrInvalid)
	s.fails(c.Command(s.ctx, "/unit/0", "cart", 1), downlink.ErrInvalid)
	s.must(m.Put(s.ctx, "after", 1))

	updates := pull(s, m.Updates(s.ctx))
	updates.gives(changed("after", 0, 1))
	s.must(deploy.Delete(s.ctx, s.Client().Admin(), "unit"))
	updates.givesError(downlink.ErrNodeNotFound)
	updates.ends()
}

func TestTokens(t *testing.T) {
	s := newSite(t, leattest.Secure())
	admin := s.Client().Admin()
	with := func(name string, rights client.Rights) *downlink.Client {
		token, err := admin.CreateToken(s.ctx, name, rights)
		s.must(err)
		return s.connect(downlink.Token(token))
	}
	reader, writer := with("reader", client.Rights{Read: []string{"agent.unit"}}), with("writer", client.Rights{Write: []string{"agent.unit"}})
	s.must(writer.Command(s.ctx, "/unit/0", "level", 7))
	_, err := downlink.OpenValue[int](s.ctx, writer, "/unit/0", "level")
	s.fails(err, downlink.ErrDenied)

	v := openLevel[int](s, reader)
	s.fails(v.Set(s.ctx, 8), downlink.ErrDenied)
	updates := pull(s, v.Updates(s.ctx))
	updates.gives(downlink.Update[int]{New: 7, Has: true})
	s.must(admin.RevokeToken(s.ctx, "reader"))
	updates.givesError(downlink.ErrDenied)

	_, err = downlink.Connect(s.ctx, downlink.Addresses(s.HTTPAddr()), downlink.TLS(s.TLS()))
	s.fails(err, downlink.ErrDenied)
	for _, address := range []string{"ws://" + s.HTTPAddr(), "wss://" + s.HTTPAddr() + "?token=secret", "ftp://" + s.HTTPAddr()} {
		_, err = downlink.Connect(s.ctx, downlink.Addresses(address), downlink.Token("secret"))
		s.fails(err, downlink.ErrInvalid)
		s.equal(strings.Contains(err.Error(), "secret"), false)
	}
}
