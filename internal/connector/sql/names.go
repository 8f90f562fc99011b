package sql

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxNameBytes is the longest name that PostgreSQL keeps whole.
const maxNameBytes = 63

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// unquote takes off what SQL would: spaces around a name, and double quotes.
func unquote(name string) string {
	name = strings.Trim(name, " ")
	if len(name) > 2 && name[0] == '"' && name[len(name)-1] == '"' {
		return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	}
	return name
}

// fold lowers only ASCII, as both databases do.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf {
			return unicode.ToLower(r)
		}
		return r
	}, name)
}

// spellings are what a name may stand for: first itself, then what it would mean in SQL.
func spellings(name string) []string {
	if !utf8.ValidString(name) || strings.Contains(name, "\x00") {
		return nil
	}
	return slices.Compact([]string{name, unquote(name), fold(unquote(name))})
}

// tableSpellings are pairs of a schema, which may be empty, and a table.
func tableSpellings(name string) iter.Seq2[string, string] {
	return func(yield func(schema, table string) bool) {
		first, rest := cutSchema(name)
		for _, pair := range slices.Compact([][2]string{{first, rest}, {"", name}}) {
			for _, schema := range spellings(pair[0]) {
				for _, table := range spellings(pair[1]) {
					if !yield(schema, table) {
						return
					}
				}
			}
		}
	}
}

// cutSchema splits a name at its first dot outside quotes.
func cutSchema(name string) (schema, table string) {
	quoted := false
	for i, r := range name {
		if r == '.' && !quoted && i > 0 {
			return name[:i], name[i+1:]
		}
		quoted = quoted != (r == '"')
	}
	return "", name
}

// notFound says whether to wait for a name. Nobody is about to create one that reads like an
// attack, so such a record must not hold up those after it.
func notFound(err error, parts ...string) error {
	for _, part := range parts {
		part = unquote(part)
		if len(part) > maxNameBytes || !utf8.ValidString(part) ||
			strings.ContainsAny(part, "\"'`;\\$?") || strings.ContainsFunc(part, unicode.IsControl) {
			return badRecord{err}
		}
	}
	return missing{err}
}
