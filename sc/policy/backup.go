package policy

import (
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// savedPageBytes is about how much one page of an export holds.
const savedPageBytes = 1 << 20

// A section is the resources of one kind in a backup. Its name, and the encoding of its
// values, are part of the backup's format.
type section struct {
	name string
	// source is the kind that it is made from.
	source string
	// save returns nil for a resource that is left out.
	save    func(from *export, name string, value []byte) (proto.Message, error)
	restore func(r *restorer, name string, value []byte) error
}

// An export is what sections are saved from.
type export struct {
	view         store.View
	moduleHashes map[string]bool
}

// A backup takes the positions before any records, so that none points past them, and the
// rest after, so that it has every schema that they use. Each list is restored in order.
var (
	metadataSections = []section{
		keptAs(counters, saveCounter, (*restorer).counter),
		keptAs(tokens, nil, (*restorer).token), kept(adoptions),
		kept(modules), keptAs(pieces, savePiece, nil), // a piece without its module would be swept
		kept(schemas), kept(schemaEntries), kept(schemaDigests), kept(schemaPrints), kept(schemaUses),
		kept(schemaReferrers), kept(schemaVersions), kept(schemaGraves), kept(schemaSettings), kept(registries),
		keptAs(topics, nil, (*restorer).topic),
		kept(secrets), kept(secretValues),
		kept(taskSpecs), kept(taskTexts), keptAs(tasks, saveTask, (*restorer).task),
		kept(definitions),
	}
	positionSections = []section{
		newSection(string(taskPlaces), tasks, saveProgress, (*restorer).progress),
		keptAs(consumers, saveConsumer, putIfOwned(consumers)),
		keptAs(starts, nil, putIfOwned(starts)),
		keptAs(commits, nil, putIfOwned(commits)),
	}
	// leftOut are the kinds that belong to one cluster's nodes, or to calls and streams under way.
	leftOut = []string{
		string(nodes), string(loads), string(renewals), string(formerNodes), string(formerFolders),
		string(topicNames), string(partitions), string(tombstones), string(formerModules),
		string(restores), string(receipts), string(receiptSlots),
	}
)

// BackupKinds names the kinds of resource that a backup holds, and those that it leaves out.
func BackupKinds() (held, omitted []string) {
	for _, s := range slices.Concat(metadataSections, positionSections) {
		held = append(held, s.name)
	}
	return held, leftOut
}

func kept[T proto.Message](kind store.Kind[T]) section { return keptAs(kind, nil, nil) }

// keptAs takes nil for a step that leaves a resource as it is.
func keptAs[T proto.Message](kind store.Kind[T], save func(*export, string, T) proto.Message, restore func(*restorer, string, T) error) section {
	if save == nil {
		save = func(_ *export, _ string, value T) proto.Message { return value }
	}
	if restore == nil {
		restore = func(r *restorer, name string, value T) error {
			kind.Put(r.txn, name, value)
			return nil
		}
	}
	return newSection(string(kind), kind, save, restore)
}

func newSection[Stored, Saved proto.Message](
	name string, source store.Kind[Stored], save func(*export, string, Stored) proto.Message, restore func(*restorer, string, Saved) error,
) section {
	return section{
		name: name, source: string(source),
		save: func(from *export, name string, encoded []byte) (proto.Message, error) {
			value, err := decode[Stored](encoded)
			return save(from, name, value), err
		},
		restore: func(r *restorer, resource string, encoded []byte) error {
			value, err := decode[Saved](encoded)
			if err != nil {
				return wire.Invalid.Errorf("the backup's %s %s cannot be decoded: %v", name, quote(resource), err)
			}
			return restore(r, resource, value)
		},
	}
}

func decode[T proto.Message](encoded []byte) (value T, err error) {
	value = value.ProtoReflect().Type().New().Interface().(T)
	return value, proto.Unmarshal(encoded, value)
}

// saveCounter keeps the counters whose numbers are in other resources, or in batches.
func saveCounter(_ *export, name string, count *wrapperspb.UInt64Value) proto.Message {
	if c := counter(name); c != taskGenerations && c != specVersions {
		return nil
	}
	return count
}

// savePiece leaves out those of former modules.
func savePiece(from *export, name string, piece *wrapperspb.BytesValue) proto.Message {
	if !from.moduleHashes[ownerOf(name)] {
		return nil
	}
	return piece
}

// saveTask leaves out the key, so that two clusters never share a task's tokens.
func saveTask(_ *export, _ string, task *scv1.Task) proto.Message {
	task.Key, task.Home, task.Assignment, task.Ending = nil, 0, nil, nil
	return task
}

// saveProgress gives a task that has failed another try.
func saveProgress(from *export, name string, task *scv1.Task) proto.Message {
	progress := &scv1.TaskProgress{TaskId: task.GetId()}
	if place, ok := taskPlaces.Get(from.view, name); ok {
		progress.Place = place.GetValue()
	}
	if !task.GetEnding().GetFailed() {
		progress.Ending = task.GetEnding()
	}
	return progress
}

func saveConsumer(_ *export, _ string, consumer *scv1.Consumer) proto.Message {
	consumer.Members, consumer.Former = nil, nil
	return consumer
}

// ExportMetadata returns a page of what a backup holds of a view.
func ExportMetadata(view store.View, req *leatv1.ExportMetadataRequest) (*leatv1.ExportMetadataResponse, error) {
	sections, from := metadataSections, req.GetPage().GetName()
	if req.GetPositions() {
		sections = positionSections
	}
	first := slices.IndexFunc(sections, func(s section) bool { return req.GetPage() == nil || s.name == req.GetPage().GetKind() })
	if first < 0 {
		return nil, wire.Invalid.Errorf("an export has no such page")
	}
	source, page, bytes := &export{view, hashesOf(Modules(view))}, new(leatv1.ExportMetadataResponse), 0
	for _, s := range sections[first:] {
		for name, stored := range view.Scan(s.source, from) {
			if bytes >= savedPageBytes {
				page.NextPage = &leatv1.MetadataPage{Kind: s.name, Name: name}
				return page, nil
			}
			saved, err := s.save(source, name, stored)
			if err != nil {
				return nil, err
			} else if saved == nil {
				continue
			}
			value, err := proto.Marshal(saved)
			if err != nil {
				return nil, err
			}
			page.Resources = append(page.Resources, &leatv1.SavedResource{Kind: s.name, Name: name, Value: value})
			bytes += nameBytes + len(name) + len(value)
		}
		from = ""
	}
	return page, nil
}
