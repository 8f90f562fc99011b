package config

import (
	"fmt"
	"strings"
	"time"
)

// ParseTime reads a moment, in local time unless it has a zone, or how long ago it was.
func ParseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.Local); err == nil {
			return moment, nil
		}
	}
	if ago, err := ParseDuration(text); err == nil {
		return time.Now().Add(-ago), nil
	}
	return time.Time{}, fmt.Errorf("%q is not a time, such as 2026-03-13T09:15:00Z or 2026-03-13, nor how long ago, such as 1h", text)
}
