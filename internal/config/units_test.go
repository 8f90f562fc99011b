package config_test

import (
	"testing"
	"time"

	"github.com/leatstream/leat/internal/config"
)

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{"16384": 16384, "64KiB": 64 << 10, "2 Ki": 2048, "44.0 MB": 44e6, " 1.5gb ": 15e8} {
		if got, err := config.ParseSize(text); got != want || err != nil {
			t.Errorf("%q: got %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "MB", "-1", "1,5MB", "1 parsec", "9EiB", "1 000"} {
		if got, err := config.ParseSize(text); err == nil {
			t.Errorf("%q: got %d", text, got)
		}
	}
}

func TestParseDuration(t *testing.T) {
	const day = 24 * time.Hour
	for text, want := range map[string]time.Duration{
		"1ms": time.Millisecond, "7d": 7 * day, "1h 30m": 90 * time.Minute, "2d 10s": 2*day + 10*time.Second, "1.5h": 90 * time.Minute,
		"7 days": 7 * day, "1 week": 7 * day, "2 hours 5 mins": 125 * time.Minute, "10 seconds": 10 * time.Second, "5 msec": 5 * time.Millisecond,
	} {
		if got, err := config.ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "10", "-1s", "1 30m", "1 month", "soon"} {
		if got, err := config.ParseDuration(text); err == nil {
			t.Errorf("%q: got %s", text, got)
		}
	}
}

func TestFormatDurationIsWhatParseDurationReads(t *testing.T) {
	for _, text := range []string{"0s", "150ms", "1h30m", "30d", "2d10s"} {
		if d, err := config.ParseDuration(text); err != nil || config.FormatDuration(d) != text {
			t.Errorf("%q: got %q, %v", text, config.FormatDuration(d), err)
		}
	}
}
