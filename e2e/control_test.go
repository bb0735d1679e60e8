package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/flywheel-loop/flywheel"
)

func TestAWorkerThatNeverEndsIsBounded(t *testing.T) {
	u := newUser(t)
	u.fw(4, "run", "Do it", "--max-rounds", "2", "--round-timeout", "1s",
		"--agent-cmd", `trap "" TERM; echo $$ >>$OUT/pids; sleep 600`).says("timed out after 1s", "--max-rounds 4")
	u.stands("blocked round-limit 2")
	for pid := range strings.FieldsSeq(u.note("pids")) {
		equal(t, "worker "+pid+" is alive", alive(pid), false)
	}
	u.fw(2, "resume").says("limit of 2 rounds", "--max-rounds 4")
}

func TestASignalPausesAndResumeGoesOn(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(sig.String(), func(t *testing.T) {
			u := newUser(t)
			u.sh("git checkout -qb topic && echo stashed >>README && " + gitAsUser + " stash -q")
			u.sh("echo staged >staged && git add staged && echo more >>staged && echo loose >loose && echo edit >>README")
			const own = "set -e; git hash-object .git/index .git/HEAD; git rev-parse HEAD; git stash list; cat staged loose README"
			before := u.sh(own)

			run := u.start("run", "Do it", "--agent-cmd",
				`echo $FLYWHEEL_ROUND >>work; if [ $FLYWHEEL_ROUND = 1 ]; then `+hold+`; fi; answer complete`)
			pid := u.awaitNote("held")
			u.stands("active 1")
			run.signal(sig).exits(128 + int(sig)).says("flywheel resume")
			equal(t, "the worker is alive", alive(pid), false)
			equal(t, "revision", u.stands("paused interrupted 1").Revision, 2)
			u.fw(0, "diff", "--round", "1").says("+1")

			u.fw(0, "resume")
			equal(t, "revision", u.stands("completed 2").Revision, 4)
			equal(t, "rounds", u.sh("cat work"), "1\n2")
			equal(t, "the user's own", u.sh(own), before)
			equal(t, "new files", u.sh("git ls-files -o"), "loose\nwork")
		})
	}
}

func TestPauseLetsTheRoundFinish(t *testing.T) {
	u := newUser(t)
	run := u.start("run", "Do it", "--agent-cmd", hold+"; touch finished; answer continue")
	u.awaitNote("held")
	u.fw(0, "pause").says("may finish")
	u.release()
	run.exits(5)
	u.stands("paused requested 1")
	u.sh("test -e finished")
	u.fw(0, "pause").says("is paused")
}

func TestPauseNowEndsTheRound(t *testing.T) {
	u := newUser(t)
	run := u.start("run", "Do it", "--agent-cmd", "touch begun; "+hold)
	pid := u.awaitNote("held")
	follower := u.start("log", "-f")
	u.fw(0, "pause", "--now")
	equal(t, "the worker is alive", alive(pid), false)
	run.exits(5)
	follower.exits(0).says("Round 1", "interrupted (1 file changed)")
	u.stands("paused requested 1")
}

func TestAWorkspaceHasOneLiveRun(t *testing.T) {
	u := newUser(t)
	run := u.start("run", "Do it", "--agent-cmd", hold+"; answer complete")
	u.awaitNote("held")
	id := u.status().ID
	u.sh("mkdir sub")
	u.fw(2, "run", "Again", "--agent-cmd", "touch $OUT/second").says(id)
	u.fw(2, "run", "Again", "-C", "sub", "--agent-cmd", "touch $OUT/second").says(id)
	u.fw(2, "resume").says(id)
	u.release()
	run.exits(0)
	u.sh("test ! -e $OUT/second")
	u.fw(2, "resume").says("completed")
	u.fw(2, "pause").says("completed")
}

func TestAnAgentCannotControlItsRun(t *testing.T) {
	u := newUser(t)
	u.fw(0, "run", "Do it", "--agent-cmd", `for c in pause resume "run x -C $OUT --agent-cmd true" status; do
			flywheel $c >/dev/null; echo $? >>$OUT/codes
		done
		mkdir $OUT/inner; FLYWHEEL_HOME=$OUT/home flywheel run x -C $OUT/inner --agent-cmd "answer complete"; echo $? >>$OUT/codes
		answer complete`)
	equal(t, "exit codes", u.note("codes"), "2\n2\n2\n0\n0\n")
}

func TestWhatTheUserChangesInAPauseIsNotTheWorkers(t *testing.T) {
	u := newUser(t)
	u.fw(4, "run", "Do it", "--max-rounds", "1", "--check", "test -e fixed", "--agent-cmd", "cat >$OUT/brief; answer continue")
	u.sh("touch fixed")
	u.fw(4, "resume", "--max-rounds", "2")
	contains(t, u.note("brief"), "checks passed")
	equal(t, "files changed in round 2", u.events(flywheel.EventWorked)[1].FileCount, 0)
}

func TestSteerAndEditReachALiveRun(t *testing.T) {
	u := newUser(t)
	id := u.fw(0, "run", "The first objective", "--detach", "--agent-cmd",
		`cat >$OUT/brief$FLYWHEEL_ROUND; `+hold+`; if [ $FLYWHEEL_ROUND = 2 ]; then answer continue; else answer complete; fi`).stdout.String()
	u.awaitNote("held")
	equal(t, "the id", id, u.status().ID+"\n")
	u.fw(0, "steer", "Mind the cat")
	u.fw(2, "edit", "Too late", "--revision", "7").says("stale", "at revision 1")
	u.fw(0, "edit", "The second objective", "--revision", "1").says("revision 2")
	u.fw(2, "edit")
	u.fw(2, "steer", " ")
	u.release()
	u.awaitStop()

	u.stands("completed 3")
	equal(t, "the first claim", u.events(flywheel.EventRoundEnded)[0].Outcome, flywheel.OutcomeVoid)
	contains(t, u.note("brief2"), "The second objective", "Mind the cat", "void")
	contains(t, u.note("brief3"), "Mind the cat")
	u.fw(2, "steer", "More").says("finished")
}

func TestDetachPassesOnARefusal(t *testing.T) {
	u := newUser(t)
	u.fw(2, "run", "Do it", "--detach", "--agent-cmd", "true", "--check", "no-such-runner").says("not installed")
	u.fw(4, "run", "Do it", "--max-rounds", "1", "--agent-cmd", "[ $FLYWHEEL_ROUND = 1 ] || answer complete")
	u.fw(2, "resume", "--detach").says("--max-rounds 2")
	u.fw(0, "resume", "--detach", "--max-rounds", "2")
	u.awaitStop()
	u.stands("completed 2")
}

func TestTheLiveRunIsTheDefault(t *testing.T) {
	u := newUser(t)
	u.fw(4, "run", "Older", "--max-rounds", "1", "--agent-cmd", "[ $FLYWHEEL_ROUND = 1 ] || { "+hold+"; }")
	older := u.status().ID
	u.fw(0, "run", "Newer", "--agent-cmd", "answer complete")
	run := u.start("resume", older, "--max-rounds", "9")
	u.awaitNote("held")
	u.fw(2, "edit", older).says("--run " + older)
	u.fw(0, "pause", "--now").says(older)
	run.exits(5)
}

func TestAKeyInASettingIsNotStoredAndChangesNoCheck(t *testing.T) {
	u := newUser(t)
	u.Set("A_API_KEY=placeholder", "B_API_KEY=sk-0123456789")
	u.write("a", "placeholder sk-0123456789\n")
	u.fw(4, "run", "Remove the placeholder", "--max-rounds", "1", "--agent-cmd", "answer complete",
		"--check", "! grep -q placeholder a", "--check", "! grep -q 'sk-0123456789' a")
	u.sh("! grep -r sk-0123456789 $FLYWHEEL_HOME/flywheel.db*")
	u.Unset("A_API_KEY")
	u.fw(4, "resume", "--max-rounds", "2").says("failed: `! grep -q placeholder a`", "failed: `! grep -q '${B_API_KEY}' a`")
	u.Unset("B_API_KEY")
	u.fw(2, "resume", "--max-rounds", "3").says("B_API_KEY", "set that variable again")
}
