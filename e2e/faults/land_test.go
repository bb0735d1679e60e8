package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flywheel-loop/flywheel/internal/testing/e2e"
	"github.com/flywheel-loop/flywheel/internal/testing/testtool"
)

var landKills = flag.Int("land-kills", 6, "how often the crash test of land kills the program")

// The check is red if the work and the target are merged and not mended. It notes
// the files that it passes, so the test need not take Flywheel's word for them.
const (
	filesNow  = `cat README *.txt | git hash-object --stdin`
	landCheck = `for n in $(ls | sed -n 's/^work-//p'); do test ! -e red-$n -o -e mended-$n || exit 1; done; ` + filesNow + ` >>$OUT/passed`
	// landWorker does the work, or resolves a conflict and mends a red merge.
	landWorker = `n=$(cat $OUT/n); echo work $n >README; echo work $n >work-$n.txt; test ! -e red-$n.txt || echo mended >mended-$n.txt; answer complete`
)

// A landing is a way in which the target differs from the work's start, and the flags to land it with.
type landing struct{ onTarget, flags string }

var landings = []landing{
	{"echo $n >other-$n.txt; echo target $n >README", ""},
	{"echo $n >red-$n.txt", "--squash"},
	{"echo $n >other-$n.txt", ""},
	{"", ""},
}

// killLand starts land, and kills it after a delay. It reports whether there was anything to kill.
func killLand(u *e2e.User, delay time.Duration, args []string) bool {
	call := u.Start(args...)
	var ended atomic.Bool
	go func() { call.Wait(); ended.Store(true) }()
	defer time.AfterFunc(delay, func() { _ = call.Cmd.Process.Kill() }).Stop()
	e2e.Await(u.T, "the program's end", ended.Load)
	awaitNoProcess(u)
	code := call.Cmd.ProcessState.ExitCode()
	if code > 0 {
		u.T.Fatalf("exit %d\n%s", code, call.Output())
	}
	return code < 0
}

func TestAKillAtAnyPointOfLandLeavesTheTargetAsItWasOrVerified(t *testing.T) {
	testtool.Sample(t, 1)
	needProc(t)
	u := e2e.NewUser(t)
	u.Shell("touch notes start.txt")
	u.Commit()
	const usersWork = " M notes\n?? draft"
	u.Shell("echo edited >notes; echo mine >draft")
	random, hits := rand.New(rand.NewPCG(*killSeed, 1)), map[string]int{}
	for n, killed := 0, 0; killed < *landKills && !t.Failed(); n++ {
		l := landings[n%len(landings)]
		u.Shell(fmt.Sprintf("echo %d >$OUT/n", n))
		began := time.Now()
		u.Flywheel(0, "run", "Do it", "--worktree", "--check", landCheck, "--agent-cmd", landWorker, "--max-stalled", "0")
		// A landing takes about twice as long as the run did, on any machine.
		span, run := 2*time.Since(began), u.Status().ID
		if l.onTarget != "" {
			u.Shell(fmt.Sprintf("n=%d; %s; git add README *.txt; %s commit -qm target", n, l.onTarget, e2e.GitAsUser))
		}
		before := u.Shell("git rev-parse main")
		for alive := true; alive && !t.Failed(); {
			delay := time.Hour
			if killed < *landKills {
				delay = time.Duration(random.Float64() * float64(span))
			}
			alive = killLand(u, delay, strings.Fields("land "+run+" "+l.flags))
			moved := u.Shell("git rev-parse main") != before
			if alive {
				killed++
				hits[map[bool]string{false: "before the move", true: "after it"}[moved]]++
			}
			e2e.Equal(t, "the user's checkout", u.Shell("git status --short | sed 's/^/|/'; cat notes draft"), "|"+strings.ReplaceAll(usersWork, "\n", "\n|")+"\nedited\nmine")
			if moved || !alive {
				e2e.Contains(t, u.Note("passed"), u.Shell(filesNow)+"\n")
				u.Shell(fmt.Sprintf("test -e work-%d.txt && git merge-base --is-ancestor %s main", n, before))
				e2e.Equal(t, "commits gained", u.Shell("git rev-list --first-parent --count "+before+"..main"), "1")
			}
		}
		u.Flywheel(0, "status", run).Says("is landed on main")
	}
	e2e.Equal(t, "damage", u.Shell("git fsck --no-dangling; find .git -maxdepth 1 -name '*.lock'"), "")
	u.StoreIsSound()
	t.Logf("seed %d: kills: %v", *killSeed, hits)
}

// The moment that matters most is too short to be hit by chance, so a filter holds git in it.
func TestAKillWhileTheUsersFilesChangeLetsGitFinish(t *testing.T) {
	needProc(t)
	u := e2e.NewUser(t)
	u.Write(".gitattributes", "m filter=slow\n")
	u.Commit()
	u.Flywheel(0, "run", "Do it", "--worktree", "--agent-cmd", "echo new | tee a m >z; answer complete")
	u.Program("slow", `test "$PWD" != "$(cat $OUT/home)" || { `+e2e.Hold+`; }; cat`)
	u.Shell("pwd >$OUT/home; git config filter.slow.smudge slow")
	call := u.Start("land")
	u.AwaitNote("held")
	_, err := os.Stat(filepath.Join(u.Dir, "z"))
	e2e.Equal(t, "git is half-way", os.IsNotExist(err), true)
	e2e.Must(t, call.Cmd.Process.Kill())
	call.Exits(-1)
	u.Release()
	awaitNoProcess(u)
	e2e.Equal(t, "the checkout", u.Shell("git status --short; git show main:z; cat z"), "new\nnew")
	u.Flywheel(0, "land").Says("is landed on main")
}

// A kill just as a landing completes leaves its worktree on its branch. The test puts it back there.
func TestALandingThatStillHoldsItsBranchIsClearedAway(t *testing.T) {
	u := e2e.NewUser(t)
	// In the landing's round the user edits the file too, so that the target cannot move.
	u.Flywheel(0, "run", "Do it", "--worktree", "--agent-cmd",
		`echo work >README; test ! -e $OUT/home || echo mine >"$(cat $OUT/home)/README"; answer complete`)
	u.Shell("pwd >$OUT/home; echo target >README")
	u.Commit()
	u.Start("land").Exits(2).Says("has not landed")
	landing := u.Status()
	u.Shell("git checkout -q README; git -C $FLYWHEEL_HOME/worktrees/" + landing.ID + " symbolic-ref HEAD refs/heads/flywheel/" + landing.ID)
	u.Flywheel(0, "land").Says("is landed on main")
	e2e.Lacks(t, u.Shell("git worktree list; git branch; git fsck --no-dangling 2>&1"), landing.ID)
}
