package promises

import (
	"os"
	"strings"
	"testing"

	"github.com/flywheel-loop/flywheel/internal/testing/e2e"
	"github.com/flywheel-loop/flywheel/internal/testing/testtool"
)

// needTemporalToRecord fails where a test would be skipped: a release must not be recorded in part.
func needTemporalToRecord(t *testing.T) {
	_, err := os.Stat(testtool.Path("temporal"))
	e2e.Must(t, err)
}

// newFleetUser returns a user whose calls of flywheel go to flywheel-fleet, and that program's path.
func newFleetUser(t *testing.T) (u *e2e.User, path string) {
	if *recording == "" {
		testtool.Sample(t, 1)
	}
	u, path = e2e.NewUser(t, "temporal"), *program+"-fleet"
	if *program == "" {
		var err error
		path, err = e2e.Build("flywheel-fleet")
		e2e.Must(t, err)
	}
	use(u, path)
	return u, path
}

// The second program has a record of its own, since its probe needs Temporal.
func TestTheSurfaceOfEachFleetIsKept(t *testing.T) {
	if *recording != "" {
		needTemporalToRecord(t)
	}
	u, path := newFleetUser(t)
	now := &surface{program: "flywheel-fleet", facts: map[string][]string{}}
	probeEachCommand(u, now)
	probeFleet(u, now, path)
	if *recording != "" {
		e2e.Must(t, os.WriteFile(recordPath(t, *recording, "fleet.txt"), []byte(now.String()), 0o644))
	}
	now.keeps(t, recordsIfAny(t, "fleet.txt"))
}

// probeFleet has a run stop in each way that it can. The worker answers with the objective's last word.
func probeFleet(u *e2e.User, s *surface, path string) {
	u.StartTemporal()
	start := func(what string, flags ...string) *e2e.Call {
		return u.Start(append([]string{"run", "Say " + what, "--repo", u.Dir, "--json"}, flags...)...)
	}
	note := func(what string, c *e2e.Call) {
		s.note("exit codes", "%d: %s", c.Wait(), what)
		s.noteJSON(u.T, "run", c.Stdout.String())
	}
	note("an unknown flag", start("complete", "--nonesuch"))
	note("an unknown run", u.Start("status", "ffff"))
	paused := start("complete")
	e2e.Await(u.T, "the run", func() bool { return strings.Contains(u.Flywheel(0, "status").Output(), "queued") })
	s.noteOutput(u, 0, "status")
	u.Flywheel(0, "pause")

	u.Launch(path, nil, "worker", "--slots", "2", "--agent-cmd",
		`touch made; answer $(grep -m1 -oE 'Say (complete|blocked|continue)( 3000)?' $FLYWHEEL_PROMPT | cut -c5-)`)
	note("a run that is paused", paused)
	note("runs that are completed", start("complete", "--check", "test -e made"))
	note("a run that is blocked", start("blocked"))
	note("a spent budget", start("continue", "--total-rounds", "1"))
	note("a run that has failed", start("complete", "--setup", "false"))
	u.Flywheel(0, "run", "Say continue 3000", "--repo", u.Dir, "--detach")
	e2e.Await(u.T, "the wait", func() bool { return strings.Contains(u.Flywheel(0, "status").Output(), "waiting") })
	s.noteOutput(u, 0, "status")
}
