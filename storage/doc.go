// Package storage keeps partition logs on disk.
//
// A [Store] is a folder of logs. A [Log] is a run of segment files that hold
// record batches back to back. An append is written to its segment at once, and
// becomes durable in the background by one of two ways:
//
//   - A commit copies the small appends of all logs into one frame of the
//     store's journal, and syncs that.
//   - A flush syncs a log's own segments. A commit then notes how far it got.
//
// A checkpoint flushes every log and saves their ends in the catalog, which
// frees the journal for reuse. So the catalog and the journal together say how
// much of each log was synced, and recovery can tell a torn tail, which it
// cuts, from damage, which it reports. Everything else, meaning indexes and
// producer snapshots, is a cache of what the segments hold.
//
// A [Pass] compacts a log by replacing its sealed segments. [Log.Repair] mends
// damage with another replica's batches.
//
// docs/data-format.md describes the files and the rules of recovery.
//
// Locks are taken in this order: Store.checkpointMu or Store.trimMu, Store.logsMu,
// Log.writeMu, Log.flushMu, Log.filesMu, journal.mu, Log.mu, and then those that
// guard a single type. A caller "has the log to itself" if it holds the log's writeMu,
// flushMu and filesMu, or is still opening it.
package storage
