package config

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/xhit/go-str2duration/v2"
)

// ParseSize reads a number of bytes such as 16384, 64KiB or "44.0 MB". MB is
// decimal and MiB binary. A comma is refused, since 1,5 could be 1.5 or 15.
func ParseSize(text string) (int64, error) {
	size, err := humanize.ParseBytes(strings.TrimSpace(text))
	if err != nil || size > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, fmt.Errorf("%q is not a size, such as 16384, 64KiB or 1.5GB", text)
	}
	return int64(size), nil
}

// ParseDuration reads a length of time such as 1ms, 7d, "1h 30m" or "7 days".
func ParseDuration(text string) (time.Duration, error) {
	short := regexp.MustCompile(`([smhdw])(?:econd|ec|inute|in|r|our|ay|eek)s?`).ReplaceAllString(text, "$1")
	splitNumber := regexp.MustCompile(`[\d.]\s+[\d.]`).MatchString(text)
	duration, err := str2duration.ParseDuration(strings.Join(strings.Fields(short), ""))
	if err != nil || duration < 0 || splitNumber {
		return 0, fmt.Errorf("%q is not a duration, such as 150ms, 7d or '1h 30m'", text)
	}
	return duration, nil
}

// FormatDuration writes a length of time for ParseDuration, such as 7d or 1h30m.
func FormatDuration(d time.Duration) string {
	const day = 24 * time.Hour // and no weeks: 30d says more than 4w2d
	switch days, rest := d/day, str2duration.String(d%day); {
	case days == 0:
		return rest
	case d%day == 0:
		return fmt.Sprintf("%dd", days)
	default:
		return fmt.Sprintf("%dd%s", days, rest)
	}
}
