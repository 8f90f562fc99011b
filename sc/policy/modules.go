package policy

import (
	"slices"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// The bounds on modules, which every controller keeps in memory.
const (
	MaxModuleBytes = wire.MaxModuleSize
	MaxModules     = 4096
	// MaxStoredBytes bounds all modules together, compressed.
	MaxStoredBytes = 128 << 20
)

// Modules returns every module, by name.
func Modules(r store.Reader) []*leatv1.Module { return modules.List(r, "") }

// Module returns one module.
func Module(r store.Reader, name string) (*leatv1.Module, error) {
	module, ok := modules.Get(r, name)
	if !ok {
		return nil, wire.ModuleNotFound.Errorf("smartmodule %s does not exist", quote(name))
	}
	return module, nil
}

// An Upload is a module that has been checked and cut into pieces.
type Upload struct {
	request *leatv1.CreateModuleRequest
	module  *leatv1.Module
	pieces  [][]byte
}

// NewUpload checks a request's name and size, and then asks inspect what kind of
// module its bytes are.
func NewUpload(req *leatv1.CreateModuleRequest, inspect func(wasm []byte) (kind string, err error)) (*Upload, error) {
	name, wasm := req.GetName(), req.GetWasm()
	if err := checkModuleName(name); err != nil {
		return nil, err
	}
	if len(wasm) > MaxModuleBytes {
		return nil, wire.TooLarge.Errorf("smartmodule %q is %d bytes, and a module may be %s",
			name, len(wasm), humanize.IBytes(MaxModuleBytes))
	}
	kind, err := inspect(wasm)
	if err != nil {
		return nil, err
	}
	compressed, err := split(wasm)
	if err != nil {
		return nil, err
	}
	module := &leatv1.Module{Name: name, Hash: hashOf(wasm), SizeBytes: int64(len(wasm)), Kind: kind, Stateless: req.GetStateless()}
	return &Upload{req, module, compressed}, nil
}

// CreateModule stores one more piece of an upload: call it until it returns the
// module. The module appears only in a transaction that has seen all its other
// pieces, so whatever happens between two calls can only make more of them.
func CreateModule(txn *store.Txn, upload *Upload) (*leatv1.Module, error) {
	module := upload.module
	return once(txn, upload.request, module.GetName(), func() (*leatv1.Module, error) {
		if _, exists := modules.Get(txn, module.GetName()); exists && !upload.request.GetReplace() {
			return nil, wire.ModuleExists.Errorf("smartmodule %q already exists", module.GetName())
		}
		remaining := append(modulesBesides(txn, module.GetName()), module)
		used, unused := sortPieces(txn, remaining)
		missing := upload.missing(used)
		if err := upload.checkRoom(len(remaining), used, missing); err != nil {
			return nil, err
		}
		if len(missing) > 0 {
			pieces.Put(txn, pieceName(module.GetHash(), missing[0]), wrapperspb.Bytes(upload.pieces[missing[0]]))
		}
		if len(missing) > 1 {
			return nil, nil
		}
		modules.Put(txn, module.GetName(), module)
		deletePieces(txn, unused)
		return module, nil
	})
}

// missing returns the indexes of the pieces that are not among those stored.
func (u *Upload) missing(stored []store.Stat) (indexes []int) {
	for index := range u.pieces {
		name := pieceName(u.module.GetHash(), index)
		if !slices.ContainsFunc(stored, func(piece store.Stat) bool { return piece.Name == name }) {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// checkRoom refuses an upload that would pass a bound once it is finished.
func (u *Upload) checkRoom(moduleCount int, stored []store.Stat, missing []int) error {
	total := 0
	for _, piece := range stored {
		total += piece.Bytes
	}
	for _, index := range missing {
		total += proto.Size(wrapperspb.Bytes(u.pieces[index]))
	}
	if moduleCount > MaxModules || total > MaxStoredBytes {
		return wire.TooLarge.Errorf("smartmodule %q does not fit, as a cluster holds up to %d modules and %s of them, compressed: delete one first",
			u.module.GetName(), MaxModules, humanize.IBytes(MaxStoredBytes))
	}
	return nil
}

// DeleteModule removes a module, and its pieces unless another has the same bytes.
func DeleteModule(txn *store.Txn, req *leatv1.DeleteModuleRequest) error {
	_, err := once(txn, req, req.GetName(), func() (*leatv1.Module, error) {
		module, err := Module(txn, req.GetName())
		if err != nil {
			return nil, err
		}
		modules.Delete(txn, module.GetName())
		_, unused := sortPieces(txn, modulesBesides(txn, module.GetName()))
		deletePieces(txn, unused)
		return module, nil
	})
	return err
}

func modulesBesides(r store.Reader, name string) []*leatv1.Module {
	return slices.DeleteFunc(Modules(r), func(m *leatv1.Module) bool { return m.GetName() == name })
}
