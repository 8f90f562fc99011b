package backup

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/leatstream/leat/client"
)

// countMissed compares the logs with the topics as they were when the backup began.
func (m *Manifest) countMissed(before []client.TopicState) {
	partitions := map[string][]client.Partition{}
	for _, state := range before {
		partitions[state.Topic.Name] = state.Partitions
	}
	for i := range m.Logs {
		l := &m.Logs[i]
		if all := partitions[l.Topic]; int(l.Partition) < len(all) {
			p := all[l.Partition]
			l.Missed = max(min(l.Start, p.EndOffset)-p.StartOffset, 0)
		}
	}
}

// Warning names the records that were removed while the backup was taken, or is empty.
func (m *Manifest) Warning() string {
	var missed []string
	for _, l := range m.Logs {
		if l.Missed > 0 {
			missed = append(missed, fmt.Sprintf("%s of %s", english.Plural(int(l.Missed), "offset", ""), l.label()))
		}
	}
	if len(missed) == 0 {
		return ""
	}
	return "the backup lacks the oldest records that retention or a truncation removed while it was taken: " + list(missed)
}
