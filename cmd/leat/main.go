// Leat is a streaming broker: the server, and the command line that drives it.
package main

import (
	"os"

	"github.com/leatstream/leat/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
