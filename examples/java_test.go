//go:build interop

package examples_test

import (
	"os"
	"strings"
	"testing"

	"github.com/leatstream/leat/leattest"
	"github.com/leatstream/leat/leattest/services"
)

func TestInteropJavaCompilesEveryProtoAndMakesARoundTrip(t *testing.T) {
	t.Parallel()
	java := newWorkspace(t, "java", "pom.xml", "src/main/java/com/example/*.java")
	java = java.with(t, "MAVEN_OPTS=-XX:TieredStopAtLevel=1 "+os.Getenv("MAVEN_OPTS")) // short runs gain nothing from optimizing
	java.run("", "mvn", "-B", "-q", "compile")

	for _, options := range [][]leattest.Option{nil, {leattest.Secure()}} {
		cluster := leattest.Start(t, append(options, services.All())...)
		check(t, cluster.Client().Admin().CreateTopic(t.Context(), "orders-1"))
		got := java.with(t, asApplication(t, cluster)...).run("", "mvn", "-B", "-q", "exec:java", "-Dexec.args=orders-1 tea milk")
		if !strings.Contains(got, "tea\nmilk\n") { // Maven adds escape codes
			t.Errorf("it printed %q", got)
		}
		positions, err := cluster.Client().Admin().Consumers(t.Context())
		if err != nil || len(positions) != 1 || positions[0].Offset != 2 {
			t.Errorf("the stored positions are %+v, %v", positions, err)
		}
	}
}
