package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// pieceBytes is how much of a module each piece holds, before compression.
// Modules with the same bytes share their pieces, so it is part of the format.
const pieceBytes = 256 << 10

func hashOf(wasm []byte) string {
	sum := sha256.Sum256(wasm)
	return hex.EncodeToString(sum[:])
}

func split(wasm []byte) (compressed [][]byte, err error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(pieceBytes))
	if err != nil {
		return nil, err
	}
	for piece := range slices.Chunk(wasm, pieceBytes) {
		compressed = append(compressed, encoder.EncodeAll(piece, nil))
	}
	return compressed, nil
}

// wasmOf returns the bytes of a module that was read from the same view.
func wasmOf(view store.Reader, module *leatv1.Module) ([]byte, error) {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(MaxModuleBytes))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	wasm := make([]byte, 0, module.GetSizeBytes())
	for _, piece := range pieces.List(view, module.GetHash()) {
		if wasm, err = decoder.DecodeAll(piece.GetValue(), wasm); err != nil {
			break
		}
	}
	if err != nil || hashOf(wasm) != module.GetHash() {
		return nil, wire.Corrupt.Errorf("smartmodule %q does not match its hash: delete it and create it again", module.GetName())
	}
	return wasm, nil
}

// SweepPieces deletes the pieces of uploads that never finished.
func SweepPieces(txn *store.Txn) {
	_, unused := sortPieces(txn, currentAndFormerModules(txn))
	deletePieces(txn, unused)
}

// sortPieces tells the stored pieces that some modules use from the rest.
func sortPieces(r store.Reader, users []*leatv1.Module) (used, unused []store.Stat) {
	hashes := hashesOf(users)
	for _, piece := range pieces.Stats(r) {
		if hashes[ownerOf(piece.Name)] {
			used = append(used, piece)
		} else {
			unused = append(unused, piece)
		}
	}
	return used, unused
}

func hashesOf(all []*leatv1.Module) map[string]bool {
	hashes := map[string]bool{}
	for _, module := range all {
		hashes[module.GetHash()] = true
	}
	return hashes
}

// ownerOf returns the hash of the module that a piece's name says it is part of.
func ownerOf(name string) string {
	hash, _, _ := strings.Cut(name, "/")
	return hash
}

func deletePieces(txn *store.Txn, unused []store.Stat) {
	for _, piece := range unused {
		pieces.Delete(txn, piece.Name)
	}
}
