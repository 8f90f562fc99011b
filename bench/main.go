// Bench measures leat beside other brokers and beside the machine's own limits.
// Run it from its own folder, on Linux. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime/pprof"
	"syscall"
	"time"

	"github.com/leatstream/leat/internal/config"
)

// defaultDataRoot is on a disk, as /tmp often is not.
const defaultDataRoot = "/var/tmp"

// settings are what the flags choose.
type settings struct {
	rows, columns *regexp.Regexp
	repetitions   int
	duration      time.Duration // the longest that a run writes
	runBytes      int64         // the most that a run writes
	storedBytes   int64         // what the rows about a full node store
	dataRoot      string
	byCPUTime     bool
}

func main() {
	s := settings{rows: regexp.MustCompile(""), columns: regexp.MustCompile(""), runBytes: 4 << 30, storedBytes: 10e9}
	flag.TextVar(s.rows, "only", s.rows, "take the rows whose names match this `regexp`")
	flag.TextVar(s.columns, "columns", s.columns, "measure only what matches this `regexp`, of leat, kafka, nats, redis, fluvio, fastavro, limit and baseline")
	flag.IntVar(&s.repetitions, "repetitions", 3, "how many runs a median is taken of")
	flag.DurationVar(&s.duration, "duration", 2500*time.Millisecond, "the longest that a run writes")
	flag.Func("bytes", "the most that a run writes, as a `size` (default 4GiB)", sizeFlag(&s.runBytes))
	flag.Func("stored", "the `size` of a full node's records (default 10GB)", sizeFlag(&s.storedBytes))
	flag.StringVar(&s.dataRoot, "dir", defaultDataRoot, "a `folder` on the disk to measure")
	flag.BoolVar(&s.byCPUTime, "cpu-time", false, "time the transform engines by CPU time, which a busy machine disturbs less")
	var out output
	flag.BoolVar(&out.asJSON, "json", false, "print a line of JSON for each row instead of a table")
	flag.StringVar(&out.chart, "chart", "", "draw the ratios to the best peer in this SVG `file`")
	from := flag.String("from", "", "measure nothing, and show the rows in this `file` of earlier runs' JSON")
	profile := flag.String("cpuprofile", "", "write a CPU profile of the clients to this `file`")
	flag.Parse()
	if flag.NArg() > 0 || s.repetitions < 1 || s.duration <= 0 {
		flag.Usage()
		os.Exit(2)
	}

	if err := run(s, out, *from, *profile); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func sizeFlag(size *int64) func(string) error {
	return func(text string) (err error) {
		if *size, err = config.ParseSize(text); err == nil && *size < 1e6 {
			return errors.New("the least is 1MB")
		}
		return err
	}
}

func run(s settings, out output, from, profile string) error {
	if from != "" {
		return out.finish(readJSON(from, s.rows, out.add))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A broken pipe must neither skip the cleaning up nor end the run: a write to
	// a server that was just killed raises one too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if profile != "" {
		file, err := os.Create(profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	return out.finish(measure(ctx, s, os.Stderr, out.add))
}
