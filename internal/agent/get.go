package agent

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/agent/state"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
)

// serveLane answers with what a sync would give, as JSON.
func (s *server) serveLane(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
	held, err := s.snapshotFor(r)
	if err != nil {
		service.WriteError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if writeJSON(service.NewSink(w, r, s.Stall), held) != nil {
		panic(http.ErrAbortHandler) // so that it cannot pass for whole
	}
}

func (s *server) snapshotFor(r *http.Request) (held state.Snapshot, err error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil || len(query) != 1 || len(query["lane"]) != 1 {
		return held, wire.Invalid.Errorf("this request takes the one parameter lane, as in /agents/unit/0?lane=shoppingCart")
	}
	t := target{strings.TrimPrefix(r.URL.EscapedPath(), "/agents"), query.Get("lane")}
	err = s.read(r.Context(), t, time.Now(), refuseCommandLane, func() (err error) {
		held, err = s.store.Snapshot(t.node, t.lane)
		return err
	})
	switch {
	case errors.Is(err, state.ErrNoNode):
		err = wire.DefinitionNotFound.Errorf("no agent type has the node %.200q; `leat agent list` shows their patterns", t.node)
	case errors.Is(err, state.ErrNoLane):
		err = wire.DefinitionNotFound.Errorf("agent %.200q has no lane %.200q; `leat agent list` shows its lanes", t.node, t.lane)
	}
	return held, err
}

func refuseCommandLane(a state.Address) error {
	if a.Lane.Kind == spec.Command {
		return wire.Invalid.Errorf("%q is a command lane, which holds nothing; consume the topic %q", a.Lane.Name, a.Lane.Topic)
	}
	return nil
}

func writeJSON(to io.Writer, held state.Snapshot) error {
	var end []byte
	if !held.Keyed {
		value, _ := recon.Parse(held.Value) // the store holds only what it has parsed
		end = recon.AppendJSON(nil, value)
	} else if err := recon.WriteMapJSON(to, held.Entries); err != nil {
		return err
	}
	_, err := to.Write(append(end, '\n'))
	return err
}
