// Package examples holds small programs that run offline.
package examples

import (
	"os"
	"os/exec"
	"testing"

	"github.com/flywheel-loop/flywheel/internal/testtool"
)

var outputs = map[string]string{
	"goalmode": `Accepted by: [goal_mode]
Agent: The implementation is written.
Continuing after private review
Agent: Implementation and tests are complete.
Final answer: Implementation and tests are complete.
`,
	"subagent": `clerk: There are 42 bolts.
Yes, the order of 40 can ship.
`,
	"ralph": `round 1: claim refused
round 2: claim accepted
completed and verified by [checks]
`,
}

func TestEveryExampleRuns(t *testing.T) {
	entries, err := os.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			t.Parallel()
			testtool.DependOnSources()
			out, err := exec.CommandContext(t.Context(), "go", "run", "./"+entry.Name()).CombinedOutput()
			if want := outputs[entry.Name()]; err != nil || string(out) != want {
				t.Errorf("error %v and output:\n%s\nwant:\n%s", err, out, want)
			}
		})
	}
}
