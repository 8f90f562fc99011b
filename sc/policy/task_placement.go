package policy

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
	"google.golang.org/protobuf/proto"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// tasksPerTxn is how many changed tasks fit in a raft entry, however large each is.
const tasksPerTxn = 64

// TasksChanged reports whether a task may have been created, changed or deleted.
func TasksChanged(change store.Change) bool { return touches(change, string(tasks)) }

// TasksDue reports whether a change may have left work for AssignTasks.
func TasksDue(change store.Change) bool {
	return touches(change, string(tasks), string(secrets), string(nodes), string(restores))
}

// AssignTasks brings tasks in line with their specs, their secrets and the nodes. A task
// whose node is gone moves at once; any other is first asked to stop, so that it can
// store its place. Call it again after each change, its own too.
func AssignTasks(txn *store.Txn) {
	if Restoring(txn) {
		return
	}
	all, p, changed := tasks.List(txn, ""), newPlanner(txn), 0
	p.generation = taskGenerations.get(txn)
	for _, task := range all {
		if isLive(task) {
			p.load[task.GetHome()]++
		}
	}
	for _, task := range all {
		before := proto.CloneOf(task)
		if p.tend(task); proto.Equal(task, before) {
			continue
		}
		tasks.Put(txn, taskName(task), task)
		if changed++; changed == tasksPerTxn {
			break
		}
	}
	if changed > 0 {
		taskGenerations.raiseTo(txn, p.generation)
		tokensVersion.add(txn, 1)
	}
}

// isLive reports whether a task has an assignment that may write.
func isLive(task *scv1.Task) bool { return task.GetAssignment() != nil && task.GetEnding() == nil }

// A planner has what the fate of tasks depends on, read once.
type planner struct {
	roster
	specs      map[string]*leatv1.TaskSpec // by taskName
	versions   map[string]uint64           // of secrets
	load       map[int32]int
	generation uint64
}

func newPlanner(r store.Reader) *planner {
	p := &planner{roster: readRoster(r), specs: map[string]*leatv1.TaskSpec{}, versions: map[string]uint64{}, load: map[int32]int{}}
	for _, spec := range taskSpecs.List(r, "") {
		p.specs[taskName(spec)] = spec
	}
	for _, secret := range secrets.List(r, "") {
		p.versions[secret.GetName()] = secret.GetVersion()
	}
	return p
}

// version is what an assignment that began now would have.
func (p *planner) version(task *scv1.Task) uint64 {
	version := task.GetVersion()
	for _, name := range p.specs[taskName(task)].GetSecrets() {
		version = max(version, p.versions[name])
	}
	return version
}

func (p *planner) tend(task *scv1.Task) {
	version, home := p.version(task), task.GetHome()
	switch a := task.GetAssignment(); {
	case task.GetEnding().GetVersion() == version:
		return
	case task.GetEnding() != nil:
		task.Ending, task.Assignment = nil, nil
	case a == nil:
	case !p.online(home) || p.byID[home].GetIncarnation() != a.GetIncarnation():
		task.Assignment = nil
		p.load[home]--
	default:
		best, _ := p.choose(task)
		a.Stopping = a.GetStopping() || a.GetVersion() != version || best != home
		return
	}
	if node, _ := p.choose(task); node != 0 {
		spec := p.specs[taskName(task)]
		p.generation++
		p.load[node]++
		task.Home, task.Assignment = node, &scv1.Assignment{
			Generation: p.generation, Incarnation: p.byID[node].GetIncarnation(), Version: version, Read: spec.GetRead(), Write: spec.GetWrite(),
		}
	}
}

// choose returns the best node for a task, or why there is none. A task leaves its home
// only if it must, or if that is draining and another node is not.
func (p *planner) choose(task *scv1.Task) (node int32, obstacle string) {
	spec, home := p.specs[taskName(task)], task.GetHome()
	if home == leftBehind {
		return 0, whileLeftBehind
	}
	candidates, lack := keep(p.ids, p.online), "no online node has "
	if only := spec.GetNodeId(); only != 0 || spec.GetSticky() && home != 0 {
		tie := fmt.Sprintf("it is pinned to node %d, which ", only)
		if only == 0 {
			only, tie = home, fmt.Sprintf("its files are on node %d, which ", home)
		}
		switch {
		case !p.hasData(only):
			return 0, tie + "has been removed or given up: update it to run it elsewhere"
		case !p.online(only):
			return 0, tie + "is not online"
		}
		candidates, lack = []int32{only}, tie+"lacks "
	}
	if candidates = keep(candidates, func(id int32) bool { return slices.Contains(p.byID[id].GetTaskKinds(), spec.GetKind()) }); len(candidates) == 0 {
		return 0, lack + "the service that runs a " + spec.GetKind()
	}
	for i, need := range spec.GetNeeds() {
		if candidates = keep(candidates, func(id int32) bool { return slices.Contains(p.byID[id].GetAbilities(), need) }); len(candidates) == 0 {
			return 0, lack + english.WordSeries(spec.GetNeeds()[:i+1], "and")
		}
	}
	return slices.MinFunc(candidates, func(a, b int32) int {
		return cmp.Or(prefer(!p.draining(a), !p.draining(b)), prefer(a == home, b == home),
			prefer(isSPU(p.byID[a]), isSPU(p.byID[b])), cmp.Compare(p.load[a], p.load[b]))
	}), ""
}
