package promises

import (
	"path/filepath"
	"syscall"

	"github.com/flywheel-loop/flywheel/internal/testing/e2e"
)

func probeExitCodes(u *e2e.User, s *surface) {
	note := func(what string, c *e2e.Call) { s.note("exit codes", "%d: %s", c.Wait(), what) }
	run := func(agent string, flags ...string) *e2e.Call {
		u.Shell("rm -f $OUT/held")
		return u.Start(append([]string{"run", "Do it", "--agent-cmd", agent}, flags...)...)
	}
	note("the version", u.Start("--version"))
	note("an unknown command", u.Start("nonesuch"))
	note("an unknown flag", u.Start("list", "--nonesuch"))
	note("an unknown run", u.Start("status", "nonesuch"))
	note("doctor, when no run could start", u.Start("doctor"))
	note("a check that cannot run", run("answer complete", "--check", "nonesuch"))
	note("a run that is completed", run("answer complete"))
	note("a run that is blocked", run("answer blocked"))
	note("a run at its round limit", run("answer continue", "--max-rounds", "1"))
	note("an edit of a stale revision", u.Start("edit", "Do more", "--revision", "99"))

	held := run(e2e.Hold)
	u.AwaitNote("held")
	note("a run in a busy workspace", run("answer complete"))
	note("pause", u.Start("pause", "--now"))
	note("a run that is paused", held)
	s.noteViews(u)
	for name, signal := range map[string]syscall.Signal{"SIGINT": syscall.SIGINT, "SIGTERM": syscall.SIGTERM} {
		held = run(e2e.Hold)
		u.AwaitNote("held")
		note("a run that gets "+name, held.Signal(signal))
	}

	u.Set("FLYWHEEL_HOME=" + filepath.Join(u.Dir, "README"))
	note("a store that cannot be opened", u.Start("list"))
}
