//go:build !cgo

package wasm_test

import (
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/transform/wasm"
)

func TestCompileRefusesWithoutCgo(t *testing.T) {
	_, err := wasm.New(wasm.Limits{}).Compile(t.Context(), []byte("\x00asm\x01\x00\x00\x00"))
	if err == nil || !strings.Contains(err.Error(), "CGO_ENABLED=1") {
		t.Errorf("got error %v", err)
	}
}
