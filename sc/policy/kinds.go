// Package policy is the controller's decisions: plain functions that read
// resources and fill in a transaction. They use no clock, chance, disk or network,
// and their errors are wire errors, fit for the caller of an RPC.
package policy

import (
	"fmt"

	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// Every kind of resource, with what names it. These are part of the format on disk.
const (
	nodes         store.Kind[*leatv1.Node]           = "node"          // nodeName
	loads         store.Kind[*scv1.Load]             = "load"          // nodeName
	renewals      store.Kind[*scv1.Renewal]          = "renewal"       // nodeName
	formerNodes   store.Kind[*leatv1.Node]           = "former-node"   // nodeName; as it was when removed
	formerFolders store.Kind[*wrapperspb.Int32Value] = "former-folder" // the folder's ID; the node that had it

	topics     store.Kind[*leatv1.Topic]           = "topic"      // its name
	topicNames store.Kind[*wrapperspb.StringValue] = "topic-name" // topicIDName
	partitions store.Kind[*leatv1.Partition]       = "partition"  // partitionName
	tombstones store.Kind[*scv1.Tombstone]         = "tombstone"  // tombstoneName

	modules       store.Kind[*leatv1.Module]         = "module"        // its name
	formerModules store.Kind[*leatv1.Module]         = "former-module" // formerModuleName; its hash, size and kind
	pieces        store.Kind[*wrapperspb.BytesValue] = "piece"         // pieceName

	tokens    store.Kind[*leatv1.Token]  = "token"    // its name
	adoptions store.Kind[*emptypb.Empty] = "adoption" // a hash from a node's credentials

	tasks        store.Kind[*scv1.Task]             = "task"         // taskName
	taskSpecs    store.Kind[*leatv1.TaskSpec]       = "task-spec"    // taskName; without the next two fields
	taskTexts    store.Kind[*leatv1.TaskSpec]       = "task-text"    // taskName; its config and description
	taskPlaces   store.Kind[*wrapperspb.BytesValue] = "task-place"   // taskName
	secrets      store.Kind[*scv1.Secret]           = "secret"       // its name
	secretValues store.Kind[*wrapperspb.BytesValue] = "secret-value" // its name

	definitions store.Kind[*leatv1.Definition] = "definition" // taskName

	schemas         store.Kind[*leatv1.Schema]          = "schema"          // schemaName
	schemaEntries   store.Kind[*scv1.SchemaEntry]       = "schema-entry"    // schemaName
	schemaDigests   store.Kind[*scv1.SchemaEntry]       = "schema-digest"   // its normalized digest, and schemaName
	schemaPrints    store.Kind[*wrapperspb.Int32Value]  = "schema-print"    // printName, and schemaName; its ID
	schemaUses      store.Kind[*emptypb.Empty]          = "schema-use"      // schemaName, and versionName
	schemaReferrers store.Kind[*wrapperspb.Int32Value]  = "schema-referrer" // the versionName referred to, and schemaName; its ID
	schemaGraves    store.Kind[*wrapperspb.StringValue] = "schema-grave"    // schemaName; the normalized digest of one that is forgotten
	schemaVersions  store.Kind[*leatv1.SchemaVersion]   = "schema-version"  // versionName
	schemaSettings  store.Kind[*leatv1.SchemaSettings]  = "schema-settings" // a subject, or nothing for the registry's
	registries      store.Kind[*scv1.Registry]          = "registry"        // nothing

	// These three are written quietly.
	consumers store.Kind[*scv1.Consumer] = "consumer" // consumerName
	starts    store.Kind[*scv1.Starts]   = "starts"   // consumerName
	commits   store.Kind[*scv1.Commit]   = "commit"   // commitName

	restores store.Kind[*scv1.Restore] = "restore" // nothing

	receipts     store.Kind[*wrapperspb.BytesValue]  = "receipt"      // a digest of the request; its result
	receiptSlots store.Kind[*wrapperspb.StringValue] = "receipt-slot" // a place in the ring; the receipt there
	counters     store.Kind[*wrapperspb.UInt64Value] = "counter"      // what is counted
)

// Numbers in names are padded, so that names sort as the numbers do.

func nodeName(id int32) string     { return fmt.Sprintf("%010d", id) }
func topicIDName(id uint64) string { return fmt.Sprintf("%016x", id) }

func partitionName(topicID uint64, index int32) string {
	return fmt.Sprintf("%s/%06d", topicIDName(topicID), index)
}

func nameOf(p *leatv1.Partition) string { return partitionName(p.GetTopicId(), p.GetIndex()) }

func tombstoneName(node int32, topicID uint64) string {
	return nodeName(node) + "/" + topicIDName(topicID)
}

func consumerName(topicID uint64, name string) string { return topicIDName(topicID) + "/" + name }

func commitName(consumer string, index int32) string { return fmt.Sprintf("%s/%06d", consumer, index) }

// formerModuleName is for the nth module to be replaced or deleted.
func formerModuleName(n uint64) string { return fmt.Sprintf("%016x", n) }

func pieceName(hash string, index int) string { return fmt.Sprintf("%s/%03d", hash, index) }

func schemaName(id int32) string          { return fmt.Sprintf("%010d", id) }
func printName(fingerprint uint64) string { return fmt.Sprintf("%016x", fingerprint) }

// subjectEnd is in no subject's name, and sorts before all that is.
const subjectEnd = "\n"

func versionName(subject string, version int32) string {
	return fmt.Sprintf("%s%s%010d", subject, subjectEnd, version)
}

func nameOfVersion(v *leatv1.SchemaVersion) string {
	return versionName(v.GetSubject(), v.GetVersion())
}
