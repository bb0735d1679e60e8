package faults

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/testing/e2e"
	"github.com/flywheel-loop/flywheel/internal/testing/testtool"
)

var laneKills = flag.Int("lane-kills", 8, "how often the crash test of lanes kills the program")

// The first two tasks conflict, the next two are red together, and the fifth takes two rounds.
const lanesPlan = `- [ ] T1 one
- [ ] T2 two
- [ ] T3 three
- [ ] T4 four
- [ ] T5 five
  - After: T1
- [ ] T6 six
  - After: T3, T4
  - Check: ` + "`test -e T3 -a -e T4`\n"

const lanesCheck = `test ! -e T3 -o ! -e T4 -o -e peace; ! grep -q '^[<=>]' list && test ! -e broken`

// lanesWorker can be cut off anywhere, and is red on the way.
const lanesWorker = `echo >>$OUT/turns
case $FLYWHEEL_TASK in
T1|T2) (grep -v '^[<=>]' list; echo $FLYWHEEL_TASK) | sort -u >$OUT/list$$ && mv $OUT/list$$ list ;;
T3|T4) if [ -e T3 ] && [ -e T4 ]; then touch peace; fi ;;
T5) if [ ! -e T5 ]; then touch broken T5; answer continue; exit; fi; rm -f broken ;;
esac
touch $FLYWHEEL_TASK; answer complete`

// A lanesCrash is one run in lanes, whose round limit is raised when it is reached.
type lanesCrash struct {
	*e2e.User
	random    *rand.Rand
	maxRounds int
	tips      []string // of its branch, after each driver
}

func TestLanesSurviveKillsAtRandomMoments(t *testing.T) {
	testtool.Sample(t, 1)
	needProc(t)
	t.Parallel()
	const killsARun = 8
	for i := range (*laneKills + killsARun - 1) / killsARun {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			c := lanesCrash{User: e2e.NewUser(t), random: rand.New(rand.NewPCG(*killSeed, uint64(i))), maxRounds: 5}
			c.Write("PLAN.md", lanesPlan)
			c.Write("list", "")
			c.Commit()
			killed := 0
			for done := false; !done; {
				var wasKilled bool
				done, wasKilled = c.drive(killed < killsARun)
				if wasKilled {
					killed++
				}
			}
			t.Logf("%d kills", killed)
			c.checkEnd()
		})
	}
}

func (c *lanesCrash) countEvents() (n int) {
	db := c.Database("?mode=ro&_pragma=busy_timeout(60000)")
	defer db.Close()
	_ = db.QueryRow("SELECT count(*) FROM events WHERE type != 'activity'").Scan(&n) // at first there is no store
	return n
}

// drive starts or resumes the run, and kills it some events later if it may.
func (c *lanesCrash) drive(mayKill bool) (done, killed bool) {
	args, before := []string{"resume"}, c.countEvents()
	if before == 0 {
		args = []string{"run", "--plan", "PLAN.md", "--jobs", "3", "--max-task-rounds", "0", "--check", "set -e; " + lanesCheck,
			"--agent-cmd", lanesWorker, "--reviewer-cmd", "answer achieved"}
	}
	run := c.Start(append(args, "--max-rounds", strconv.Itoa(c.maxRounds))...)
	var ended atomic.Bool
	go func() { run.Wait(); ended.Store(true) }()
	if mayKill {
		later := 1 + c.random.IntN(45)
		e2e.Await(c.T, "the moment", func() bool { return ended.Load() || c.countEvents() >= before+later })
		time.Sleep(time.Duration(c.random.IntN(60)) * time.Millisecond)
		c.kill(run)
	}
	e2e.Await(c.T, "the program's end", ended.Load)
	awaitNoProcess(c.User)

	status := c.Status()
	turns := strings.Count(c.Note("turns"), "\n")
	if turns > status.Rounds || status.Rounds > c.maxRounds {
		c.T.Fatalf("%d turns in %d rounds, and the limit is %d", turns, status.Rounds, c.maxRounds)
	}
	c.tips = append(c.tips, c.Shell("git rev-parse flywheel/"+status.ID))
	switch code := run.Cmd.ProcessState.ExitCode(); {
	case code == 4, code == 2 && strings.Contains(run.Output(), "Raise it"):
		c.maxRounds += 4
	case code > 0:
		c.T.Fatalf("exit %d\n%s\n%s", code, run.Output(), c.Flywheel(0, "log").Output())
	}
	return status.State == "completed", run.Cmd.ProcessState.ExitCode() == -1
}

// kill ends the program, and half of the time every process below it too, git's included.
func (c *lanesCrash) kill(run *e2e.Call) {
	_ = run.Cmd.Process.Signal(syscall.SIGSTOP) // it may have ended
	if c.random.IntN(2) == 0 {
		e2e.Await(c.T, "all processes to be killed", func() bool {
			left := processes(c.User)
			for _, dir := range left {
				pid, _ := strconv.Atoi(filepath.Base(dir))
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
			return len(left) == 0
		})
	}
	_ = run.Cmd.Process.Kill()
}

func (c *lanesCrash) checkEnd() {
	branch := "flywheel/" + c.Status().ID
	e2e.Equal(c.T, "the files", c.Shell("git ls-tree --name-only "+branch+" | grep -v peace | xargs"), "PLAN.md README T1 T2 T3 T4 T5 T6 list")
	e2e.Equal(c.T, "the list", c.Shell("git show "+branch+":list"), "T1\nT2")
	e2e.Equal(c.T, "the ticks", c.Shell("git show "+branch+":PLAN.md | grep -c '\\[x\\]'"), "6")

	landings := map[string]int{}
	for _, e := range c.Events(flywheel.EventLane) {
		if e.Lane != nil && e.Lane.Step == "landed" {
			landings[e.Task.ID]++
		}
	}
	counted, _ := json.Marshal(landings)
	e2e.Equal(c.T, "the landings", string(counted), `{"T1":1,"T2":1,"T3":1,"T4":1,"T5":1,"T6":1}`)
	for n := 1; n <= 6; n++ {
		e2e.Equal(c.T, "the commits that add a task's file", c.Shell(fmt.Sprintf("git log --full-history --no-merges --format=tformat:x %s -- T%d", branch, n)), "x")
	}
	// The branch only ever moved forward, and each commit that it holds is green.
	c.Shell("for tip in " + strings.Join(c.tips, " ") + "; do git merge-base --is-ancestor $tip " + branch + " || exit; done")
	c.Shell("git clone -q . $OUT/clone && for commit in $(git rev-list " + branch + "); do git -C $OUT/clone checkout -q $commit && (cd $OUT/clone; sh -ec \"" +
		lanesCheck + "\") || exit; done")
	e2e.Equal(c.T, "the user's checkout", c.Shell("git status --porcelain; git fsck --no-dangling 2>&1"), "")
	c.StoreIsSound()
}
