package faults

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flywheel-loop/flywheel/internal/testing/e2e"
	"github.com/flywheel-loop/flywheel/internal/testing/testtool"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/testing/modeltest"
)

var (
	kills    = flag.Int("kills", 16, "how often the crash test kills the program")
	killSeed = flag.Uint64("kill-seed", 1, "the seed of the crash test's moments")
)

func needProc(t *testing.T) {
	testtool.OnlyOnLinux(t, "every descendant is found")
}

// processes returns the live processes that have the user's environment.
func processes(u *e2e.User) (found []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range paths {
		if env, _ := os.ReadFile(path); bytes.Contains(env, []byte("OUT="+u.Out+"\x00")) {
			found = append(found, filepath.Dir(path))
		}
	}
	return found
}

func awaitNoProcess(u *e2e.User) {
	u.T.Helper()
	e2e.Await(u.T, "the last process to end", func() bool { return len(processes(u)) == 0 })
}

func TestNoProcessOutlivesAKill(t *testing.T) {
	needProc(t)
	e2e.EachAgent(t, func(t *testing.T, agent e2e.Agent) {
		u, _ := agent.User(t, func(q *modeltest.Request) modeltest.Reply {
			if e2e.RoundOf(q) == 1 {
				return q.Shell(`trap "" TERM HUP; (setsid sh -c 'echo >held; sleep 600' &); sleep 600`)
			}
			return modeltest.Steps(q, q.Answer(e2e.Claim("done")))
		})
		run := u.Start(agent.Args("run", "Do it", "--no-review")...)
		e2e.Await(t, "the agent's command", func() bool { _, err := os.Stat(filepath.Join(u.Dir, "held")); return err == nil })
		e2e.Equal(t, "the processes are seen", len(processes(u)) >= 4, true)
		e2e.Must(t, run.Cmd.Process.Kill())
		run.Exits(-1)
		awaitNoProcess(u)
		e2e.Equal(t, "temporary files", u.Shell("find $TMPDIR -name 'flywheel-*'"), "")
		u.Stands("paused interrupted 1")
		u.Flywheel(0, "resume")
		u.Stands("completed 2")
		u.Flywheel(0, "diff", "--round", "1").Says("held")
	})
}

func TestAKillDuringACheckLeavesNoTemporaryFiles(t *testing.T) {
	u := e2e.NewUser(t)
	run := u.Start("run", "Do it", "--agent-cmd", "answer complete", "--check", e2e.Hold)
	u.AwaitNote("held")
	const left = "ls $TMPDIR"
	e2e.Contains(t, u.Shell(left), "flywheel-tests-")
	e2e.Must(t, run.Cmd.Process.Kill())
	run.Exits(-1)
	e2e.Await(t, "the reporters' folder to go", func() bool { return !strings.Contains(u.Shell(left), "flywheel-tests-") })
}

func TestTheNextRunRemovesTheScratchCopyThatACrashLeft(t *testing.T) {
	u := e2e.NewUser(t)
	run := u.Start("run", "Do it", "--agent-cmd", "answer complete", "--reviewer-cmd", "pwd >$OUT/copy; "+e2e.Hold)
	reviewer := u.AwaitNote("held")
	elsewhere := u.In(filepath.Join(u.Out, "other"))
	elsewhere.Write("file", "")
	elsewhere.Flywheel(0, "run", "Another", "--agent-cmd", "answer complete")
	e2e.Must(t, run.Cmd.Process.Kill())
	run.Exits(-1)
	e2e.Await(t, "the reviewer's end", func() bool { return !e2e.Alive(reviewer) })
	u.Shell("test -e $(cat $OUT/copy)/README")

	elsewhere.Flywheel(0, "run", "Another", "--agent-cmd", "answer complete")
	e2e.Equal(t, "what is left", u.Shell("test ! -e $(cat $OUT/copy) && find $FLYWHEEL_HOME $TMPDIR -name 'scratch*' -o -name 'flywheel-*'"), "")
}

// A crashAim is a kind of step that a kill is aimed at. The kill comes up to
// spread after the step has begun, so it often lands in a later one.
type crashAim struct {
	step   string
	spread time.Duration
}

var crashAims = []crashAim{
	{"start", 60 * time.Millisecond}, {"survey", 60 * time.Millisecond}, {"work", 150 * time.Millisecond},
	{"check", 100 * time.Millisecond}, {"rollback", 100 * time.Millisecond}, {"review", 200 * time.Millisecond},
	{"wait", 10 * time.Millisecond}, {"between", 5 * time.Millisecond},
}

// steps returns the kinds of step that one driver's events led through.
func steps(earlier, events []flywheel.Event) []string {
	kinds := []string{"start"}
	for _, e := range events {
		kind := map[flywheel.EventType]string{
			flywheel.EventRoundStarted: "work", flywheel.EventRoundRetried: "work", flywheel.EventWorked: "check",
			flywheel.EventReviewStarted: "review", flywheel.EventWaiting: "wait", flywheel.EventChecked: "between",
			flywheel.EventReviewed: "between", flywheel.EventRolledBack: "between", flywheel.EventRoundEnded: "between",
			flywheel.EventBaseline: "between", flywheel.EventSurveyed: "between",
		}[e.Type]
		switch {
		case e.Type == flywheel.EventChecked && slices.ContainsFunc(e.Results, func(r flywheel.Result) bool { return len(r.Regressions) > 0 }):
			kind = "rollback"
		case e.Outcome == flywheel.OutcomeInterrupted && e.Type == flywheel.EventWorked:
			continue
		case e.Outcome == flywheel.OutcomeInterrupted:
			kind = "survey"
		case e.Limits != nil: // the run is created or resumed, and first ends what was cut short
			left := steps(nil, slices.DeleteFunc(slices.Clone(earlier), func(e flywheel.Event) bool { return e.Limits != nil }))
			kind = cmp.Or(map[string]string{"work": "salvage", "rollback": "rollback"}[left[len(left)-1]], "survey")
		}
		if kind != "" {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// journal reads the events from the store itself, which is quick enough to aim by.
func journal(u *e2e.User, after int64) (events []flywheel.Event, err error) {
	db := u.Database("?mode=ro&_pragma=busy_timeout(60000)")
	defer db.Close()
	rows, err := db.Query("SELECT data FROM events WHERE seq > ? AND type != 'activity' ORDER BY seq", after)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var data []byte
		var e flywheel.Event
		e2e.Must(u.T, rows.Scan(&data))
		e2e.Must(u.T, json.Unmarshal(data, &e))
		events = append(events, e)
	}
	return events, rows.Err()
}

// A crashTest is one run, with tight limits that are raised when it reaches them.
type crashTest struct {
	*e2e.User
	aim               atomic.Value // the step that the model steers for, or "end"
	events            []flywheel.Event
	maxRounds, stops  int
	maxTokens, tokens int64
}

// model gives each reply a count of output tokens that names it.
func (c *crashTest) model(q *modeltest.Request) (reply modeltest.Reply) {
	aim, id := c.aim.Load(), q.Index+1
	acted := fmt.Sprintf("echo %d >>$OUT/acted; %s", id, stray)
	change, report := "+ 2", e2e.Claim("done")
	if aim == "rollback" {
		change = "- 1"
	}
	switch {
	case e2e.RoundOf(q) == 0 && aim == "end":
		reply = modeltest.Steps(q, q.Shell(acted), q.Answer(e2e.Achieved))
	case e2e.RoundOf(q) == 0:
		reply = modeltest.Steps(q, q.Shell(acted), q.Answer(e2e.Refused))
	case aim == "wait" && q.Step == 0:
		return modeltest.Fail(429, "later", "Retry-After", "600")
	default:
		reply = modeltest.Steps(q, q.Shell(acted+"echo $FLYWHEEL_ROUND >>$OUT/rounds; echo $(($(cat n) "+change+")) >$OUT/n && mv $OUT/n n"), q.Answer(report))
	}
	reply.Usage = modeltest.Usage{Input: 10_000, Output: int64(id)}
	return reply
}

// drive starts or resumes the run. It kills the program at the aim and returns
// the step that was hit, or else "" once the program has ended by itself.
func (c *crashTest) drive(aim string, delay time.Duration) (hit string) {
	args := []string{"resume"}
	var seen int64
	if len(c.events) > 0 {
		seen = c.events[len(c.events)-1].Seq
	} else {
		args = e2e.Builtin.Args("run", "Do it", "--check", stray+"test -s n", "--score", "cat n", "--target", ">=1", "--ratchet",
			"--max-reviews", "100000", "--max-stalled", "0", "--max-cost", "0", "--allow-write", c.Out)
	}
	c.aim.Store(aim)
	run := c.Start(append(args, "--max-rounds", strconv.Itoa(c.maxRounds), "--max-tokens", fmt.Sprint(c.maxTokens))...)
	var ended atomic.Bool
	go func() { run.Wait(); ended.Store(true) }()
	e2e.Await(c.T, "the step "+aim, func() bool {
		events, _ := journal(c.User, seen) // at first there is no store
		return ended.Load() || slices.Contains(steps(c.events, events), aim)
	})
	time.Sleep(delay)
	_ = run.Cmd.Process.Kill() // it may have ended
	e2e.Await(c.T, "the program's end", ended.Load)
	awaitNoProcess(c.User)

	before := c.events
	var err error
	if c.events, err = journal(c.User, 0); len(before) > 0 {
		e2e.Must(c.T, err)
		if len(c.events) < len(before) || !reflect.DeepEqual(c.events[:len(before)], before) {
			c.T.Fatal("events that were recorded are lost or changed")
		}
		c.StoreIsSound()
	}
	rounds := c.checkLimits(c.events[len(before):])
	switch code := run.Cmd.ProcessState.ExitCode(); {
	case code == -1:
		kinds := steps(before, c.events[len(before):])
		return kinds[len(kinds)-1]
	case code == 4, code == 2 && strings.Contains(run.Output(), "Raise it"):
		// The two limits take turns to be the nearer.
		c.stops++
		c.maxRounds, c.maxTokens = rounds+3+c.stops%2*20, c.tokens+500_000-int64(c.stops%2)*420_000
	case code != 0 || aim != "end":
		c.T.Fatalf("exit %d\n%s", code, run.Output())
	}
	return ""
}

func (c *crashTest) checkLimits(news []flywheel.Event) (rounds int) {
	for _, e := range news {
		if e.Round > c.maxRounds {
			c.T.Errorf("round %d passes the limit of %d", e.Round, c.maxRounds)
		}
		if e.Type == flywheel.EventUsage {
			if c.tokens >= c.maxTokens {
				c.T.Errorf("the model was asked with %d of %d tokens spent", c.tokens, c.maxTokens)
			}
			c.tokens += e.Usage.Tokens()
		}
	}
	if len(c.events) == 0 {
		return 0
	}
	return c.events[len(c.events)-1].Round
}

func (c *crashTest) checkHistory() {
	var started, ended int
	var from string
	paid := map[string]int{}
	for _, e := range c.events {
		switch e.Type {
		case flywheel.EventRoundStarted:
			e2e.Equal(c.T, "rounds ended before the next", ended, started)
			started, from = started+1, e.Checkpoint.Tree
			e2e.Equal(c.T, "the next round", e.Round, started)
		case flywheel.EventRoundEnded:
			ended++
		case flywheel.EventRolledBack:
			e2e.Equal(c.T, fmt.Sprint("the tree after the rollback of round ", e.Round), e.Checkpoint.Tree, from)
		case flywheel.EventUsage:
			paid[fmt.Sprint(e.Usage.OutputTokens)]++
		}
	}
	for id := range strings.FieldsSeq(c.AwaitNote("acted")) {
		e2e.Equal(c.T, "times that reply "+id+" was counted", paid[id], 1)
	}
	e2e.Equal(c.T, "rounds that were worked twice", c.Shell("sort $OUT/rounds | uniq -d"), "")
	e2e.Equal(c.T, "rounds with a checkpoint", c.Shell("git for-each-ref --format='%(refname)' refs/flywheel | grep -Ec '/[1-9][0-9]*$'"), strconv.Itoa(started))
	s := c.Status()
	e2e.Equal(c.T, "the outcome", fmt.Sprint(s.State, s.Rounds, s.Usage.Input+s.Usage.Output), fmt.Sprint("completed", ended, c.tokens))
	e2e.Equal(c.T, "damage and leftovers", c.Shell("git fsck --no-dangling; find .git -name '*.lock'; find $FLYWHEEL_HOME -name scratch"), "")
}

func TestKillsAtRandomMomentsLoseNothing(t *testing.T) {
	needProc(t)
	c := &crashTest{maxRounds: 3, maxTokens: 500_000}
	var server *modeltest.Server
	c.User, server = e2e.Builtin.User(t, c.model)
	c.Write("n", "1000\n")
	c.Commit()

	random := rand.New(rand.NewPCG(*killSeed, 0))
	hits := map[string]int{}
	var aims []crashAim
	for killed := 0; killed < *kills && !t.Failed(); {
		if len(aims) == 0 {
			aims = slices.Clone(crashAims)
			random.Shuffle(len(aims), func(i, j int) { aims[i], aims[j] = aims[j], aims[i] })
		}
		// Squared, so that short steps are hit on a fast machine too.
		share := random.Float64()
		if hit := c.drive(aims[0].step, time.Duration(share*share*float64(aims[0].spread))); hit != "" {
			hits[hit]++
			killed, aims = killed+1, aims[1:]
			if hit == "work" && random.IntN(3) == 0 { // only then is there a turn to salvage
				aims = slices.Insert(aims, 0, crashAim{"salvage", 10 * time.Millisecond})
			}
		}
	}
	for !t.Failed() && c.events[len(c.events)-1].Outcome != flywheel.OutcomeAccepted {
		c.drive("end", 0)
	}
	c.checkHistory()
	// Only a reply that was on its way at a kill can go uncounted.
	unpaid := (server.Sent().Input - c.Status().Usage.Input) / 10_000
	e2e.Equal(t, "at most one reply a kill is uncounted", unpaid >= 0 && unpaid <= int64(hits["work"]+hits["review"]), true)
	t.Logf("seed %d: %d rounds, %d stops at a limit, %d replies in flight; kills by step: %v", *killSeed, c.Status().Rounds, c.stops, unpaid, hits)
}
