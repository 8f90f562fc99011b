package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// Bookmarks lets a consumer without a name say where it is: see [Consumer.AppendBookmark].
func Bookmarks() ConsumerOption {
	return func(s *consumerSettings) { s.bookmarks = true }
}

// FromBookmark goes on where an earlier consumer of the topic was, with the same chain.
// It beats any other start, and implies Bookmarks. Partitions that the earlier consumer
// did not read start at their beginning.
func FromBookmark(text string) ConsumerOption {
	return func(s *consumerSettings) {
		parsed, err := parseBookmark(text)
		s.bookmarks, s.bookmark, s.err = true, parsed, cmp.Or(s.err, err)
	}
}

// FromStored starts where a named consumer is, or at the beginning if there is none, and
// neither disturbs nor moves it. It beats any start but FromBookmark, and implies Bookmarks.
func FromStored(name string) ConsumerOption {
	return func(s *consumerSettings) { s.bookmarks, s.storedName = true, name }
}

// AppendBookmark appends the place after all that Records has yielded, as text that is
// safe in a URL. It holds aggregates' totals, and can lie between two outputs of an
// array-map. It grows by a few bytes with each partition. Call it on the loop's goroutine,
// and only with the option Bookmarks.
func (c *Consumer) AppendBookmark(out []byte) []byte {
	return c.trail.appendBookmark(out, c.trail.pace)
}

// AppendBookmarkBefore is AppendBookmark without the record that the loop has in hand, or broke at.
func (c *Consumer) AppendBookmarkBefore(out []byte) []byte {
	return c.trail.appendBookmark(out, c.trail.before)
}

// BookmarkLag returns how many of a topic's offsets lie past a bookmark. An empty one is at the beginning.
func (a *Admin) BookmarkLag(ctx context.Context, topic, text string) (lag int64, err error) {
	l, err := a.client.layout(ctx, topic)
	if err != nil {
		return 0, err
	}
	b := new(bookmark)
	if text != "" {
		if b, err = parseBookmark(text); err != nil {
			return 0, err
		} else if err := b.check(l); err != nil {
			return 0, err
		}
	}
	for _, p := range a.states(ctx, l)[0].Partitions {
		if p.Err != nil {
			return 0, p.Err
		}
		lag += p.lagAt(b.marks[p.Partition].position.GetOffset())
	}
	return lag, context.Cause(ctx)
}

// firstMarks says where the partitions start, but for those that start at their oldest record.
func (c *Consumer) firstMarks(ctx context.Context, l layout) (map[int]mark, error) {
	switch s := &c.settings; {
	case s.bookmark != nil && s.bookmark.digest != c.digest:
		return nil, wire.Invalid.Errorf("the position is from another chain; give the same smartmodules and parameters as before")
	case s.bookmark != nil:
		return s.bookmark.marks, s.bookmark.check(l)
	case s.storedName != "":
		return c.storedMarks(ctx, l.consumer(s.storedName))
	case s.oldest:
		return nil, nil
	}
	marks := map[int]mark{}
	for partition, o := range c.offsets {
		marks[partition] = mark{position: c.firstPosition(c.settings.start(o))}
	}
	return marks, c.settings.checkStart(c.offsets)
}

func (c *Consumer) storedMarks(ctx context.Context, ref *leatv1.ConsumerRef) (map[int]mark, error) {
	stored, err := c.client.storedPositions(ctx, ref, slices.Collect(maps.Keys(c.offsets)))
	if errors.Is(err, ErrConsumerNotFound) {
		return nil, nil
	}
	marks := map[int]mark{}
	for partition, s := range stored {
		if position, unfit := c.resume(ref.GetName(), s); unfit != nil {
			return nil, unfit
		} else if !s.GetOldest() {
			marks[partition] = mark{position: position}
		}
	}
	return marks, err
}

// startMarked is startAlone for a consumer with bookmarks.
func (c *Consumer) startMarked(ctx context.Context, l layout) error {
	marks, err := c.firstMarks(ctx, l)
	if err != nil {
		return err
	}
	c.trail = newTrail(c, l.GetTopic().GetId(), marks)
	for partition, o := range c.offsets {
		from := marks[partition].position
		if from == nil {
			c.subscribeLocked(&subscription{partition: partition, position: c.firstPosition(o.GetStart()), orOldest: true})
		} else if next := resumption(from).GetOffset(); next < o.GetStart() && c.settings.onRemoved == nil {
			return wire.OffsetOutOfRange.Errorf("offsets %d to %d of partition %d have been removed unread; start again from the beginning", next, o.GetStart()-1, partition)
		} else {
			c.subscribeLocked(&subscription{partition: partition, position: from})
		}
	}
	c.stop = c.client.spawn(c.run)
	return c.awaitChain(ctx)
}

// StoreBookmark moves a named consumer to a bookmark, and takes over from a running one as
// Named does. Of an array-map's outputs, it covers a source's only if the bookmark is past all.
func (c *Client) StoreBookmark(ctx context.Context, name, topic, text string) error {
	b, err := parseBookmark(text)
	if err != nil {
		return err
	}
	l, err := c.layout(ctx, topic)
	if err != nil {
		return err
	}
	if err := b.check(l); err != nil || len(b.marks) == 0 {
		return err
	}
	cp := &Checkpoint{Consumer: l.consumer(name), MemberId: rand.Text(), Sequence: 1}
	joined, err := query(ctx, c, leatv1.AdminClient.JoinConsumer, &leatv1.JoinConsumerRequest{
		Consumer: cp.GetConsumer(), MemberId: cp.GetMemberId(), Label: commitLabel,
		Partitions: recast[int32](slices.Sorted(maps.Keys(b.marks))), PartitionCount: int32(len(l.GetPartitions())),
	})
	if err != nil {
		return err
	}
	defer c.leaveConsumer(ctx, cp.GetConsumer(), cp.GetMemberId())
	for _, grant := range joined.GetShare().GetGrants() {
		if m, ok := b.marks[int(grant.GetPartition())]; ok {
			cp.Marks = append(cp.Marks, &leatv1.Mark{Partition: grant.GetPartition(), Generation: grant.GetGeneration(), Position: ofChain(m.position, b.digest)})
		}
	}
	refused, err := c.commitMarks(ctx, cp)
	if err == nil && len(cp.GetMarks())-len(refused) < len(b.marks) {
		return wire.ConsumerFenced.Errorf("another user of the name %q has taken over, so not every position was stored", name)
	}
	return err
}
