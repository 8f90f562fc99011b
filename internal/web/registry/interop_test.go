//go:build interop

package registry_test

import (
	"os/exec"
	"testing"
)

func TestInteropConfluentKafkaUsesTheRegistry(t *testing.T) {
	t.Parallel()
	s := start(t)
	if output, err := exec.CommandContext(s.Ctx, "python3", "testdata/confluent.py", s.url).CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	s.want("GET /subjects", `["users-value"]`)
}
