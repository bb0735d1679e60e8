package agents

import (
	"testing"

	"github.com/flywheel-loop/flywheel/internal/testing/e2e"
	"github.com/flywheel-loop/flywheel/internal/testing/testtool"
)

// The model need not solve anything. Whatever it says, a run must end within its
// bounds, and may complete only if its check passes.
func TestARealModel(t *testing.T) {
	url := testtool.OptIn(t, "FLYWHEEL_LOCAL_MODEL_URL", "the address of a local model server, such as http://127.0.0.1:8080/v1")
	for _, mode := range []string{"ralph", "goal"} {
		t.Run(mode, func(t *testing.T) {
			u := e2e.NewUser(t)
			run := u.Start("run", "Write the word yes to the file answer.txt", "--check", "grep -q yes answer.txt", "--mode", mode,
				"--model", "compat/local", "--base-url", url, "--max-output-tokens", "150",
				"--max-rounds", "3", "--max-time", "10m", "--max-wait", "10s")
			run.Wait()
			t.Log(run.Output())
			s, code := u.Status(), run.Cmd.ProcessState.ExitCode()
			switch {
			case s.State == "completed" && code == 0:
				u.Shell("grep -q yes answer.txt")
			case s.State != "blocked" || code != 3 && code != 4:
				t.Errorf("exit %d at %+v", code, s)
			}
			if s.Rounds > 3 || s.Worked > 620 || s.Usage.Output == 0 {
				t.Errorf("a bound was passed, or the model never answered: %+v", s)
			}
		})
	}
}
