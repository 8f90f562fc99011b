package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/hashicorp/go-msgpack/v2/codec"
	"github.com/hashicorp/raft"

	"github.com/leatstream/leat/internal/wire"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
)

// inboxCalls is how many calls may wait for raft's main goroutine.
const inboxCalls = 4

var (
	errNoAnswer = errors.New("the member did not answer")
	msgpack     = new(codec.MsgpackHandle)
)

// A transport makes raft's calls over gRPC. A [service] takes them.
type transport struct {
	running   context.Context
	clusterID string
	roster    *roster
	links     links
	inbox     chan raft.RPC

	mu       sync.Mutex
	matches  map[raft.ServerID]match
	advanced signal
}

// A match says that a member had the log of a term's leader up to an index.
type match struct{ term, index uint64 }

var _ raft.WithPreVote = (*transport)(nil)

func newTransport(running context.Context, cfg Config, members *roster) *transport {
	return &transport{
		running:   running,
		clusterID: cfg.ClusterID,
		roster:    members,
		links:     links{dial: cfg.Dial, logger: cfg.Logger, open: map[lane]link{}, silent: map[raft.ServerID]bool{}},
		inbox:     make(chan raft.RPC, inboxCalls),
		matches:   map[raft.ServerID]match{},
	}
}

func (t *transport) Consumer() <-chan raft.RPC { return t.inbox }

// Raft tells candidates and leaders apart by address. These three give it IDs
// instead, as an address can pass from one member to another.

func (t *transport) LocalAddr() raft.ServerAddress                          { return raft.ServerAddress(t.roster.self.id()) }
func (*transport) EncodePeer(id raft.ServerID, _ raft.ServerAddress) []byte { return []byte(id) }
func (*transport) DecodePeer(id []byte) raft.ServerAddress                  { return raft.ServerAddress(id) }

// SetHeartbeatHandler declines raft's handler, which changes the term and the role
// while the main goroutine is acting on them. See [service.shortcut].
func (*transport) SetHeartbeatHandler(func(raft.RPC)) {}

// AppendEntriesPipeline declines, since transactions are proposed one at a time.
func (*transport) AppendEntriesPipeline(raft.ServerID, raft.ServerAddress) (raft.AppendPipeline, error) {
	return nil, raft.ErrPipelineReplicationNotSupported
}

func (t *transport) RequestPreVote(id raft.ServerID, _ raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	return t.send(call{lane: lane{to: id}, command: scv1.Command_COMMAND_REQUEST_PRE_VOTE, req: req, resp: resp})
}

func (t *transport) RequestVote(id raft.ServerID, _ raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	return t.send(call{lane: lane{to: id}, command: scv1.Command_COMMAND_REQUEST_VOTE, req: req, resp: resp})
}

func (t *transport) TimeoutNow(id raft.ServerID, _ raft.ServerAddress, req *raft.TimeoutNowRequest, resp *raft.TimeoutNowResponse) error {
	return t.send(call{lane: lane{to: id}, command: scv1.Command_COMMAND_TIMEOUT_NOW, req: req, resp: resp})
}

func (t *transport) AppendEntries(id raft.ServerID, _ raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	bulk := !isHeartbeat(req)
	if !bulk {
		wire.Pause(t.running, heartbeatPause)
	}
	err := t.insist(req.Term, call{lane: lane{id, bulk}, command: scv1.Command_COMMAND_APPEND_ENTRIES, req: req, resp: resp})
	switch {
	case bulk && t.running.Err() != nil:
		// This makes raft step down, without changing its term, and so answer at once
		// the proposals that wait for a quorum.
		*resp = raft.AppendEntriesResponse{Term: req.Term + 1}
		return nil
	case bulk && err == nil && resp.Success:
		t.noteMatch(id, match{req.Term, req.PrevLogEntry + uint64(len(req.Entries))})
	}
	return err
}

func isHeartbeat(req *raft.AppendEntriesRequest) bool {
	return req.PrevLogEntry == 0 && len(req.Entries) == 0 && req.LeaderCommitIndex == 0
}

// InstallSnapshot reads the whole snapshot first, so that a damaged one is never sent.
func (t *transport) InstallSnapshot(id raft.ServerID, _ raft.ServerAddress, req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, contents io.Reader) error {
	snapshot, err := io.ReadAll(contents)
	if err != nil {
		return err
	}
	return t.insist(req.Term, call{lane{id, true}, scv1.Command_COMMAND_INSTALL_SNAPSHOT, req, resp, snapshot})
}

type call struct {
	lane
	command   scv1.Command
	req, resp any
	snapshot  []byte
}

// insist repeats a leader's call for as long as it matters. Told of each failure,
// raft would back off for up to ten seconds, and ignore a member that has returned.
func (t *transport) insist(term uint64, c call) error {
	var backoff wire.Backoff
	for {
		err := t.send(c)
		if err == nil {
			return nil
		}
		if _, member := t.roster.server(c.to); !member || !backoff.Wait(t.running) || !t.roster.leads(term) {
			return err
		}
	}
}

func (t *transport) send(c call) error {
	server, found := t.roster.server(c.to)
	if !found {
		t.links.drop(func(on lane, _ link) bool { return on.to == c.to })
		return fmt.Errorf("%w: it was removed", errNoAnswer)
	}
	req := &scv1.CallRequest{
		ClusterId: t.clusterID, To: string(c.to), Command: c.command,
		From: string(t.roster.self.id()), FromAddress: t.roster.self.Address,
	}
	if err := codec.NewEncoderBytes(&req.Request, msgpack).Encode(c.req); err != nil {
		return err
	}
	resp, err := t.links.call(t.running, c.lane, t.roster.member(server).Address, req, c.snapshot)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	return codec.NewDecoderBytes(resp, msgpack).Decode(c.resp)
}

func (t *transport) noteMatch(id raft.ServerID, m match) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if m.term >= t.matches[id].term {
		t.matches[id] = m
		t.advanced.raise()
	}
}

// holders returns those of some members that have acknowledged an entry of a term.
func (t *transport) holders(among []raft.ServerID, entry match) (ids []raft.ServerID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range among {
		if m := t.matches[id]; m.term == entry.term && m.index >= entry.index {
			ids = append(ids, id)
		}
	}
	return ids
}

// Close is called by raft, once its goroutines have ended.
func (t *transport) Close() error {
	t.links.drop(func(lane, link) bool { return true })
	return nil
}
