package policy

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

const (
	// MaxTasks bounds a cluster's tasks.
	MaxTasks           = 1000
	maxTaskConfigBytes = 64 << 10
	// maxTaskSpecBytes is for the rest of a spec, so that a list of all fits in a reply.
	maxTaskSpecBytes = 2 << 10
	maxTaskSecrets   = 32
)

var kindPattern = regexp.MustCompile(`^[a-z][a-z-]{0,31}$`)

// CreateTask stores a task with a random ID and key. AssignTasks finds it a node.
func CreateTask(txn *store.Txn, req *leatv1.CreateTaskRequest, id uint64, key []byte, nowMs int64) error {
	spec := req.GetSpec()
	return doOnce(txn, req, taskName(spec), func() error {
		return cmp.Or(createTask(txn, spec, &scv1.Task{Id: id, Key: key, CreatedUnixMs: nowMs}), checkRoomForTasks(txn, 1))
	})
}

// createTask gives a task its spec, and stores it.
func createTask(txn *store.Txn, spec *leatv1.TaskSpec, task *scv1.Task) error {
	if err := checkTaskSpec(txn, spec); err != nil {
		return err
	}
	if _, exists := tasks.Get(txn, taskName(spec)); exists {
		return wire.TaskExists.Errorf("%s %q already exists: update it, or choose another name", spec.GetKind(), spec.GetName())
	}
	task.Kind, task.Name = spec.GetKind(), spec.GetName()
	putSpec(txn, task, spec)
	return nil
}

func checkRoomForTasks(r store.Reader, more int) error {
	if len(tasks.Names(r, "", MaxTasks))+more > MaxTasks {
		return wire.Invalid.Errorf("a cluster may have %d connectors and other tasks: delete one first", MaxTasks)
	}
	return nil
}

// UpdateTask gives a task a spec of a new version, so AssignTasks restarts it.
func UpdateTask(txn *store.Txn, req *leatv1.UpdateTaskRequest) error {
	spec := req.GetSpec()
	return doOnce(txn, req, taskName(spec), func() error {
		task, err := findFreeTask(txn, spec, "be updated")
		if err == nil {
			err = checkTaskSpec(txn, spec)
		}
		if err != nil {
			return err
		}
		if !readRoster(txn).hasData(task.GetHome()) {
			task.Home = 0 // a sticky task gives up the data that it was waiting for
		}
		putSpec(txn, task, spec)
		return nil
	})
}

// DeleteTask forgets a task, which ends its assignment. SweepConsumers removes its positions.
func DeleteTask(txn *store.Txn, req *leatv1.DeleteTaskRequest) error {
	name := taskName(req)
	return doOnce(txn, req, name, func() error {
		if _, err := findFreeTask(txn, req, "be deleted"); err != nil {
			return err
		}
		removeTask(txn, name)
		return nil
	})
}

func removeTask(txn *store.Txn, name string) {
	tasks.Delete(txn, name)
	taskSpecs.Delete(txn, name)
	taskTexts.Delete(txn, name)
	taskPlaces.Delete(txn, name)
	tokensVersion.add(txn, 1)
}

// A TaskRef names a task.
type TaskRef interface {
	GetKind() string
	GetName() string
}

func taskName(ref TaskRef) string { return wire.TaskName(ref.GetKind(), ref.GetName()) }

func checkTaskName(ref TaskRef) error {
	if !kindPattern.MatchString(ref.GetKind()) {
		return wire.Invalid.Errorf("%s is not a kind of task: use up to 32 of a-z and -", quote(ref.GetKind()))
	}
	return checkName(ref.GetKind(), ref.GetName())
}

func findTask(r store.Reader, ref TaskRef) (*scv1.Task, error) {
	if err := checkTaskName(ref); err != nil {
		return nil, err
	}
	task, ok := tasks.Get(r, taskName(ref))
	if !ok {
		return nil, wire.TaskNotFound.Errorf("%s %q not found", ref.GetKind(), ref.GetName())
	}
	return task, nil
}

// findFreeTask refuses a task that belongs to a definition.
func findFreeTask(r store.Reader, ref TaskRef, action string) (*scv1.Task, error) {
	task, err := findTask(r, ref)
	if task.GetOwner() != "" {
		return nil, wire.Owned(ref.GetKind(), ref.GetName(), task.GetOwner(), action)
	}
	return task, err
}

// TaskID returns the ID of the task that has a name now.
func TaskID(r store.Reader, ref TaskRef) (uint64, error) {
	task, err := findTask(r, ref)
	return task.GetId(), err
}

func checkTaskSpec(r store.Reader, spec *leatv1.TaskSpec) error {
	if err := checkTaskName(spec); err != nil {
		return err
	}
	switch kind := spec.GetKind(); {
	case len(spec.GetConfig()) > maxTaskConfigBytes || len(spec.GetDescription()) > 2*maxTaskConfigBytes:
		return wire.TooLarge.Errorf("a %s's config may have %s: make it shorter", kind, humanize.IBytes(maxTaskConfigBytes))
	case len(spec.GetSecrets()) > maxTaskSecrets:
		return wire.Invalid.Errorf("a %s may use %d secrets, not %d", kind, maxTaskSecrets, len(spec.GetSecrets()))
	case proto.Size(outline(spec)) > maxTaskSpecBytes:
		return wire.TooLarge.Errorf("the names of a %s, its topics and its secrets may have %s together: use shorter ones", kind, humanize.IBytes(maxTaskSpecBytes))
	}
	var err error
	for _, topic := range slices.Concat(spec.GetRead(), spec.GetWrite()) {
		err = cmp.Or(err, CheckTopicName(topic))
	}
	for _, name := range spec.GetSecrets() {
		err = cmp.Or(err, checkSecretExists(r, name))
	}
	if err == nil && spec.GetNodeId() != 0 {
		_, err = readRoster(r).node(spec.GetNodeId())
	}
	return err
}

// outline is a spec without its two long texts, and without unknown fields, which have no bound.
func outline(spec *leatv1.TaskSpec) *leatv1.TaskSpec {
	set := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	return &leatv1.TaskSpec{
		Kind: spec.GetKind(), Name: spec.GetName(), Labels: spec.GetLabels(), Secrets: set(spec.GetSecrets()), Read: set(spec.GetRead()),
		Write: set(spec.GetWrite()), Needs: set(spec.GetNeeds()), NodeId: spec.GetNodeId(), Sticky: spec.GetSticky(),
	}
}

func putSpec(txn *store.Txn, task *scv1.Task, spec *leatv1.TaskSpec) {
	name := taskName(task)
	task.Version = specVersions.add(txn, 1)
	tasks.Put(txn, name, task)
	taskSpecs.Put(txn, name, outline(spec))
	taskTexts.Put(txn, name, &leatv1.TaskSpec{Config: spec.GetConfig(), Description: spec.GetDescription()})
}
