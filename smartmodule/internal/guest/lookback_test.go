package guest_test

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/leatstream/leat/smartmodule"
	"github.com/leatstream/leat/smartmodule/abi"
	"github.com/leatstream/leat/smartmodule/internal/guest"
	"github.com/leatstream/leat/smartmodule/lookback"
)

func lookBack(t *testing.T, values ...string) *abi.RecordError {
	t.Helper()
	in := abi.Input{BaseOffset: 100}
	for i, value := range values {
		in.Records = append(in.Records, abi.Record{OffsetDelta: int64(i), Value: []byte(value)})
	}
	output, status := guest.LookBack(in.Append(nil, abi.LookBack, abi.Current), abi.Current)
	if status == 0 {
		return nil
	}
	failure, err := abi.DecodeLookBackError(output)
	if err != nil || status != abi.StatusLookBackFailed {
		t.Fatalf("got %v and %v", status, err)
	}
	return failure
}

func TestLookBackShowsRecordsUntilOneFails(t *testing.T) {
	var seen []int64
	lookback.Register(func(r smartmodule.Record) error {
		if seen = append(seen, r.Offset); string(r.Value) == "bad" {
			return errors.New("no good")
		}
		return nil
	})
	if failure := lookBack(t, "a"); failure != nil {
		t.Errorf("got %+v", failure)
	}
	failure := lookBack(t, "a", "bad", "never seen")
	if failure == nil || failure.Offset != 101 || failure.Hint != "no good" || !slices.Equal(seen, []int64{100, 100, 101}) {
		t.Errorf("got %+v after %v", failure, seen)
	}
}

func TestAPanicNamesItsPlace(t *testing.T) {
	var nothing map[string]int
	for want, fault := range map[string]func(){
		`^panic: assignment to entry in nil map \(at guest/lookback_test.go:\d+\)$`: func() { nothing["a"]++ },
		`^panic: x{200} \(at guest/lookback_test.go:\d+\)$`:                         func() { panic(strings.Repeat("x", 5000)) },
	} {
		lookback.Register(func(smartmodule.Record) error { fault(); return nil })
		if failure := lookBack(t, "a"); failure == nil || !regexp.MustCompile(want).MatchString(failure.Hint) {
			t.Errorf("got %+v, want %s", failure, want)
		}
	}
}
