package link

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/version"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	// senderKey is the metadata in which each call of a node has its ID and version, as a Node.
	senderKey = "leat-node-bin"
	// refusalTime outlasts a node that has exited, so that an operator still sees why.
	refusalTime = 5 * time.Minute
	maxRefusals = 64
)

// CheckVersion returns a wire.IncompatibleVersion error unless two nodes, each called by
// its name, have a protocol in common.
func CheckVersion(name string, theirs *leatv1.Version, ownName string, own *leatv1.Version) error {
	if version.Compatible(theirs, own) {
		return nil
	}
	return wire.IncompatibleVersion.Errorf("%s runs %s, and %s runs %s, so they cannot work together: run the same release on both",
		name, describe(theirs), ownName, describe(own))
}

func describe(v *leatv1.Version) string {
	if v.GetOldestProtocol() == v.GetProtocol() {
		return fmt.Sprintf("leat %.100s (protocol %d)", v.GetRelease(), v.GetProtocol())
	}
	return fmt.Sprintf("leat %.100s (protocols %d to %d)", v.GetRelease(), v.GetOldestProtocol(), v.GetProtocol())
}

// Name is how a message calls a node at a place, whether or not it has an ID yet.
func Name(node *leatv1.Node, place string) string {
	if node.GetId() == 0 {
		return "the new node at " + place
	}
	return fmt.Sprintf("node %d at %s", node.GetId(), place)
}

// A sender is the credentials.PerRPCCredentials that say which node calls.
type sender struct{ self *Beacon }

func (sender) RequireTransportSecurity() bool { return false }

func (s sender) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	own := s.self.Introduction().GetNode()
	encoded, err := proto.Marshal(&leatv1.Node{Id: own.GetId(), Version: own.GetVersion()})
	return map[string]string{senderKey: string(encoded)}, err
}

// refusals are the nodes that a beacon has lately turned away, by name.
type refusals struct {
	mu     sync.Mutex
	latest map[string]refusal
}

type refusal struct {
	why string
	at  time.Time
}

// Vet refuses the call of a node that has no protocol in common with this one. Clients pass.
func (b *Beacon) Vet(ctx context.Context) error {
	encoded := metadata.ValueFromIncomingContext(ctx, senderKey)
	if len(encoded) == 0 || auth.Authorize(ctx, auth.Peer, "") != nil {
		return nil
	}
	caller, own := new(leatv1.Node), b.Introduction().GetNode()
	if err := proto.Unmarshal([]byte(encoded[0]), caller); err != nil {
		return wire.Invalid.Errorf("the call's %s does not describe a node: %v", senderKey, err)
	}
	name := Name(caller, hostOf(ctx))
	err := CheckVersion(name, caller.GetVersion(), Name(own, own.GetAddress()), own.GetVersion())
	b.refusals.note(name, err, b.logger)
	return err
}

func hostOf(ctx context.Context) (host string) {
	if caller, ok := peer.FromContext(ctx); ok {
		host, _, _ = net.SplitHostPort(caller.Addr.String()) // an odd address goes unnamed
	}
	return host
}

// note logs a refusal once while it lasts, and forgets it once the node is let in.
func (r *refusals) note(name string, verdict error, logger *slog.Logger) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if verdict == nil {
		delete(r.latest, name)
		return
	}
	r.expireLocked()
	former, known := r.latest[name]
	if !known && len(r.latest) == maxRefusals {
		return
	}
	if former.why != verdict.Error() {
		logger.Warn("refused a node", "error", verdict)
	}
	r.latest[name] = refusal{verdict.Error(), time.Now()}
}

func (r *refusals) expireLocked() {
	maps.DeleteFunc(r.latest, func(_ string, each refusal) bool { return time.Since(each.at) > refusalTime })
}

// Refusals has a sentence for each node that was lately refused, and not let in since.
func (b *Beacon) Refusals() (sentences []string) {
	b.refusals.mu.Lock()
	defer b.refusals.mu.Unlock()
	b.refusals.expireLocked()
	for _, each := range b.refusals.latest {
		sentences = append(sentences, "a node was refused: "+each.why)
	}
	slices.Sort(sentences)
	return sentences
}
