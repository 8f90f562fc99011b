package agent

import (
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/agent/state"
	"github.com/leatstream/leat/internal/agent/warp"
	"github.com/leatstream/leat/internal/wire"
)

// The headers of a command lane's record.
const (
	laneHeader = "leat-lane"
	// reconHeader has the body, if its JSON would be read back as another.
	reconHeader = "leat-recon"
)

// command sends a command on its way, and waits only for room.
func (s *session) command(t target, body recon.Value, came time.Time) error {
	a, err := s.find(s.life, t, came)
	if isNotFound(err) {
		s.meters.strays.Inc()
		return nil
	} else if err != nil {
		return err
	}
	out, err := s.outbox.to(s.life, a)
	if err != nil {
		return err
	}
	write := state.Write{Node: a.Node, Lane: a.Lane.Name}
	switch {
	case !a.Lane.TakesCommands():
		return wire.Invalid.Errorf("lane %q is fed or derived, so it takes no commands; write to its source", a.Lane.Name)
	case a.Lane.Kind == spec.Command:
		err = out.send(s.life, commandRecord(a, body))
	case a.Lane.Kind == spec.Value:
		write.Value = body.String()
		err = out.send(s.life, write.Record())
	default:
		err = s.changeMap(a, out, body, came)
	}
	if err == nil {
		s.meters.commands.Inc()
	}
	return err
}

func (s *session) changeMap(a state.Address, out *outlet, body recon.Value, came time.Time) error {
	change, ok := warp.ParseChange(body)
	if !ok {
		return wire.Invalid.Errorf("map lane %q takes @update(key:K)V, @remove(key:K), @clear, @drop(N) or @take(N)", a.Lane.Name)
	}
	write := state.Write{Node: a.Node, Lane: a.Lane.Name, Keyed: true, Remove: change.Op != warp.Update}
	if change.Op == warp.Update || change.Op == warp.Remove {
		write.Key, write.Value = change.Key.String(), change.Value.String()
		return out.send(s.life, write.Record())
	}
	// The rest become tombstones, so that compaction cannot change what they did.
	held, err := s.holdings(a, came)
	if err != nil {
		return err
	}
	for write.Key = range held.Removed(change) {
		if err := out.send(s.life, write.Record()); err != nil {
			return err
		}
	}
	return nil
}

// holdings returns a stored lane as it is after the session's earlier commands.
func (s *session) holdings(a state.Address, came time.Time) (state.Snapshot, error) {
	came, err := s.outbox.settle(s.life, came)
	if err == nil {
		err = s.catalog.catchUp(s.life, a.Origin, came)
	}
	if err != nil {
		return state.Snapshot{}, err
	}
	return s.store.Snapshot(a.Node, a.Lane.Name)
}

func commandRecord(a state.Address, body recon.Value) client.Record {
	record := client.Record{
		Key: []byte(a.Node), Value: recon.AppendJSON(nil, body),
		Headers: []client.Header{{Key: laneHeader, Value: []byte(a.Lane.Name)}},
	}
	if kind := body.Kind(); kind == recon.KindRecord || kind == recon.KindData {
		exact := recon.Append(nil, body)
		if back, err := recon.FromJSON(record.Value); err != nil || back.String() != string(exact) {
			record.Headers = append(record.Headers, client.Header{Key: reconHeader, Value: exact})
		}
	}
	return record
}

// commandIn undoes commandRecord, and reports whether the record is a command at all.
func commandIn(record client.Record) (t target, body recon.Value, ok bool) {
	parse := func() (recon.Value, error) { return recon.FromJSON(record.Value) }
	for _, header := range record.Headers {
		switch header.Key {
		case laneHeader:
			t, ok = target{string(record.Key), string(header.Value)}, true
		case reconHeader:
			parse = func() (recon.Value, error) { return recon.Parse(string(header.Value)) }
		}
	}
	if !ok {
		return t, body, false
	}
	body, err := parse()
	return t, body, err == nil
}
