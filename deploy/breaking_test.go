//go:build interop

package deploy

import "testing"

func TestInteropLintCatchesABreakOfTheProtos(t *testing.T) {
	t.Parallel()
	const lint = ` && { make -s -f "$CHECKOUT/Makefile" proto-breaking 2>&1 && echo passes || echo fails; }`
	for edit, verdict := range map[string][]string{
		`'s/bool draining = 9;/& bool added = 99;/' proto/leat/v1/resources.proto`: {"passes"},
		`'/bool draining = 9;/d' proto/leat/v1/resources.proto`:                    {"fails", `"draining" on message "Node" was deleted`},
		`'s/bytes snapshot/int64 snapshot/' sc/proto/leat/sc/v1/raft.proto`:        {"fails", `"snapshot" on message "CallRequest" changed type`},
	} {
		s := newShell(t)
		s.run(`mkdir sc && cp -r "$CHECKOUT/proto" . && cp -r "$CHECKOUT/sc/proto" sc`)
		s.want("sed -i "+edit+lint, verdict...)
	}
}
