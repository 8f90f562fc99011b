package policy_test

import (
	"bytes"
	"crypto/sha256"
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
		everStored := map[string]int64{} // sizes, by hash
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
				everStored[module.GetHash()] = module.GetSizeBytes()
			}
			for hash := range everStored {
				_, err := policy.GetModule(w.View(), &leatv1.GetModuleRequest{Hash: hash, WithWasm: true})
				must(t, err)
			}
		}
		w.sweep()
		pieces := 0
		for _, size := range everStored {
			pieces += int(size/pieceBytes) + 1
		}
		equal(t, w.count("piece"), pieces)
	})
}

func (w *world) byHash(wasm []byte) ([]byte, error) {
	resp, err := policy.GetModule(w.View(), &leatv1.GetModuleRequest{Name: "m", Hash: fmt.Sprintf("%x", sha256.Sum256(wasm)), WithWasm: true})
	return resp.GetWasm(), err
}

func TestModulesShareTheirPiecesAndOutliveTheirNames(t *testing.T) {
	w := newWorld(t, 0)
	large := bytes.Repeat([]byte("wasm"), 150<<10)
	must(t, w.upload(newUpload(t, "a", large)))
	must(t, w.upload(newUpload(t, "b", large)))
	must(t, w.upload(newUpload(t, "b", large)))
	must(t, w.deleteModule("a"))
	equal(t, w.count("piece"), 3)
	equal(t, w.count("former-module"), 0)

	must(t, w.upload(newUpload(t, "b", []byte("small"))))
	must(t, w.deleteModule("b"))
	equal(t, len(policy.Modules(w.View())), 0)
	equal(t, w.count("former-module"), 2)
	for _, wasm := range [][]byte{large, []byte("small")} {
		kept, err := w.byHash(wasm)
		must(t, err)
		equal(t, bytes.Equal(kept, wasm), true)
	}

	must(t, w.upload(newUpload(t, "c", large)))
	equal(t, w.count("piece"), 4)
	equal(t, w.count("former-module"), 1)
}

func TestManifestBounds(t *testing.T) {
	_, err := policy.NewUpload(&leatv1.CreateModuleRequest{Name: "m", Description: strings.Repeat("x", policy.MaxManifestBytes)}, filter)
	wantRefusal(t, err, wire.TooLarge, "may take 8.0 KiB")
	_, err = policy.NewUpload(&leatv1.CreateModuleRequest{Name: "m", Params: []*leatv1.Parameter{{}}}, filter)
	wantRefusal(t, err, wire.Invalid, "has no name")
}

func TestModuleReferences(t *testing.T) {
	w := newWorld(t, 0)
	for _, name := range []string{
		"acme/clean@1.9.0", "acme/clean@1.10.0", "acme/clean@1.10.0-rc.1", "acme/clean@nightly", "acme/clean-up@3.0.0",
		"acme/split@1.0.0", "other/split@2.0.0", "exact", "acme/exact@9.0.0",
	} {
		must(t, w.upload(newUpload(t, name, []byte("wasm"))))
	}
	find := func(reference string) (string, error) {
		resp, err := policy.GetModule(w.View(), &leatv1.GetModuleRequest{Name: reference})
		return resp.GetModule().GetName(), err
	}
	for reference, want := range map[string]string{
		"clean": "acme/clean@1.10.0", "acme/clean": "acme/clean@1.10.0", "clean@1.9.0": "acme/clean@1.9.0", "clean@nightly": "acme/clean@nightly",
		"acme/split": "acme/split@1.0.0", "split@2.0.0": "other/split@2.0.0", "exact": "exact", "acme/exact": "acme/exact@9.0.0",
	} {
		got, err := find(reference)
		must(t, err)
		equal(t, got, want)
	}

	_, err := find("split")
	wantRefusal(t, err, wire.Invalid, `could be "other/split@2.0.0" or "acme/split@1.0.0"`)
	for reference, want := range map[string]string{
		"splat":            `did you mean "other/split@2.0.0" or "acme/split@1.0.0"?`,
		"other/clean-up":   `did you mean "acme/clean-up@3.0.0"?`,
		"clean-up@3.0.1":   `did you mean "acme/clean-up@3.0.0"?`,
		"/clean-up@":       `did you mean "acme/clean-up@3.0.0"?`,
		"nothing-like-any": `"nothing-like-any" does not exist`,
		"":                 `"" does not exist`,
	} {
		_, err := find(reference)
		wantRefusal(t, err, wire.ModuleNotFound, want)
	}
	wantRefusal(t, w.deleteModule("clean-up"), wire.ModuleNotFound, `did you mean "acme/clean-up@3.0.0"?`)
}

func TestModuleSizeBounds(t *testing.T) {
	_, err := policy.NewUpload(&leatv1.CreateModuleRequest{Name: "m", Wasm: make([]byte, policy.MaxModuleBytes+1)}, filter)
	wantRefusal(t, err, wire.TooLarge, "a module may be 16 MiB")

	w := newWorld(t, 0)
	wasm := make([]byte, policy.MaxModuleBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(wasm)
	first := wasm[0]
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
	equal(t, w.count("piece"), stored)

	// Former modules give up their room as it is needed, the oldest first.
	version := func(n byte) []byte { return append([]byte{first + n}, wasm[1:]...) }
	must(t, w.deleteModule("m2"))
	must(t, w.deleteModule("m1"))
	must(t, another("extra"))
	equal(t, w.count("piece"), stored)
	_, err = w.byHash(version(3))
	wantRefusal(t, err, wire.ModuleNotFound, "start the consumer again")
	_, err = w.byHash(version(2))
	must(t, err)
}
