package policy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/mod/semver"

	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// maxChoices is how many modules an error names.
const maxChoices = 8

// A reference is [GROUP/]NAME[@VERSION], in its parts.
type reference struct{ text, group, name, version string }

func parseReference(text string) reference {
	r := reference{text: text}
	r.name, r.version, _ = strings.Cut(text, "@")
	if group, name, grouped := strings.Cut(r.name, "/"); grouped {
		r.group, r.name = group, name
	}
	return r
}

// covers reports whether a stored name has every part that r gives.
func (r reference) covers(stored reference) bool {
	return r.name == stored.name && cmp.Or(r.group, stored.group) == stored.group && cmp.Or(r.version, stored.version) == stored.version
}

// newestFirst puts last what is not a semantic version.
func newestFirst(a, b reference) int {
	semantic := func(r reference) string { return "v" + strings.TrimPrefix(r.version, "v") }
	return cmp.Or(semver.Compare(semantic(b), semantic(a)), cmp.Compare(b.version, a.version), cmp.Compare(a.group, b.group))
}

// covered returns the stored names that a reference covers, the highest version first.
func covered(r store.Reader, wanted reference) (found []reference) {
	for _, name := range modules.Names(r, "", -1) {
		if stored := parseReference(name); wanted.covers(stored) {
			found = append(found, stored)
		}
	}
	slices.SortFunc(found, newestFirst)
	return found
}

// moduleByReference prefers an exact name, and then the highest version.
func moduleByReference(r store.Reader, text string) (*leatv1.Module, error) {
	if module, ok := modules.Get(r, text); ok {
		return module, nil
	}
	found := covered(r, parseReference(text))
	if len(found) == 0 || CheckModuleName(text) != nil {
		return nil, noSuchModule(r, text)
	}
	if rivals := firstOfEachGroup(found); len(rivals) > 1 {
		return nil, wire.Invalid.Errorf("smartmodule %q could be %s: give its full name", text, choices(rivals))
	}
	module, _ := modules.Get(r, found[0].text)
	return module, nil
}

func firstOfEachGroup(all []reference) (firsts []reference) {
	seen := map[string]bool{}
	for _, r := range all {
		if !seen[r.group] {
			seen[r.group], firsts = true, append(firsts, r)
		}
	}
	return firsts
}

// noSuchModule suggests the modules of the nearest name, whatever their group and version.
func noSuchModule(r store.Reader, text string) error {
	if len(text) <= MaxNameLength {
		var names []string
		for _, name := range modules.Names(r, "", -1) {
			names = append(names, parseReference(name).name)
		}
		if meant, ok := config.Closest(parseReference(text).name, names); ok {
			return wire.ModuleNotFound.Errorf("smartmodule %q does not exist; did you mean %s?", text, choices(covered(r, reference{name: meant})))
		}
	}
	return wire.ModuleNotFound.Errorf("smartmodule %s does not exist", quote(text))
}

func choices(all []reference) string {
	var words []string
	for _, r := range all[:min(len(all), maxChoices)] {
		words = append(words, strconv.Quote(r.text))
	}
	if len(all) > maxChoices {
		words = append(words, english.Plural(len(all)-maxChoices, "other", ""))
	}
	return english.WordSeries(words, "or")
}
