package kinds_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/connector/kinds"
)

func TestTheExamplesAndTheManualsConfigsParse(t *testing.T) {
	paths, _ := filepath.Glob("../../../examples/connectors/*.y*ml")
	if len(paths) == 0 {
		t.Fatal("there are no examples")
	}
	configs := map[string][]byte{}
	for _, path := range paths {
		configs[path] = read(t, path)
	}
	whole := regexp.MustCompile("(?s)(?:```yaml|<<'EOF')\n((?:name|meta|apiVersion):.*?)(?:```|EOF)")
	for _, match := range whole.FindAllSubmatch(read(t, "../../../docs/connectors.md"), -1) {
		configs[string(match[1])] = match[1]
	}
	for name, text := range configs {
		if _, err := connector.Parse(text, kinds.All(), nil); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return text
}
