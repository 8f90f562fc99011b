package faults

import (
	"flag"
	"os"
	"testing"

	"github.com/leatstream/leat/internal/cli"
)

// runAs, set in the environment, makes this binary a leat.
const runAs = "FAULTS_RUN_AS_LEAT"

// otherMains are what else this binary can be, by the variable that makes it so.
var otherMains = map[string]func() int{runAs: cli.Main}

func TestMain(m *testing.M) {
	for variable, main := range otherMains {
		if os.Getenv(variable) != "" {
			os.Exit(main())
		}
	}
	// These tests mostly wait for timeouts, so the cores need not limit them.
	// A -parallel on the command line is parsed later, and wins.
	if err := flag.Set("test.parallel", "12"); err != nil {
		panic(err)
	}
	m.Run()
}
