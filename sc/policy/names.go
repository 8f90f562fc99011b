package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize/english"

	"github.com/leatstream/leat/internal/wire"
)

// MaxNameLength bounds the name of a topic, a consumer or a module.
const MaxNameLength = 249

var (
	topicPattern  = regexp.MustCompile(`^[\w.-]+$`)
	modulePattern = regexp.MustCompile(`^(\w[\w.-]*/)?\w[\w.-]*(@\w[\w.+-]*)?$`)
	// taskConsumerPattern matches a wire.TaskName or a wire.TaskConsumer.
	taskConsumerPattern = regexp.MustCompile(`^[a-z][a-z-]{0,31}:[\w.-]{1,249}(:[0-9a-f]{16})?$`)
)

// CheckTopicName refuses a name that no topic may have.
func CheckTopicName(name string) error { return checkName("topic", name) }

func checkName(noun, name string) error {
	switch {
	case len(name) > MaxNameLength || !topicPattern.MatchString(name):
		return wire.Invalid.Errorf("%s %s is not a valid name: use up to %d of A-Z a-z 0-9 . _ -", noun, quote(name), MaxNameLength)
	case name == "." || name == "..":
		return wire.Invalid.Errorf(`%s %q is not a valid name: "." and ".." are reserved`, noun, name)
	}
	return nil
}

// checkConsumerName also takes the names of tasks' consumers.
func checkConsumerName(name string) error {
	if taskConsumerPattern.MatchString(name) {
		return nil
	}
	return checkName("consumer", name)
}

// CheckModuleName refuses a name that no module may have.
func CheckModuleName(name string) error {
	if len(name) > MaxNameLength || !modulePattern.MatchString(name) {
		return wire.Invalid.Errorf("smartmodule %s is not a valid name: use NAME or GROUP/NAME@VERSION, "+
			"up to %d of A-Z a-z 0-9 . _ - with no part starting with . or -", quote(name), MaxNameLength)
	}
	return nil
}

// quote returns a caller's text for a message, cut short if no name is that long.
func quote(text string) string {
	if len(text) > MaxNameLength {
		return fmt.Sprintf("%.32q... (%d bytes)", text, len(text))
	}
	return strconv.Quote(text)
}

// label is how people name a partition.
func label(topic string, index int32) string { return fmt.Sprintf("%s/%d", topic, index) }

// nodeList returns such words as "node 1" or "nodes 1, 2 and 3".
func nodeList(ids []int32, conjunction string) string {
	var words []string
	for _, id := range slices.Sorted(slices.Values(ids)) {
		words = append(words, fmt.Sprint(id))
	}
	if len(ids) > 1 && conjunction == "and" {
		return "nodes " + english.WordSeries(words, conjunction)
	}
	return "node " + english.WordSeries(words, conjunction)
}
