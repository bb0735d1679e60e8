package command

import (
	"errors"
	"strings"
	"testing"

	"github.com/flywheel-loop/flywheel"
)

type deaf struct{ flywheel.Observer }

func (deaf) Activity(flywheel.Activity) {}

func TestWork(t *testing.T) {
	temp := t.TempDir()
	for _, c := range []struct {
		command, answer, fault string
		passing                bool
	}{
		{command: `cmp - "$FLYWHEEL_PROMPT" && printf %s "$FLYWHEEL_RUN $FLYWHEEL_ROUND $FLYWHEEL_ROLE" >"$FLYWHEEL_REPORT"`, answer: "r 2 worker"},
		{command: `echo '{"status":"complete"}'`},
		{command: `mkfifo "$FLYWHEEL_REPORT"`},
		{command: `echo {} >"$FLYWHEEL_REPORT"; echo rate limit >&2; exit 1`, fault: "exit status 1: rate limit"},
		{command: `exit 75`, fault: "rate-limited", passing: true},
	} {
		task := flywheel.Task{Run: "r", Round: 2, Role: flywheel.RoleWorker, Dir: t.TempDir(), Prompt: "Mend it", Observer: deaf{}}
		answer, err := Worker{Command: c.command, TempDir: temp}.Work(t.Context(), task)
		_, passing := errors.AsType[*flywheel.RetryError](err)
		if string(answer.Data) != c.answer || passing != c.passing || (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%s: got %q, %v", c.command, answer.Data, err)
		}
	}
}
