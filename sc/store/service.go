package store

import (
	"bytes"
	"context"

	"github.com/hashicorp/go-msgpack/v2/codec"
	"github.com/hashicorp/raft"
	"google.golang.org/grpc"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
)

// Serve registers the service through which other members reach this one.
func (s *Store) Serve(server grpc.ServiceRegistrar) {
	scv1.RegisterRaftServiceServer(server, service{Store: s})
}

// A service hands other members' calls to raft.
type service struct {
	scv1.UnimplementedRaftServiceServer
	*Store
}

func (s service) Call(stream scv1.RaftService_CallServer) error {
	ctx := stream.Context()
	if err := auth.Authorize(ctx, auth.Peer, ""); err != nil {
		return err
	}
	req, err := stream.Recv()
	if err != nil {
		return err
	}
	if err := s.admit(req); err != nil {
		return err
	}
	s.roster.locate(raft.ServerID(req.GetFrom()), req.GetFromAddress())
	rpc, err := receive(req, stream)
	if err != nil {
		return err
	}
	answer := s.shortcut(rpc)
	if answer == nil {
		if answer, err = s.deliver(ctx, rpc); err != nil {
			return err
		}
	}
	var resp scv1.CallResponse
	if err := codec.NewEncoderBytes(&resp.Response, msgpack).Encode(answer); err != nil {
		return err
	}
	return stream.SendAndClose(&resp)
}

func (s service) admit(req *scv1.CallRequest) error {
	switch cluster, self := s.transport.clusterID, string(s.roster.self.id()); {
	case req.GetClusterId() != cluster:
		return wire.WrongIdentity.Errorf("this node belongs to cluster %s, not to %s: check the addresses of the nodes", cluster, req.GetClusterId())
	case req.GetTo() != self:
		return wire.WrongIdentity.Errorf("this is member %s, not %s: if that node has lost its data, replace it", self, req.GetTo())
	case s.running.Err() != nil:
		return s.stopped()
	}
	return nil
}

// receive takes in all of a call, so that raft never waits for the network.
func receive(req *scv1.CallRequest, stream scv1.RaftService_CallServer) (rpc raft.RPC, err error) {
	switch req.GetCommand() {
	case scv1.Command_COMMAND_APPEND_ENTRIES:
		rpc.Command = new(raft.AppendEntriesRequest)
	case scv1.Command_COMMAND_REQUEST_VOTE:
		rpc.Command = new(raft.RequestVoteRequest)
	case scv1.Command_COMMAND_REQUEST_PRE_VOTE:
		rpc.Command = new(raft.RequestPreVoteRequest)
	case scv1.Command_COMMAND_INSTALL_SNAPSHOT:
		rpc.Command = new(raft.InstallSnapshotRequest)
	case scv1.Command_COMMAND_TIMEOUT_NOW:
		rpc.Command = new(raft.TimeoutNowRequest)
	default:
		return rpc, wire.Invalid.Errorf("raft command %d is not known to this version of leat", req.GetCommand())
	}
	if err := codec.NewDecoderBytes(req.GetRequest(), msgpack).Decode(rpc.Command); err != nil {
		return rpc, wire.Invalid.Errorf("the raft request cannot be read: %v", err)
	}
	if install, ok := rpc.Command.(*raft.InstallSnapshotRequest); ok {
		var snapshot bytes.Buffer
		for int64(snapshot.Len()) < install.Size {
			piece, err := stream.Recv()
			if err != nil {
				return rpc, err
			}
			snapshot.Write(piece.GetSnapshot())
		}
		rpc.Reader = &snapshot
	}
	return rpc, nil
}

// shortcut answers two calls of the current term's leader in raft's stead, and
// returns nil for any other.
func (s service) shortcut(rpc raft.RPC) any {
	term := s.raft.CurrentTerm()
	switch req := rpc.Command.(type) {
	case *raft.AppendEntriesRequest:
		// A heartbeat does not wait for a slow disk, which would depose the leader.
		if req.Term == term && isHeartbeat(req) {
			rpc.RespChan = make(chan raft.RPCResponse, 1)
			select {
			case s.transport.inbox <- rpc:
			default: // raft has enough to hear
			}
			return &raft.AppendEntriesResponse{Term: term, Success: true}
		}
	case *raft.InstallSnapshotRequest:
		// Raft would install a repeated snapshot, and drop the entries that followed it.
		if req.Term == term && req.LastLogIndex <= s.raft.AppliedIndex() {
			return &raft.InstallSnapshotResponse{Term: term, Success: true}
		}
	}
	return nil
}

func (s service) deliver(ctx context.Context, rpc raft.RPC) (any, error) {
	answer := make(chan raft.RPCResponse, 1)
	rpc.RespChan = answer
	for inbox := s.transport.inbox; ; {
		select {
		case inbox <- rpc:
			inbox = nil
		case resp := <-answer:
			if resp.Response == nil || resp.Error != nil {
				return nil, wire.Unavailable.Errorf("raft did not take the call: %v", resp.Error)
			}
			return resp.Response, nil
		case <-s.running.Done():
			return nil, s.stopped()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
