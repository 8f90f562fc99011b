// Package sim runs a whole cluster on one goroutine, under faults, and has
// package history judge it. The replicas, the controller's policy and storage are
// the product's own. The clock, network, disks, clients and raft are simulated,
// and all chance comes from a seed, so a seed replays exactly:
//
//	go test ./internal/sim -run TestSeeds -seed 17   # prints the trace
//	go test ./internal/sim -run TestSeeds -seeds 500
//
// A seed picks the nodes, the partitions and some of the faults in faults.go.
// Throughout, every in-sync replica must have synced all that is committed. When
// the faults stop, every partition must get a leader and a full in-sync set,
// finish its move, take and serve a new record, and pass a scrub. Then all nodes
// lose power, and what their disks hold are the final logs. Some partitions are
// compacted, and their readers and replicas must all end with the same table.
// Labels such as R8 are rows of docs/failures.md.
//
// # The fault budget
//
// Crashes, power cuts, pauses, splits, slow, stuck or full disks, failed syncs and
// all that befalls the controller come in any number, at any time. Destroying
// synced data is a wound, and wounds are rationed:
//
//   - There is one at a time. It has healed once the bytes are restored, and every
//     partition has committed a later record and has min-in-sync replicas in sync.
//   - A disk is wiped, a segment cut short or a bit flipped anywhere in a node's
//     files only where each partition at risk has a min-in-sync of two or more.
//   - Bits are flipped on all of a partition's replicas at once only in different
//     batches, all committed and checkpointed, and not where tombstones are dropped.
//
// A buffered partition may lose records that were acknowledged and never read, but
// only if every in-sync replica has lost power or been wounded since they were sent.
//
// A partition that removes old records may forget producers after a wound, a full
// disk or a failed sync, any of which can cost it a snapshot.
//
// # What is left out
//
// Each call into the product and each background job of storage runs to its end
// before the next begins. Only the death of its process cuts one short, and only
// an append is ever interrupted. So data races, gRPC and raft itself are for the
// tests on real nodes.
package sim
