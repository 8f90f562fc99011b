package catalog

import (
	"path"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/transform/builtin"
	"github.com/leatstream/leat/internal/wire"
)

// maxSuggestBytes spares the search for what a long name may have meant.
const maxSuggestBytes = 256

// Builtin returns the built-in for a reference that no stored module answers to. If
// there is none, it adds what may have been meant to the error that said so.
func Builtin(reference string, notStored error) (builtin.Builtin, error) {
	if b, ok := builtin.Find(reference); ok {
		return b, nil
	}
	if strings.HasSuffix(notStored.Error(), "?") || len(reference) > maxSuggestBytes {
		return builtin.Builtin{}, notStored // the cluster has made a suggestion of its own
	}
	name, _, _ := strings.Cut(path.Base(reference), "@")
	if meant, ok := config.Closest(name, BuiltinNames()); ok {
		return builtin.Builtin{}, wire.ModuleNotFound.Errorf("%v; did you mean the built-in %q?", notStored, meant)
	}
	return builtin.Builtin{}, wire.ModuleNotFound.Errorf("%v; the built-ins are %s", notStored, english.WordSeries(BuiltinNames(), "and"))
}

// BuiltinNames returns the name of every built-in.
func BuiltinNames() (names []string) {
	for _, b := range builtin.All() {
		names = append(names, b.Name)
	}
	return names
}
