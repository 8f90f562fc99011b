package avro

import (
	"strconv"
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

// splitName returns the namespace and the last part of a full name.
func splitName(full string) (namespace, short string) {
	dot := strings.LastIndexByte(full, '.')
	return full[:max(dot, 0)], full[dot+1:]
}

// qualify returns the full name that name stands for within a namespace.
func qualify(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

// checkName refuses what is not an identifier.
func checkName(what, name string) *fault {
	if len(name) > maxNameSize {
		return faultf("the %s %.64q… is over the limit of %d bytes", what, name, maxNameSize)
	}
	valid := name != ""
	for i, c := range []byte(name) {
		valid = valid && (c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' || i > 0 && '0' <= c && c <= '9')
	}
	if !valid {
		return faultf("the %s %.64q must be made of A-Z, a-z, 0-9 and _, and not start with a digit", what, name)
	}
	return nil
}

// fullName reads the name of a record, an enum or a fixed that is defined within a namespace.
func fullName(source *jsontree.Node, namespace string) (string, *fault) {
	name, f := attribute(source, "name", jsontree.String)
	if f != nil {
		return "", f
	}
	if own := source.Get("namespace"); own.Kind() == jsontree.String {
		namespace = own.Text()
	} else if own.Kind() > jsontree.Null {
		return "", faultf(`"namespace" must be a string, not %s`, own.Kind())
	}
	full := qualify(name.Text(), namespace)
	if len(full) > maxNameSize {
		return "", checkName("name", full)
	}
	for part := range strings.SplitSeq(full, ".") {
		if f := checkName("name", part); f != nil {
			return "", f
		}
	}
	return full, nil
}

// attribute returns a member that a definition must have.
func attribute(source *jsontree.Node, key string, want jsontree.Kind) (*jsontree.Node, *fault) {
	value := source.Get(key)
	if value == nil {
		return nil, faultf("%q is missing", key)
	}
	if value.Kind() != want {
		return nil, faultf("%q must be %s, not %s", key, want, value.Kind())
	}
	return value, nil
}

// texts returns a member that must be an array of strings.
func texts(source *jsontree.Node, key string) ([]string, *fault) {
	list, f := attribute(source, key, jsontree.Array)
	out := make([]string, list.Len())
	for i, member := range list.Members() {
		if member.Value.Kind() != jsontree.String {
			return nil, faultf("%q must hold strings, not %s", key, member.Value.Kind())
		}
		out[i] = member.Value.Text()
	}
	return out, f
}

// aliasesOf returns the former names of a type or a field, which need not be valid ones:
// each once, and without the namespace that it has now.
func aliasesOf(source *jsontree.Node, namespace string) (aliases []string, f *fault) {
	if source.Get("aliases").Kind() <= jsontree.Null {
		return nil, nil
	}
	given, f := texts(source, "aliases")
	seen := map[string]bool{}
	for _, alias := range given {
		if len(alias) > maxNameSize {
			return nil, checkName("alias", alias)
		}
		if own, short := splitName(alias); own == namespace || own == "" {
			alias = short
		}
		if !seen[alias] {
			seen[alias], aliases = true, append(aliases, alias)
		}
	}
	return aliases, f
}

// count reads a size or a number of digits, which some writers put in quotes.
func count(value *jsontree.Node) (int, bool) {
	n, err := strconv.ParseUint(value.Text(), 10, 31)
	if err != nil {
		return 0, false
	}
	return int(n), true
}
