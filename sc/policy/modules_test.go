package policy_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/policy"
	"github.com/leatstream/leat/sc/store"
)

func filter([]byte) (string, error) { return "filter", nil }

func newUpload(t tester, name string, wasm []byte) *policy.Upload {
	t.Helper()
	upload, err := policy.NewUpload(&leatv1.CreateModuleRequest{Name: name, Wasm: wasm, Replace: true}, filter)
	must(t, err)
	return upload
}

func (w *world) uploadStep(upload *policy.Upload) (module *leatv1.Module, err error) {
	err = w.do(func(txn *store.Txn) (err error) {
		module, err = policy.CreateModule(txn, upload)
		return err
	})
	return module, err
}

func (w *world) upload(upload *policy.Upload) error {
	for {
		if module, err := w.uploadStep(upload); module != nil || err != nil {
			return err
		}
	}
}

func (w *world) deleteModule(name string) error {
	return w.do(func(txn *store.Txn) error { return policy.DeleteModule(txn, &leatv1.DeleteModuleRequest{Name: name}) })
}

func (w *world) sweep() {
	must(w.t, w.do(func(txn *store.Txn) error {
		policy.SweepPieces(txn)
		return nil
	}))
}

func TestModuleNames(t *testing.T) {
	check := func(name string) error {
		_, err := policy.NewUpload(&leatv1.CreateModuleRequest{Name: name}, filter)
		return err
	}
	for _, name := range []string{"my-filter", "group/name@1.2.3", "a/b", "a@1.0.0-rc.1+x"} {
		must(t, check(name))
	}
	for _, name := range []string{"", "a b", "..", "../a", "a/b/c", "/a", "a@", "-a", strings.Repeat("x", 250)} {
		wantRefusal(t, check(name), wire.Invalid, "is not a valid name: use NAME or GROUP/NAME@VERSION")
	}
}

// Uploads that share names and bytes take turns with deletions and sweeps.
func TestNoModuleEverLacksAPiece(t *testing.T) {
	const pieceBytes = 256 << 10
	names := []string{"a", "b"}
	var uploads []*policy.Upload
	for _, name := range names {
		for _, size := range []int{1, pieceBytes + 1, 2*pieceBytes + 1} {
			uploads = append(uploads, newUpload(t, name, make([]byte, size)))
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, 0)
		for range 12 {
			switch action := rapid.IntRange(0, len(uploads)+len(names)).Draw(t, "action"); {
			case action < len(uploads):
				_, err := w.uploadStep(uploads[action])
				must(t, err)
			case action == len(uploads):
				w.sweep()
			default:
				_ = w.deleteModule(names[action-len(uploads)-1]) // it may not exist
			}
			for _, module := range policy.Modules(w.View()) {
				_, err := policy.Wasm(w.View(), module)
				must(t, err)
			}
		}
		for _, module := range policy.Modules(w.View()) {
			must(t, w.deleteModule(module.GetName()))
		}
		w.sweep()
		equal(t, w.count("piece"), 0)
	})
}

func TestModulesShareAndFreeTheirPieces(t *testing.T) {
	w := newWorld(t, 0)
	large := bytes.Repeat([]byte("wasm"), 150<<10)
	must(t, w.upload(newUpload(t, "a", large)))
	must(t, w.upload(newUpload(t, "b", large)))
	equal(t, w.count("piece"), 3)
	must(t, w.deleteModule("a"))
	equal(t, w.count("piece"), 3)
	must(t, w.upload(newUpload(t, "b", []byte("small"))))
	equal(t, w.count("piece"), 1)
	must(t, w.deleteModule("b"))
	equal(t, w.count("piece"), 0)
}

func TestModuleSizeBounds(t *testing.T) {
	_, err := policy.NewUpload(&leatv1.CreateModuleRequest{Name: "m", Wasm: make([]byte, policy.MaxModuleBytes+1)}, filter)
	wantRefusal(t, err, wire.TooLarge, "a module may be 16 MiB")

	w := newWorld(t, 0)
	wasm := make([]byte, policy.MaxModuleBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(wasm)
	another := func(name string) error {
		wasm[0]++
		return w.upload(newUpload(t, name, wasm))
	}
	for i := range policy.MaxStoredBytes/policy.MaxModuleBytes - 1 {
		must(t, another(fmt.Sprint("m", i)))
	}
	stored := w.count("piece")
	wantRefusal(t, another("extra"), wire.TooLarge, "128 MiB of them, compressed: delete one first")
	equal(t, w.count("piece"), stored)
	must(t, another("m0"))
}
