package sc_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// newWasm returns bytes that do not compress, and take four pieces.
func newWasm() []byte {
	wasm := make([]byte, 800<<10)
	rand.Read(wasm)
	copy(wasm, wasmMagic)
	return wasm
}

func (c *cluster) wantWasm(name string, want []byte) {
	c.t.Helper()
	resp, err := c.Peer().GetModule(c.ctx, &leatv1.GetModuleRequest{Name: name, WithWasm: true})
	must(c.t, err)
	if !bytes.Equal(resp.GetWasm(), want) {
		c.t.Fatalf("module %s has other bytes", name)
	}
}

func (c *cluster) modules() []*leatv1.Module {
	c.t.Helper()
	resp, err := c.Admin().ListModules(c.ctx, &leatv1.ListModulesRequest{})
	must(c.t, err)
	return resp.GetModules()
}

func TestModuleFromCreationToDeletion(t *testing.T) {
	const name = "group/name@1.2.3"
	c := start(t, config(t), 0)
	wasm, newer := newWasm(), newWasm()
	module := &leatv1.Module{Name: name, Hash: fmt.Sprintf("%x", sha256.Sum256(wasm)), SizeBytes: 800 << 10, Kind: "filter", Stateless: true}
	for range 2 { // C2
		resp, err := c.Admin().CreateModule(c.ctx, &leatv1.CreateModuleRequest{RequestId: "r1", Name: name, Wasm: wasm, Stateless: true})
		must(t, err)
		equal(t, resp.GetModule(), module)
	}
	c.restart()
	equal(t, c.modules(), []*leatv1.Module{module})
	c.wantWasm(name, wasm)
	described, err := c.Peer().GetModule(c.ctx, &leatv1.GetModuleRequest{Name: name})
	must(t, err)
	equal(t, described, &leatv1.GetModuleResponse{Module: module})

	_, err = c.Admin().CreateModule(c.ctx, &leatv1.CreateModuleRequest{Name: name, Wasm: newer})
	wantReason(t, err, wire.ModuleExists)
	equal(t, err.Error(), `smartmodule "group/name@1.2.3" already exists`)
	_, err = c.Admin().CreateModule(c.ctx, &leatv1.CreateModuleRequest{Name: name, Wasm: newer, Replace: true})
	must(t, err)
	c.wantWasm(name, newer)

	for range 2 { // C2
		_, err = c.Admin().DeleteModule(c.ctx, &leatv1.DeleteModuleRequest{RequestId: "r2", Name: name})
		must(t, err)
	}
	_, err = c.Peer().GetModule(c.ctx, &leatv1.GetModuleRequest{Name: name})
	wantReason(t, err, wire.ModuleNotFound)
	equal(t, err.Error(), `smartmodule "group/name@1.2.3" does not exist`)
}

// A hookedLog asks a hook before it stores entries.
type hookedLog struct {
	*raft.InmemStore
	beforeWrite atomic.Pointer[func() error]
}

func (l *hookedLog) StoreLogs(entries []*raft.Log) error {
	if hook := l.beforeWrite.Load(); hook != nil {
		if err := (*hook)(); err != nil {
			return err
		}
	}
	return l.InmemStore.StoreLogs(entries)
}

// atWrite calls fault at the nth write from now.
func (l *hookedLog) atWrite(n int, fault func() error) {
	l.beforeWrite.Store(new(func() error {
		if n--; n == 0 {
			return fault()
		}
		return nil
	}))
}

func startHooked(t *testing.T) (*cluster, *hookedLog) {
	log, cfg := &hookedLog{InmemStore: raft.NewInmemStore()}, config(t)
	cfg.Stores = &store.Stores{Log: log, Stable: log, Snapshots: raft.NewInmemSnapshotStore()}
	return start(t, cfg, 0), log
}

// closeAndCountPieces looks under the controller, where nothing sweeps.
func (c *cluster) closeAndCountPieces() int {
	must(c.t, c.Close())
	s, err := store.Open(c.ctx, store.Config{NodeID: 1, ClusterID: "c", FolderID: "folder1", Address: "node1", Stores: c.cfg.Stores})
	must(c.t, err)
	must(c.t, s.Close())
	return len(store.Kind[*wrapperspb.BytesValue]("piece").Stats(s.View()))
}

func TestWhatIsNotAModuleIsNotStored(t *testing.T) {
	c, _ := startHooked(t)
	_, err := c.Admin().CreateModule(c.ctx, &leatv1.CreateModuleRequest{Name: "m", Wasm: []byte("text")})
	wantReason(t, err, wire.InvalidModule)
	equal(t, c.closeAndCountPieces(), 0)
}

func TestCrashBetweenPiecesKeepsTheOldModule(t *testing.T) {
	for piece := 1; piece <= 4; piece++ {
		c, log := startHooked(t)
		old := []byte(wasmMagic)
		_, err := c.Admin().CreateModule(c.ctx, &leatv1.CreateModuleRequest{Name: "m", Wasm: old})
		must(t, err)

		crash := errors.New("power cut")
		log.atWrite(piece, func() error { return crash })
		_, err = c.Admin().CreateModule(c.ctx, &leatv1.CreateModuleRequest{Name: "m", Wasm: newWasm(), Replace: true})
		wantReason(t, err, wire.OutcomeUnknown)
		<-c.Done()
		equal(t, errors.Is(c.Err(), crash), true)

		c.restart()
		c.wantWasm("m", old)
		equal(t, c.closeAndCountPieces(), 1)
	}
}

func TestAbandonedUploadLeavesNoPieces(t *testing.T) {
	c, log := startHooked(t)
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	log.atWrite(2, func() error {
		cancel()
		return nil
	})
	_, err := c.Admin().CreateModule(ctx, &leatv1.CreateModuleRequest{Name: "m", Wasm: newWasm()})
	equal(t, wire.Passing(err), true)
	equal(t, len(c.modules()), 0)
	equal(t, c.closeAndCountPieces(), 0)
}
