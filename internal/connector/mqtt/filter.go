package mqtt

import (
	"fmt"
	"math"
	"strings"
)

// A filter picks topics, with + for one level and # for all that follow.
type filter struct {
	text string
	// levels is nil if only the broker can tell what matches.
	levels []string
}

func parseFilter(text string) (filter, error) {
	if text == "" || len(text) > math.MaxUint16 || strings.ContainsRune(text, 0) {
		return filter{}, fmt.Errorf("%.80q is not a topic filter, such as sensors/+/level or 'sensors/#'", text)
	}
	levels := strings.Split(text, "/")
	for i, level := range levels {
		if strings.ContainsAny(level, "+#") && level != "+" && (level != "#" || i < len(levels)-1) {
			return filter{}, fmt.Errorf("%q is not a topic filter: + and # each stand for a whole level, and # only for the last", text)
		}
	}
	switch {
	case levels[0] == "$share" && len(levels) > 2:
		levels = levels[2:]
	case levels[0] != "$SYS" && strings.HasPrefix(text, "$"):
		levels = nil // brokers have prefixes of their own, such as $queue
	}
	return filter{text, levels}, nil
}

func (f filter) matches(topic string) bool {
	more := true
	for _, want := range f.levels {
		if want == "#" {
			return true
		} else if !more {
			return false
		}
		var level string
		if level, topic, more = strings.Cut(topic, "/"); want != "+" && want != level {
			return false
		}
	}
	return !more || f.levels == nil
}
