// Flywheel drives a coding agent, round after round, until an objective is
// shown to be done.
package main

import (
	"os"

	"github.com/flywheel-loop/flywheel/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
