//go:build cgo

package wasm

import (
	"cmp"
	"context"
	"fmt"

	"github.com/leatstream/leat/internal/transform"
)

// A stateless guest may leak this part of its memory limit before it is replaced.
const leakShare = 32

// retrySingly undoes the batch that failed, and starts on its records again.
func (s *step) retrySingly(ctx context.Context, in []transform.Record, out *transform.Output, failure error) (int, error) {
	if err := s.replaceGuest(ctx); err != nil {
		return 0, cmp.Or(ctx.Err(), fmt.Errorf("%w (on this record or a later one, up to offset %d)", failure, in[len(in)-1].Offset))
	}
	s.printer.discard() // the guest is about to print the same again
	s.suspect = len(in)
	return s.runSingly(ctx, in, out)
}

// shedLeaks replaces a guest whose outputs have piled up, if no state is lost by it.
// Any other runs into its memory limit in the end, and the error says why.
func (s *step) shedLeaks(ctx context.Context) error {
	if s.module.leaks && s.stateless && s.guest.guestBytes()-s.freshBytes > s.module.host.limits.MemoryBytes/leakShare {
		return s.replaceGuest(ctx)
	}
	return nil
}

// replaceGuest closes the guest, and starts one that can go on from the last call that
// went well. What that prints on its way there has been heard before, and goes nowhere.
func (s *step) replaceGuest(ctx context.Context) (err error) {
	s.guest.close()
	var guest *instance
	if s.stateless {
		guest, err = s.module.ready(ctx, s.module.host.budget.resize, s.params, new(printer))
	} else {
		guest, err = s.history.rewind(ctx, s.module)
	}
	if err == nil {
		s.guest, guest.state.printer = guest, s.printer
	}
	return err
}
