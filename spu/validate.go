package spu

import (
	"context"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/spu/replica"
)

// A Validator judges the values for topics that are bound to a subject.
type Validator interface {
	// Validate hands a check to pass, which applies it to a batch's values in order and returns
	// the first error. The check never waits: what it lacks is fetched between passes, and the
	// last pass counts. The subject is taken as it was at a revision of the metadata, or later.
	// A refusal is a wire.Nonconforming, and a failure to find out a wire.Unavailable.
	Validate(ctx context.Context, subject string, revision uint64, pass func(check func(value []byte) error) error) error
}

// validate holds a batch to its topic's settings.
func (s *SPU) validate(ctx context.Context, r *replica.Replica, b batch.Batch, route *leatv1.Route) error {
	config := r.Topic().GetConfig()
	// A batch that compression would not make smaller comes without, whatever the topic's.
	compressed := len(b) >= batch.HeaderSize && b.Compression() != batch.None
	if required := config.GetCompression(); compressed && required != "" && required != b.Compression().String() {
		return r.Errorf(wire.Invalid, "it has compression %s, and takes no %s", required, b.Compression())
	}
	if config.GetSchemaSubject() == "" {
		return s.readThrough(ctx, r, b, compressed, config, nil)
	}
	revision := min(route.GetRevision(), s.revision.current()) // a client may name any
	return s.cfg.Validator.Validate(ctx, config.GetSchemaSubject(), revision, func(check func([]byte) error) error {
		return s.readThrough(ctx, r, b, compressed, config, check)
	})
}

func (s *SPU) readThrough(ctx context.Context, r *replica.Replica, b batch.Batch, compressed bool, config *leatv1.TopicConfig, check func([]byte) error) error {
	if compressed {
		if err := s.expanding.enter(ctx); err != nil {
			return err
		}
		defer s.expanding.leave()
	}
	return r.Explain(b.ValidateUnder(batch.Rules{MaxRecordSize: int(config.GetMaxRecordBytes()), Keyed: config.GetCompact(), Value: check}))
}
