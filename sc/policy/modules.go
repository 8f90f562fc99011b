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
	// MaxManifestBytes bounds a module's description and parameters together.
	MaxManifestBytes = 8 << 10
)

// Modules returns every module, by name.
func Modules(r store.Reader) []*leatv1.Module { return modules.List(r, "") }

// GetModule finds a module by reference or by hash.
func GetModule(r store.Reader, req *leatv1.GetModuleRequest) (resp *leatv1.GetModuleResponse, err error) {
	resp = new(leatv1.GetModuleResponse)
	if req.GetHash() == "" {
		resp.Module, err = moduleByReference(r, req.GetName())
	} else {
		resp.Module, err = moduleByHash(r, req.GetName(), req.GetHash())
	}
	if err == nil && req.GetWithWasm() {
		resp.Wasm, err = wasmOf(r, resp.Module)
	}
	if err != nil {
		return nil, err
	}
	return resp, nil
}

// An Upload is a module that has been checked and cut into pieces.
type Upload struct {
	request *leatv1.CreateModuleRequest
	module  *leatv1.Module
	pieces  [][]byte
}

// NewUpload checks a request's name and sizes, and then asks inspect what kind of
// module its bytes are.
func NewUpload(req *leatv1.CreateModuleRequest, inspect func(wasm []byte) (kind string, err error)) (*Upload, error) {
	name, wasm := req.GetName(), req.GetWasm()
	if err := CheckModuleName(name); err != nil {
		return nil, err
	}
	if len(wasm) > MaxModuleBytes {
		return nil, wire.TooLarge.Errorf("smartmodule %q is %d bytes, and a module may be %s",
			name, len(wasm), humanize.IBytes(MaxModuleBytes))
	}
	module := &leatv1.Module{Description: req.GetDescription(), Params: req.GetParams()}
	if size := proto.Size(module); size > MaxManifestBytes {
		return nil, wire.TooLarge.Errorf("the description and parameters of smartmodule %q take %d bytes, and may take %s: shorten them",
			name, size, humanize.IBytes(MaxManifestBytes))
	}
	if slices.ContainsFunc(module.Params, func(param *leatv1.Parameter) bool { return param.GetName() == "" }) {
		return nil, wire.Invalid.Errorf("smartmodule %q declares a parameter that has no name", name)
	}
	kind, err := inspect(wasm)
	if err != nil {
		return nil, err
	}
	compressed, err := split(wasm)
	if err != nil {
		return nil, err
	}
	module.Name, module.Kind, module.Stateless = name, kind, req.GetStateless()
	module.Hash, module.SizeBytes = hashOf(wasm), int64(len(wasm))
	return &Upload{req, module, compressed}, nil
}

// CreateModule stores one more piece of an upload: call it until it returns the
// module. The module appears only in a transaction that has seen all its other
// pieces, so whatever happens between two calls can only make more of them.
func CreateModule(txn *store.Txn, upload *Upload) (*leatv1.Module, error) {
	module := upload.module
	return once(txn, upload.request, module.GetName(), func() (*leatv1.Module, error) {
		replaced, exists := modules.Get(txn, module.GetName())
		if exists && !upload.request.GetReplace() {
			return nil, wire.ModuleExists.Errorf("smartmodule %q already exists", module.GetName())
		}
		remaining := append(modulesBesides(txn, module.GetName()), module)
		used, _ := sortPieces(txn, remaining)
		missing := upload.missing(used)
		left := roomBesides(remaining, used)
		for _, index := range missing {
			left.bytes -= proto.Size(wrapperspb.Bytes(upload.pieces[index]))
		}
		if left.overdrawn() {
			return nil, wire.TooLarge.Errorf("smartmodule %q does not fit, as a cluster holds up to %d modules and %s of them, compressed: delete one first",
				module.GetName(), MaxModules, humanize.IBytes(MaxStoredBytes))
		}
		if len(missing) > 0 {
			pieces.Put(txn, pieceName(module.GetHash(), missing[0]), wrapperspb.Bytes(upload.pieces[missing[0]]))
		}
		if len(missing) > 1 {
			return nil, nil
		}
		modules.Put(txn, module.GetName(), module)
		retire(txn, replaced, remaining, left)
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

// DeleteModule removes the module that has exactly a name.
func DeleteModule(txn *store.Txn, req *leatv1.DeleteModuleRequest) error {
	return doOnce(txn, req, req.GetName(), func() error {
		module, ok := modules.Get(txn, req.GetName())
		if !ok {
			return noSuchModule(txn, req.GetName())
		}
		modules.Delete(txn, module.GetName())
		remaining := modulesBesides(txn, module.GetName())
		used, _ := sortPieces(txn, remaining)
		retire(txn, module, remaining, roomBesides(remaining, used))
		return nil
	})
}

func modulesBesides(r store.Reader, name string) []*leatv1.Module {
	return slices.DeleteFunc(Modules(r), func(m *leatv1.Module) bool { return m.GetName() == name })
}
