package metrics

import (
	"strconv"
	"time"

	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/catalog"
	"github.com/leatstream/leat/sc/link"
	"github.com/leatstream/leat/spu"
)

// WatchNode shows whether the node serves, and whether it hears a controller that leads.
func (s *Set) WatchNode(isReady func() bool, beacon *link.Beacon, controllers *link.Link) {
	var c collector
	id := c.gauge("leat_node_id", "This node's ID in its cluster.")
	ready := c.gauge("leat_node_ready", "1 if this node serves clients.")
	quorum := c.gauge("leat_raft_quorum", "1 if this node hears a controller that leads.")
	s.MustRegister(c.reading(func(out scrape) {
		out.add(id, float64(beacon.Introduction().GetNode().GetId()))
		out.add(ready, oneIf(isReady()))
		out.add(quorum, oneIf(controllers.Survey().Leader != nil))
	}))
}

// WatchCertificates shows when the first of the node's certificates expires.
func (s *Set) WatchCertificates(firstExpiry func() time.Time) {
	var c collector
	expiry := c.gauge("leat_certificate_expiry_timestamp_seconds", "When the node's certificate expires, or its CA's if that is sooner.")
	s.MustRegister(c.reading(func(out scrape) { out.add(expiry, float64(firstExpiry().Unix())) }))
}

// WatchConnections shows how many connections each port has.
func (s *Set) WatchConnections(connected func() (toGRPC, toHTTP int64)) {
	var c collector
	open := c.gauge("leat_connections", "Open connections to a port, those of other nodes included.", "port")
	s.MustRegister(c.reading(func(out scrape) {
		toGRPC, toHTTP := connected()
		out.add(open, float64(toGRPC), "grpc")
		out.add(open, float64(toHTTP), "http")
	}))
}

// WatchSPU shows the node's replicas and their traffic.
func (s *Set) WatchSPU(unit *spu.SPU) {
	var c collector
	recordsIn := c.counter("leat_produced_records_total", "Records that this node has appended as a leader.", topicLabel)
	bytesIn := c.counter("leat_produced_bytes_total", "Bytes of the batches that this node has appended as a leader.", topicLabel)
	recordsOut := c.counter("leat_consumed_records_total", "Records sent to consumers, after any chain.", topicLabel)
	bytesOut := c.counter("leat_consumed_bytes_total", "Bytes of the batches sent to consumers.", topicLabel)
	stored := c.gauge("leat_stored_bytes", "Bytes of the batches in this node's replicas.", topicLabel)
	replicas := c.gauge("leat_replicas", "Replicas on this node.", topicLabel)
	leading := c.gauge("leat_replicas_leading", "Replicas on this node that lead.", topicLabel)
	offline := c.gauge("leat_replicas_offline", "Replicas on this node whose log did not open, or has failed.", topicLabel)
	damaged := c.gauge("leat_replicas_damaged", "Replicas on this node with records that cannot be read.", topicLabel)
	stuck := c.gauge("leat_replicas_stuck", "Replicas on this node that have waited 5 s for the disk.", topicLabel)
	behind := c.gauge("leat_follower_lag_records", "Offsets that a follower lacks of the partitions that this node leads.", topicLabel, "follower")
	s.MustRegister(c.reading(func(out scrape) {
		for topic, r := range unit.Report() {
			out.add(recordsIn, float64(r.In.Records.Load()), topic)
			out.add(bytesIn, float64(r.In.Bytes.Load()), topic)
			out.add(recordsOut, float64(r.Out.Records.Load()), topic)
			out.add(bytesOut, float64(r.Out.Bytes.Load()), topic)
			out.add(stored, float64(r.Bytes), topic)
			out.add(replicas, float64(r.Replicas), topic)
			out.add(leading, float64(r.Leading), topic)
			out.add(offline, float64(r.Offline), topic)
			out.add(damaged, float64(r.Damaged), topic)
			out.add(stuck, float64(r.Stuck), topic)
			for node, offsets := range r.Behind {
				out.add(behind, float64(offsets), topic, decimal(node))
			}
		}
	}))
}

// WatchTransforms shows the work and the memory of modules.
func (s *Set) WatchTransforms(engine transform.Engine, meters *catalog.Meters) {
	var c collector
	in := c.counter("leat_transform_input_records_total", "Records given to a module.", "module")
	made := c.counter("leat_transform_output_records_total", "Records that a module has returned.", "module")
	errs := c.counter("leat_transform_errors_total", "Records that a module has rejected, and its instances that have failed.", "module", "kind")
	busy := c.counter("leat_transform_seconds_total", "Time spent in a module.", "module")
	instances := c.gauge("leat_transform_instances", "Running instances of a module.", "module")
	memory := c.gauge("leat_transform_memory_bytes", "Memory that WebAssembly instances hold.")
	limit := c.gauge("leat_transform_memory_limit_bytes", "Memory set aside for WebAssembly instances.")
	s.MustRegister(c.reading(func(out scrape) {
		for module, m := range meters.All() {
			out.add(in, float64(m.In.Load()), module)
			out.add(made, float64(m.Out.Load()), module)
			out.add(errs, float64(m.Rejected.Load()), module, "rejected")
			out.add(errs, float64(m.Failed.Load()), module, "failed")
			out.add(busy, time.Duration(m.Nanoseconds.Load()).Seconds(), module)
			out.add(instances, float64(m.Instances.Load()), module)
		}
		used, total := engine.Memory()
		out.add(memory, float64(used))
		out.add(limit, float64(total))
	}))
}

func decimal(number int32) string { return strconv.Itoa(int(number)) }
