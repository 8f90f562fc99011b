package chains

import (
	"fmt"
	"strings"

	"github.com/leatstream/leat/client"
)

// OnError is what becomes of a record that a module refuses. The zero value fails.
type OnError struct {
	Skip bool
	// DeadLetter, if set, is the topic that the record is written to before it is skipped.
	DeadLetter string
}

// ParseOnError reads fail, skip or dead-letter:TOPIC.
func ParseOnError(text string) (OnError, error) {
	switch topic, isDeadLetter := strings.CutPrefix(text, "dead-letter:"); {
	case text == "fail":
		return OnError{}, nil
	case text == "skip":
		return OnError{Skip: true}, nil
	case isDeadLetter && topic != "":
		return OnError{DeadLetter: topic}, nil
	}
	return OnError{}, fmt.Errorf("%q is not fail, skip or dead-letter:TOPIC", text)
}

func (o OnError) fails() bool { return o == OnError{} }

// ConsumerOptions has a consumer follow the policy, and tell skipped, unless that is
// nil, of each record that it goes past.
func (o OnError) ConsumerOptions(skipped func(*client.RecordError)) (options []client.ConsumerOption) {
	if !o.fails() {
		options = append(options, client.SkipErrors(skipped))
	}
	if o.DeadLetter != "" {
		options = append(options, client.DeadLetter(o.DeadLetter))
	}
	return options
}
