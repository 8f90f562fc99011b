package policy

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// NodeStatuses returns every node with its load, by ID. It knows nothing of raft.
func NodeStatuses(r store.Reader) (statuses []*leatv1.NodeStatus) {
	all := readRoster(r)
	held := readLoads(r, all.ids)
	for _, id := range all.ids {
		statuses = append(statuses,
			&leatv1.NodeStatus{Node: all.byID[id], Online: all.online(id), Replicas: held[id].replicas, Leaders: held[id].leaders})
	}
	return statuses
}

// Health says what is wrong with partitions and nodes: the worst first, and one
// sentence for each kind of trouble, however many have it. It leaves out the topics
// that are not visible.
func Health(r store.Reader, visible func(topic string) bool) *leatv1.CheckHealthResponse {
	all, health := readRoster(r), new(leatv1.CheckHealthResponse)
	awaited := all.awaited()
	var recovering, lost, waiting, electing, stalled, behind trouble
	for _, topic := range Topics(r) {
		if !visible(topic.GetName()) {
			continue
		}
		for _, p := range PartitionsOf(r, topic) {
			if len(p.GetTarget()) > 0 {
				health.Moving++
			}
			present := keep(p.GetInSync(), all.online)
			switch {
			case p.GetRecovery() != nil && len(awaited) > 0:
				recovering.add(topic, p, nil)
			case p.GetRecovery() != nil:
				electing.add(topic, p, nil)
			case len(p.GetInSync()) == 0:
				lost.add(topic, p, nil)
			case len(present) == 0:
				waiting.add(topic, p, p.GetInSync())
			case !all.online(p.GetLeader()):
				electing.add(topic, p, nil)
			case len(present) < int(topic.GetConfig().GetMinInSync()):
				stalled.add(topic, p, without(p.GetReplicas(), present...))
			default: // a replica that a move brings in is expected to be behind
				if missing := without(original(p), present...); len(missing) > 0 {
					behind.add(topic, p, missing)
				}
			}
		}
	}
	staying := keep(all.ids, func(id int32) bool { return !all.draining(id) })
	health.Problems = slices.Concat(
		sayRestoring(r),
		recovering.say("no leader until the recovery has heard from "+nodeList(awaited, "and")+
			": start each that has its data, and then give up the others with `leat node replace ID`"),
		lost.say("no leader, and no in-sync replica is left: `leat partition elect TOPIC/P --force` goes on with what the other replicas hold"),
		waiting.say("no leader until an in-sync replica is back on "+nodeList(waiting.nodes, "or")),
		electing.say("no leader until an election that is under way has ended"),
		stalled.say("too few in-sync replicas online to take writes: waiting for "+nodeList(stalled.nodes, "or")),
		all.say(all.ids, offline, "offline"),
		all.say(all.ids, stopped, "stopped"),
		all.say(staying, vacant, "vacant: start a node with an empty data folder to fill each vacant place"),
		all.say(without(all.ids, staying...), vacant, "vacant and draining: finish with `leat node remove ID`, "+
			"or run `leat node drain ID --cancel` so that an empty node can fill the place"),
		all.say(all.ids, starting, "starting"),
		behind.say("a replica out of sync, on "+nodeList(behind.nodes, "or")),
	)
	return health
}

// A trouble is the partitions that have the same thing wrong.
type trouble struct {
	count    int64
	examples []string
	nodes    []int32 // that they wait for
}

func (t *trouble) add(topic *leatv1.Topic, p *leatv1.Partition, nodes []int32) {
	const maxExamples = 3
	if t.count++; t.count <= maxExamples {
		t.examples = append(t.examples, label(topic.GetName(), p.GetIndex()))
	}
	t.nodes = union(t.nodes, nodes...)
}

// say returns a sentence on what the partitions have, unless there are none.
func (t *trouble) say(what string) []string {
	names := t.examples
	switch more := t.count - int64(len(names)); {
	case t.count == 0:
		return nil
	case t.count == 1:
		return []string{fmt.Sprintf("partition %s has %s", names[0], what)}
	case more > 0:
		names = append(names, humanize.Comma(more)+" more")
	}
	return []string{fmt.Sprintf("%s (%s) have %s", counted(t.count, "partition"), english.WordSeries(names, "and"), what)}
}

// say returns a sentence on those of the nodes that are in a state, unless there are none.
func (r roster) say(among []int32, state leatv1.NodeState, what string) []string {
	ids := keep(among, func(id int32) bool { return r.byID[id].GetState() == state })
	if len(ids) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s %s %s", nodeList(ids, "and"), english.PluralWord(len(ids), "is", "are"), what)}
}

func counted(count int64, noun string) string {
	return humanize.Comma(count) + " " + english.PluralWord(int(count), noun, "")
}
