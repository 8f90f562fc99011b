package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/downlink"
	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/agent/warp"
)

func newAgentGetCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "get NODE LANE",
		Short:   "Print what a lane holds, as JSON",
		Example: "  leat agent get /unit/0 shoppingCart",
	}
	cmd.RunE = a.withLane(cmd, func(ctx context.Context, call *laneCall) error {
		doc, err := call.get(ctx)
		if err == nil {
			_, err = fmt.Fprintf(a.stdout, "%s\n", doc)
		}
		return err
	})
	return cmd
}

func (call *laneCall) get(ctx context.Context) (json.RawMessage, error) {
	switch {
	case call.kind.Keyed():
		return call.getMap(ctx)
	case call.kind == spec.Command:
		return nil, fmt.Errorf("%q is a command lane, which holds nothing; see its commands with `leat agent watch`", call.lane)
	}
	v, err := downlink.OpenValue[json.RawMessage](ctx, call.Client, call.node, call.lane)
	if err != nil {
		return nil, err
	}
	doc, _, err := v.Get()
	return orNull(doc), err
}

func orNull(doc json.RawMessage) json.RawMessage {
	if doc == nil {
		return json.RawMessage("null")
	}
	return doc
}

// getMap gives the JSON view of a record with a slot for each entry.
func (call *laneCall) getMap(ctx context.Context) (json.RawMessage, error) {
	m, err := downlink.OpenMap[downlink.Recon, downlink.Recon](ctx, call.Client, call.node, call.lane)
	if err != nil {
		return nil, err
	}
	entries, err := m.Entries()
	if err != nil {
		return nil, err
	}
	var doc bytes.Buffer
	err = recon.WriteMapJSON(&doc, func(yield func(key, value string) bool) {
		for _, entry := range entries {
			if !yield(string(entry.Key), string(entry.Value)) {
				return
			}
		}
	})
	return doc.Bytes(), err
}

func newAgentCommandCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "command NODE LANE BODY",
		Short: "Write to a lane, and wait until that is stored",
		Long: `Write to a lane, and wait until that is stored. BODY is JSON or Recon: one word is text as it is,
and more need quotes of their own. A map lane takes @update(key:K)V, @remove(key:K), @clear,
@drop(N) and @take(N). Put -- before a negative number.`,
		Example: `  leat agent command /unit/0 shoppingCart '@update(key:milk) 2'
  leat agent command /unit/0 publish '{"sku": 7, "tags": ["new"]}'
  leat agent command /unit/0 note '"two words"'`,
	}
	var body downlink.Recon
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if _, err := warp.ParseBody(args[2]); err != nil {
			return usageErrorf("BODY: %w", err)
		}
		body = downlink.Recon(args[2])
		return nil
	}
	cmd.RunE = a.withLane(cmd, func(ctx context.Context, call *laneCall) error { return call.Command(ctx, call.node, call.lane, body) })
	return cmd
}
