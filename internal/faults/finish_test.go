package faults

import (
	"bytes"
	"context"
	"crypto/sha256"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
)

// finish has the checker judge the trial, and those beside it. Every node must be up.
func (r *trial) finish() {
	r.t.Helper()
	all := append([]*trial{r}, r.others...)
	for _, each := range all {
		each.history.FaultsStopped()
		each.traffic.resumeWriting()
		if each.hasRetention() {
			each.endRetention()
		}
	}
	r.awaitHealthy()
	r.awaitProgress()
	for _, other := range r.others {
		other.traffic.pauseWriting()
	}
	if r.group != nil {
		r.group.disband()
	}
	r.traffic.pauseWriting()
	r.awaitHealthy() // or a replica that has just been dropped could lack the last records
	if r.group != nil {
		r.group.finish()
	}
	for _, each := range all {
		each.judge()
	}
}

func (r *trial) judge() {
	r.t.Helper()
	if r.hasRetention() || r.topic == compacted {
		r.readEachReplica()
	} else {
		r.reread()
		r.compareFiles()
	}
	r.traffic.stop()
	r.Must(context.Cause(r.Ctx))
	r.Must(r.history.Check())
	r.t.Logf("%s: %+v", r.topic, r.history.Totals())
}

// reread has a new consumer read all that the topic holds.
func (r *trial) reread() {
	r.t.Helper()
	r.Must(r.read(r.Ctx, r.connect(), func(client.Record) {}, client.StopAtEnd()))
}

// compareFiles gives the checker what each replica's segments hold.
func (r *trial) compareFiles() {
	r.t.Helper()
	for partition, p := range r.describe().GetPartitions() {
		var first []byte
		for i, id := range p.GetReplicas() {
			hash, values := r.readBack(int(id), partition)
			r.logs[partition].Final(int(id), values)
			if i == 0 {
				first = hash
			} else if !bytes.Equal(hash, first) {
				r.t.Errorf("the segments of %s/%d differ between nodes %d and %d", r.topic, partition, p.GetReplicas()[0], id)
			}
		}
	}
}

// readBack returns a hash of a replica's segments, and the values in them.
func (r *trial) readBack(id, partition int) (hash []byte, values [][]byte) {
	r.t.Helper()
	batches, err := r.replica(id, partition).Batches()
	r.Must(err)
	sum := sha256.New()
	for _, b := range batches {
		sum.Write(b.Batch)
		reader := b.Reader()
		for record := (batch.Record{}); reader.Next(&record); {
			values = append(values, record.Value)
		}
		r.Must(reader.Err())
	}
	return sum.Sum(nil), values
}
