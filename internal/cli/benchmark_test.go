package cli_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestBenchmarkReportsAndLeavesNoTopic(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.startCluster()
	figures := func(args string) (figures map[string]float64) {
		check(t, json.Unmarshal([]byte(s.run(strings.Fields("benchmark "+args+" -O json")...)), &figures))
		return figures
	}

	for _, args := range []string{"produce", "consume", "consume -p 3 --durability buffered --compression zstd"} {
		got := figures(args + " -n 500 --record-size 2KiB")
		if got["records"] != 500 || got["bytes"] != 500*2048 || got["records_per_second"] <= 0 {
			t.Errorf("%s reported %v", args, got)
		}
	}
	if got := figures("latency -n 20"); got["records"] != 20 || got["p50_us"] <= 0 || got["p50_us"] > got["max_us"] {
		t.Errorf("latency reported %v", got)
	}
	if got := s.run("benchmark", "latency", "--duration", "10ms"); !strings.Contains(got, "Median:") {
		t.Errorf("the table is:\n%s", got)
	}
	wantText(t, s.run("topic", "list", "-O", "json"), "[]\n")
}

func TestInterruptedBenchmarkLeavesNoTopic(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.startCluster()
	benchmark := s.command("benchmark", "latency", "--duration", "1h").start()
	if !eventually(func() bool { return strings.Contains(s.run("topic", "list"), "benchmark-") }) {
		t.Fatal("it made no topic")
	}
	benchmark.signal(os.Interrupt)
	benchmark.wantExit(1, "interrupted")
	wantText(t, s.run("topic", "list", "-O", "json"), "[]\n")
}

func TestBenchmarkRefusesBadFlags(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for flag, value := range map[string]string{"--record-size": "7", "--count": "0", "--duration": "0s", "--durability": "never"} {
		s.command("benchmark", "produce", flag, value).start().wantExit(2, flag)
	}
}
