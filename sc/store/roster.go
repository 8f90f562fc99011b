package store

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"
)

// A Member is a node's data folder in the raft group. A node that was wiped is a
// new member, since it has forgotten the old one's votes and entries.
type Member struct {
	NodeID            int32
	FolderID, Address string
	Voter             bool
}

func (m Member) id() raft.ServerID { return raft.ServerID(fmt.Sprintf("%d/%s", m.NodeID, m.FolderID)) }

// raftAddress starts with the ID, because raft refuses two members at one address.
func (m Member) raftAddress() raft.ServerAddress {
	return raft.ServerAddress(string(m.id()) + "@" + m.Address)
}

// alone is the group in which m is the sole voter.
func (m Member) alone() raft.Configuration {
	return raft.Configuration{Servers: []raft.Server{{ID: m.id(), Address: m.raftAddress()}}}
}

// A roster is who the members are and where they can be reached.
type roster struct {
	self Member
	raft atomic.Pointer[raft.Raft] // set as soon as raft has started
	// changed is raised when the leader, the spell or an address changes.
	changed signal

	mu    sync.Mutex
	moves map[raft.ServerID]move
}

// A move is an address that the log does not have yet. It holds until the log's changes.
type move struct {
	logged  raft.ServerAddress
	address string
}

// servers is the latest configuration, which may not be committed.
func (r *roster) servers() []raft.Server {
	if started := r.raft.Load(); started != nil {
		return started.GetConfiguration().Configuration().Servers
	}
	return nil
}

// server returns a server with only an ID if there is no such member.
func (r *roster) server(id raft.ServerID) (_ raft.Server, found bool) {
	servers := r.servers()
	if i := slices.IndexFunc(servers, func(s raft.Server) bool { return s.ID == id }); i >= 0 {
		return servers[i], true
	}
	return raft.Server{ID: id, Suffrage: raft.Nonvoter}, false
}

func (r *roster) otherVoters() (ids []raft.ServerID) {
	for _, server := range r.servers() {
		if server.Suffrage == raft.Voter && server.ID != r.self.id() {
			ids = append(ids, server.ID)
		}
	}
	return ids
}

func (r *roster) soleVoter() bool {
	return len(r.servers()) > 0 && len(r.otherVoters()) == 0
}

// leads reports whether this member is the leader of a term, as far as it knows.
func (r *roster) leads(term uint64) bool {
	started := r.raft.Load()
	return started != nil && started.State() == raft.Leader && started.CurrentTerm() == term
}

// member describes a server, at the latest address known for it.
func (r *roster) member(server raft.Server) Member {
	node, folder, _ := strings.Cut(string(server.ID), "/")
	nodeID, _ := strconv.ParseInt(node, 10, 32) // as Member.id wrote it
	m := Member{NodeID: int32(nodeID), FolderID: folder, Voter: server.Suffrage == raft.Voter}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch moved, ok := r.moves[server.ID]; {
	case server.ID == r.self.id():
		m.Address = r.self.Address
	case ok && moved.logged == server.Address:
		m.Address = moved.address
	default:
		delete(r.moves, server.ID)
		m.Address = strings.TrimPrefix(string(server.Address), string(server.ID)+"@")
	}
	return m
}

// locate notes where a member says that it is.
func (r *roster) locate(id raft.ServerID, address string) {
	server, _ := r.server(id)
	if r.member(server).Address == address {
		return
	}
	r.mu.Lock()
	r.moves[id] = move{server.Address, address}
	r.mu.Unlock()
	r.changed.raise()
}
