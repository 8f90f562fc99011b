package policy

import (
	"slices"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// A module that is replaced or deleted becomes a former module. It loses its name
// and keeps its bytes, so that a stream that runs it can resume on any node. Former
// modules live in the room that the current ones leave.

// room is what is left of the bounds on modules.
type room struct{ modules, bytes int }

func (r room) overdrawn() bool { return r.modules < 0 || r.bytes < 0 }

func roomBesides(current []*leatv1.Module, theirs []store.Stat) room {
	left := room{MaxModules - len(current), MaxStoredBytes}
	for _, piece := range theirs {
		left.bytes -= piece.Bytes
	}
	return left
}

func currentAndFormerModules(r store.Reader) []*leatv1.Module {
	return append(Modules(r), formerModules.List(r, "")...)
}

func moduleByHash(r store.Reader, name, hash string) (*leatv1.Module, error) {
	for _, module := range currentAndFormerModules(r) {
		if module.GetHash() == hash {
			return module, nil
		}
	}
	return nil, wire.ModuleNotFound.Errorf("smartmodule %s was replaced or deleted after the consumer began, "+
		"and newer modules have taken its room: start the consumer again", quote(name))
}

// retire makes a former module of outgoing, which may be nil. Then it drops the oldest
// former modules until the rest fit in what current leaves, and every piece that none uses.
func retire(txn *store.Txn, outgoing *leatv1.Module, current []*leatv1.Module, left room) {
	names, former := formerModules.Names(txn, "", -1), formerModules.List(txn, "")
	if outgoing != nil && intact(txn, outgoing) {
		name := formerModuleName(modulesRetired.add(txn, 1) - 1)
		module := &leatv1.Module{Hash: outgoing.GetHash(), SizeBytes: outgoing.GetSizeBytes(), Kind: outgoing.GetKind()}
		formerModules.Put(txn, name, module)
		names, former = append(names, name), append(former, module)
	}

	spare := map[string]int{} // the stored bytes of each hash that nothing has claimed
	_, unused := sortPieces(txn, current)
	for _, piece := range unused {
		spare[ownerOf(piece.Name)] += piece.Bytes
	}
	for i, module := range slices.Backward(former) {
		bytes, unclaimed := spare[module.GetHash()]
		if unclaimed {
			left = room{left.modules - 1, left.bytes - bytes}
		}
		if unclaimed && !left.overdrawn() {
			delete(spare, module.GetHash())
		} else {
			formerModules.Delete(txn, names[i])
		}
	}
	deletePieces(txn, slices.DeleteFunc(unused, func(piece store.Stat) bool { return spare[ownerOf(piece.Name)] == 0 }))
}

// intact keeps damaged pieces from being kept, and so shared with the upload that mends them.
func intact(r store.Reader, module *leatv1.Module) bool {
	_, err := wasmOf(r, module)
	return err == nil
}
