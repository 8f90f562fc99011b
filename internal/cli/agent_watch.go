package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/downlink"
	"github.com/leatstream/leat/internal/agent/spec"
)

func newAgentWatchCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch NODE LANE",
		Short: "Print what a lane holds and then its changes, as JSON lines, until Ctrl-C",
		Long: `Print what a lane holds and then its changes, as JSON lines, until Ctrl-C.
A line of a map is {"key":K,"value":V} or {"key":K,"removed":true}.`,
		Example: "  leat agent watch /city total",
	}
	cmd.RunE = a.withLane(cmd, func(ctx context.Context, call *laneCall) error {
		wanted, stop := whileRead(ctx, a.stdout)
		defer stop()
		ctx, end := context.WithCancelCause(wanted)
		var telling sync.WaitGroup
		defer telling.Wait()
		defer end(nil)
		telling.Go(func() { end(a.tellOutages(ctx, call.status)) })
		if err := a.watch(ctx, call); wanted.Err() == nil {
			return err
		}
		return nil
	})
	return cmd
}

// tellOutages returns once ctx ends, or an outage has lasted for a --timeout that was given.
func (a *app) tellOutages(ctx context.Context, status <-chan error) error {
	var lost error
	for {
		var tooLong <-chan time.Time
		if lost != nil && a.timeout > 0 {
			tooLong = time.After(a.timeout)
		}
		select {
		case lost = <-status:
			if lost == nil {
				a.say("connected again")
			} else {
				a.say("%s; trying again", escaped(lost.Error()))
			}
		case <-tooLong:
			return fmt.Errorf("no node has answered for %s: %w", a.timeout, lost)
		case <-ctx.Done():
			return nil
		}
	}
}

func (a *app) watch(ctx context.Context, call *laneCall) error {
	type doc = json.RawMessage
	switch {
	case call.kind.Keyed():
		m, err := downlink.OpenMap[doc, doc](ctx, call.Client, call.node, call.lane)
		if err != nil {
			return err
		}
		return printChanges(a, m.Updates(ctx), func(u downlink.MapUpdate[doc, doc]) doc {
			if !u.Has {
				return fmt.Appendf(nil, `{"key":%s,"removed":true}`, u.Key)
			}
			return fmt.Appendf(nil, `{"key":%s,"value":%s}`, u.Key, u.New)
		})
	case call.kind == spec.Value:
		v, err := downlink.OpenValue[doc](ctx, call.Client, call.node, call.lane)
		if err != nil {
			return err
		}
		if _, isSet, err := v.Get(); err == nil && !isSet {
			fmt.Fprintln(a.stdout, "null")
		}
		return printChanges(a, v.Updates(ctx), func(u downlink.Update[doc]) doc { return orNull(u.New) })
	}
	events, err := downlink.OpenEvents[doc](ctx, call.Client, call.node, call.lane)
	if err != nil {
		return err
	}
	a.say("waiting for commands")
	return printChanges(a, events.Commands(ctx), orNull)
}

func printChanges[T any](a *app, changes iter.Seq2[T, error], line func(T) json.RawMessage) error {
	for change, err := range changes {
		if err == nil {
			_, err = fmt.Fprintf(a.stdout, "%s\n", line(change))
		}
		if errors.Is(err, downlink.ErrMissed) {
			a.say("%v", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
