package client

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// rules are what a topic's settings mean for one producer.
type rules struct {
	topic *leatv1.Topic
	// route is from when they were new, so that no leader judges by older ones.
	route         *leatv1.Route
	maxRecordSize int
	needsKey      bool
	compression   Compression
	conflict      error // between the topic's compression and the caller's
}

func (p *Producer) adoptRules(l layout) {
	p.rules = p.rulesOf(l)
	p.subject.Store(new(l.GetTopic().GetConfig().GetSchemaSubject()))
}

func (p *Producer) rulesOf(l layout) rules {
	topic, config := l.GetTopic(), l.GetTopic().GetConfig()
	r := rules{topic: topic, route: l.route(), maxRecordSize: int(config.GetMaxRecordBytes()), needsKey: config.GetCompact()}
	switch required, err := batch.ParseCompression(config.GetCompression()); {
	case err != nil && p.chosen != nil: // the topic has none
		r.compression = *p.chosen
	case p.chosen == nil || *p.chosen == required:
		r.compression = required
	default:
		r.conflict = wire.Invalid.Errorf("topic %q has compression %s, and takes no %s: leave the compression to the topic, or alter it",
			topic.GetName(), required, *p.chosen)
	}
	return r
}

// check returns why the topic would refuse a record, if it would.
func (r *rules) check(record *batch.Record) error {
	if err := record.CheckSize(r.maxRecordSize); err != nil {
		return wire.TooLarge.Errorf("%v", err)
	}
	if r.needsKey && record.Key == nil {
		return wire.Invalid.Errorf("topic %q is compacted, and takes no record without a key: give it one", r.topic.GetName())
	}
	return r.conflict
}

// reshape follows a topic that has been altered, or has grown.
func (p *Producer) reshape(l layout) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.GetRevision() > p.rules.route.GetRevision() && !proto.Equal(l.GetTopic(), p.rules.topic) {
		p.adoptRules(l)
		for _, s := range p.leaders {
			s.route = later(s.route, p.rules.route)
		}
	}
	for partition := len(p.queues); partition < len(l.GetPartitions()); partition++ {
		p.queues = append(p.queues, &queue{owner: p, partition: partition, identity: newIdentity()})
		if p.partition == nil || *p.partition == partition {
			p.router.add(partition)
		}
	}
}

func later(a, b *leatv1.Route) *leatv1.Route {
	if a.GetRevision() > b.GetRevision() {
		return a
	}
	return b
}

// Verify returns ErrTopicNotFound, and ends the producer, if its topic has been deleted.
// A leader that is cut off does not know that, and goes on acknowledging records. So a
// program that keeps a producer for others, who know the topic by name, calls this
// before each of their writes. It asks the controllers about once a second.
func (p *Producer) Verify(ctx context.Context) error {
	p.mu.Lock()
	leased := time.Since(p.verified) < wire.NameLease
	p.mu.Unlock()
	if leased {
		return nil
	}
	asked := time.Now()
	l, err := p.client.layout(ctx, p.first.GetTopic().GetName())
	if err == nil {
		err = l.checkSameTopic(p.first)
	}
	if errors.Is(err, ErrTopicNotFound) {
		p.end(err)
	} else if err == nil {
		p.mu.Lock()
		p.verified = asked
		p.mu.Unlock()
	}
	return err
}
