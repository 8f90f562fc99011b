package wire

import "strings"

// Owned refuses an action on a topic or task that belongs to a definition, named as by TaskName.
func Owned(noun, name, owner, action string) error {
	kind, definition, _ := strings.Cut(owner, TaskSeparator)
	return Invalid.Errorf("%s %q belongs to %s %q and cannot %s: it goes with `leat %[3]s delete %[4]s`", noun, name, kind, definition, action)
}
