package history_test

import (
	"testing"

	"github.com/leatstream/leat/internal/history"
)

func TestARestoredLogIsAPrefixWithAllThatWasAcknowledgedBefore(t *testing.T) {
	p := history.New().Partition("t/0")
	producer := p.Producer()
	write := func(offset int64) []byte {
		record := producer.Next(0)
		record.Acknowledged(offset)
		return record.Value()
	}
	a, b := write(0), write(1)
	check := p.BeginBackup()
	c, d := write(2), write(3)

	for name, log := range map[string][][]byte{"as it began": {a, b}, "with more": {a, b, c}} {
		if err := check(log); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for name, log := range map[string][][]byte{"short": {a}, "with a hole": {a, b, d}, "out of order": {b, a}, "repeated": {a, b, c, d, d}} {
		if check(log) == nil {
			t.Errorf("a log that is %s passes", name)
		}
	}
}
