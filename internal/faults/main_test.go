package faults

import (
	"flag"
	"os"
	"testing"

	"github.com/leatstream/leat/internal/cli"
)

// runAs, set in the environment, makes this binary a leat.
const runAs = "FAULTS_RUN_AS_LEAT"

func TestMain(m *testing.M) {
	if os.Getenv(runAs) != "" {
		os.Exit(cli.Main())
	}
	// These tests mostly wait for timeouts, so the cores need not limit them.
	// A -parallel on the command line is parsed later, and wins.
	if err := flag.Set("test.parallel", "12"); err != nil {
		panic(err)
	}
	m.Run()
}
