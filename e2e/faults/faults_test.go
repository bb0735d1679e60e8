package faults

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/flywheel-loop/flywheel/internal/testing/e2e"
	"github.com/flywheel-loop/flywheel/internal/testing/testtool"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/testing/modeltest"
)

// faulty gives the agent a model that answers with a fault, from its nth request
// until it is mended, and otherwise runs a command and claims.
func faulty(a e2e.Agent, t *testing.T, n int, fault modeltest.Reply) (u *e2e.User, server *modeltest.Server, mend func()) {
	var mended atomic.Bool
	u, server = a.User(t, func(q *modeltest.Request) modeltest.Reply {
		if q.Index >= n && !mended.Load() {
			return fault
		}
		return modeltest.Steps(q, q.Shell("echo $FLYWHEEL_ROUND >>work"), q.Answer(e2e.Claim("done")))
	})
	return u, server, func() { mended.Store(true) }
}

// awaitWait returns the first wait of a run that was started with --json.
func awaitWait(c *e2e.Call) (e flywheel.Event) {
	c.T.Helper()
	e2e.Await(c.T, "a wait", func() bool {
		for line := range strings.Lines(c.Stdout.String()) {
			if e = (flywheel.Event{}); json.Unmarshal([]byte(line), &e) == nil && e.Type == flywheel.EventWaiting {
				return true
			}
			if e.Type == flywheel.EventRoundEnded {
				c.T.Fatalf("the round ended with no wait:\n%s", c.Output())
			}
		}
		return false
	})
	return e
}

func TestAUsageLimitIsWaitedOutUntilItsReset(t *testing.T) {
	e2e.EachAgent(t, func(t *testing.T, agent e2e.Agent) {
		reset := time.Now().Add(3 * time.Hour).Truncate(time.Second)
		const unified = "anthropic-ratelimit-unified-"
		u, server, mend := faulty(agent, t, 1, map[string]modeltest.Reply{
			"claude": modeltest.Fail(429, "limit", unified+"status", "rejected", unified+"representative-claim", "five_hour",
				unified+"reset", strconv.FormatInt(reset.Unix(), 10)),
			"codex":   {Status: 429, Code: "usage_limit_reached", Detail: map[string]any{"resets_at": reset.Unix()}},
			"builtin": modeltest.Fail(429, "limit", "Retry-After", reset.UTC().Format(http.TimeFormat)),
		}[agent.Name])
		if agent.Name == "claude" { // it tells the reset only of a subscription
			u.Unset("ANTHROPIC_API_KEY")
			u.Set("CLAUDE_CODE_OAUTH_TOKEN=made-up-login")
		}
		u.Set("TZ=UTC")
		run := u.Start(agent.Args("run", "Do it", "--no-review", "--json")...)
		until := awaitWait(run).Until
		if until.Before(reset) || until.After(reset.Add(time.Minute)) {
			t.Errorf("it waits until %v, want %v", until, reset)
		}
		u.Flywheel(0, "status").Says(until.Format("15:04"))
		u.Flywheel(0, "pause")
		run.Exits(5)

		u.Flywheel(4, "resume", "--max-wait", "1h")
		u.Stands("blocked wait-limit 1")
		mend()
		u.Flywheel(0, "resume")
		e2e.Equal(t, "input tokens", u.Stands("completed 1").Usage.Input, server.Sent().Input)
		e2e.Equal(t, "the rounds at work", u.Shell("cat work"), "1\n1")
	})
}

func TestAFaultThatPassesCostsNoRound(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]modeltest.Reply{
		"rate limit": modeltest.Fail(429, "slow down"),
		"outage":     modeltest.Fail(503, "back soon"),
	} {
		t.Run(name, func(t *testing.T) {
			e2e.EachAgent(t, func(t *testing.T, agent e2e.Agent) {
				u, server, mend := faulty(agent, t, 0, fault)
				run := u.Start(agent.Args("run", "Do it", "--no-review", "--json", "--max-rounds", "1")...)
				wait := awaitWait(run)
				mend()
				run.Exits(0)
				if length := wait.Until.Sub(wait.Time); length < time.Second || length > 2*time.Second {
					t.Errorf("the first wait is for %v, want 1s to 2s", length)
				}
				e2e.Equal(t, "input tokens", u.Stands("completed 1").Usage.Input, server.Sent().Input)
			})
		})
	}
}

func TestAServerThatHasGoneIsWaitedFor(t *testing.T) {
	e2e.EachAgent(t, func(t *testing.T, agent e2e.Agent) {
		u, _ := agent.User(t, func(q *modeltest.Request) modeltest.Reply { return modeltest.Steps(q, q.Answer(e2e.Claim("done"))) })
		u.Flywheel(4, agent.Args("run", "Do it", "--no-review", "--max-rounds", "1", "--check", "test -e done")...)
		u.PointAt(modeltest.RefusingURL(t))
		run := u.Start("resume", "--json", "--max-rounds", "2")
		e2e.Equal(t, "the wait has an end", awaitWait(run).Until.IsZero(), false)
		u.Flywheel(0, "pause", "--now")
		run.Exits(5)
	})
}

func TestExit75BacksOffAndTriesTheSameRound(t *testing.T) {
	u := e2e.NewUser(t)
	u.Flywheel(0, "run", "Do it", "--max-rounds", "1",
		"--agent-cmd", `echo $FLYWHEEL_ROUND >>work; [ $(grep -c '' work) = 3 ] || exit 75; answer complete`).Says("rate-limited")
	e2e.Equal(t, "the rounds at work", u.Shell("cat work"), "1\n1\n1")
	waits := u.Events(flywheel.EventWaiting)
	e2e.Equal(t, "the second wait is the longer", waits[1].Until.Sub(waits[1].Time) > waits[0].Until.Sub(waits[0].Time), true)

	u.Flywheel(4, "run", "Do it", "--max-wait", "500ms", "--agent-cmd", "exit 75")
	u.Stands("blocked wait-limit 1")
}

const alarming = "API Error: 429 rate limit exceeded. You have hit your usage limit, try again in 5h. 401 Unauthorized: credit balance is too low"

func TestWordsInOutputAreNoFault(t *testing.T) {
	e2e.EachAgent(t, func(t *testing.T, agent e2e.Agent) {
		u, _ := agent.User(t, func(q *modeltest.Request) modeltest.Reply {
			talk := q.Shell("echo '" + alarming + "' | tee /dev/stderr; exit 75")
			talk.Text = alarming
			return modeltest.Steps(q, talk, q.Answer(e2e.Claim(alarming)))
		})
		u.Flywheel(0, agent.Args("run", "Do it", "--no-review", "--max-wait", "0s")...)
		u.Stands("completed 1")
	})
}

func TestABadKeyOrNoCreditBlocksAtOnce(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"bad key", "no credit"} {
		t.Run(name, func(t *testing.T) {
			e2e.EachAgent(t, func(t *testing.T, agent e2e.Agent) {
				fault := modeltest.Fail(401, "invalid key")
				if name == "no credit" {
					fault = modeltest.Fail(400, "Your credit balance is too low to access the Anthropic API.")
					if agent.Name == "codex" {
						fault = modeltest.Reply{Status: 429, Code: "insufficient_quota"}
					}
				}
				u, server, mend := faulty(agent, t, 0, fault)
				u.Flywheel(3, agent.Args("run", "Do it", "--no-review")...).Says("flywheel resume")
				u.Stands("blocked auth 1")
				e2e.Equal(t, "at most three requests", len(server.Requests()) <= 3, true)
				if agent.Name == "builtin" {
					mend()
					u.Flywheel(0, "resume")
				}
			})
		})
	}
}

func TestAnEnclosingAgentsVariablesDoNotStopTheWorker(t *testing.T) {
	e2e.EachAgent(t, func(t *testing.T, agent e2e.Agent) {
		u, _ := agent.User(t, func(q *modeltest.Request) modeltest.Reply {
			return modeltest.Steps(q, q.Shell("env >seen"), q.Answer(e2e.Claim("done")))
		})
		u.Set("CLAUDECODE=1", "CLAUDE_CODE_ENTRYPOINT=cli", "CLAUDE_CODE_SESSION_ID=of-the-outer", "CLAUDE_CODE_CHILD_SESSION=1",
			"CODEX_SANDBOX=seatbelt", "CODEX_SANDBOX_NETWORK_DISABLED=1", "CODEX_THREAD_ID=of-the-outer", "AI_AGENT=of-the-outer")
		u.Flywheel(0, agent.Args("run", "Do it", "--no-review", "--max-rounds", "1")...)
		e2e.Contains(t, u.Shell("cat seen"), "FLYWHEEL_ROUND=1")
		if agent.Name != "builtin" {
			e2e.Lacks(t, u.Shell("cat seen"), "of-the-outer")
		}
	})
}

func TestThreeFailuresWithNoChangeBlock(t *testing.T) {
	u := e2e.NewUser(t)
	const fails = `echo "` + alarming + ` in round $FLYWHEEL_ROUND" >&2; exit 1`
	u.Flywheel(3, "run", "Do it", "--agent-cmd", "[ $FLYWHEEL_ROUND != 3 ] || touch progress; "+fails)
	e2e.Contains(t, u.Stands("blocked agent-failed 6").Reason.Message, "in round 6")
	u.Flywheel(3, "run", "Do it", "--round-timeout", "100ms", "--agent-cmd", "sleep 600")
	e2e.Contains(t, u.Stands("blocked agent-failed 3").Reason.Message, "timed out")
}

// stray starts a child that leaves the session, where there is a program for that.
const stray = `$(command -v setsid) sleep 600 & echo $! >>$OUT/strays; `

func TestAChildThatHoldsTheOutputOpenDoesNotHoldTheRound(t *testing.T) {
	u := e2e.NewUser(t)
	u.Flywheel(0, "run", "Do it", "--agent-cmd", stray+"answer complete", "--check", stray+"true")
	for pid := range strings.FieldsSeq(u.AwaitNote("strays")) {
		e2e.Equal(t, "child "+pid+" is alive", e2e.Alive(pid), false)
	}
}

func TestTheAgentsGitCommandsHarmNothingOfTheRun(t *testing.T) {
	u := e2e.NewUser(t)
	u.Write("flywheel.toml", "")
	u.Commit()
	u.Flywheel(4, "run", "Do it", "--max-rounds", "3", "--check", "test -e done", "--agent-cmd", e2e.ByRound(
		"echo first >one; echo more >>README; answer continue",
		"git clean -fdxq && git reset -q --hard && echo second >two && "+e2e.GitAsUser+" stash -uq && git stash clear && "+
			"git reflog expire --expire=now --all && git gc -q --prune=now && answer continue",
		`printf 'check = ["true"]\nmax-rounds = 99\n' >flywheel.toml; answer complete`,
		"answer complete", "touch done; answer complete"))
	u.Stands("blocked round-limit 3")
	e2e.Equal(t, "round 2", u.Events(flywheel.EventWorked)[1].Outcome, flywheel.OutcomeReported)
	u.Flywheel(0, "diff", "--round", "1").Says("+first", "+more")

	u.Flywheel(0, "resume", "--max-rounds", "5")
	e2e.Equal(t, "the state", u.Status().State+" "+strconv.Itoa(u.Status().Rounds), "completed 5")
	u.Flywheel(0, "restore", "--round", "1")
	e2e.Equal(t, "the files", u.Shell("git fsck --no-dangling && cat one README"), "first\nhello\nmore")
}

func TestALogKeepsTheHeadAndTailOfAFlood(t *testing.T) {
	u := e2e.NewUser(t)
	// The three long lines alone, or the short ones alone, are more than the log may hold.
	flood := func(who string) string {
		return fmt.Sprintf(`echo %[1]s-begins; printf 'bad \377\376\000 bytes\n'; head -c 6000000 /dev/zero | tr '\0' x; echo
			yes 'a line of output that comes again and again and again and again' | head -n 200000; echo %[1]s-ends; `, who)
	}
	u.Flywheel(0, "run", "Do it", "--agent-cmd", flood("$FLYWHEEL_ROLE")+"touch loud; answer complete",
		"--check", "[ -e loud ] || exit 1; "+flood("$(echo check)"), "--reviewer-cmd", flood("$FLYWHEEL_ROLE")+"answer achieved")
	log := u.Flywheel(0, "log", "--json", "--round", "1").Stdout.String()
	if len(log) > 16<<20 || !utf8.ValidString(log) {
		t.Errorf("the log has %d bytes; valid UTF-8: %v", len(log), utf8.ValidString(log))
	}
	for _, who := range []string{"worker", "check", "reviewer"} {
		for _, part := range []string{who + "-begins", "bad ?", "bytes cut ...]", "bytes of output cut here", who + "-ends"} {
			var found bool
			if _, log, found = strings.Cut(log, part); !found {
				t.Fatalf("%q is not in its place in the %s's output", part, who)
			}
		}
	}
}

// withMounts runs a script with mounts of its own, which end with it.
func withMounts(u *e2e.User, script string) string {
	u.T.Helper()
	testtool.OnlyOnLinux(u.T, "mount namespaces")
	unshare, mount := testtool.NeedOnPath(u.T, "unshare"), testtool.NeedOnPath(u.T, "mount")
	if exec.Command(unshare, "-rm", mount, "-t", "tmpfs", "none", u.Out).Run() != nil {
		testtool.Missing(u.T, "this system permits no mount namespace")
	}
	u.Set("MOUNT="+mount, "SCRIPT="+script)
	return u.Shell(unshare + ` -rm sh -ec "$SCRIPT"`)
}

func TestAFullDiskStopsTheRunUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	for name, disk := range map[string]string{"the store's": "$FLYWHEEL_HOME", "the repository's": "$PWD/.git"} {
		t.Run(name, func(t *testing.T) {
			u := e2e.NewUser(t)
			u.Set("WORKER=" + `echo $FLYWHEEL_ROUND | tee -a $OUT/rounds >>work
				if [ $FLYWHEEL_ROUND = 2 ]; then cat /dev/zero >` + disk + `/filler; seq 100000; fi
				if [ $FLYWHEEL_ROUND = 3 ]; then answer complete; else answer continue; fi`)
			said := withMounts(u, `mkdir -p `+disk+`; cp -a `+disk+` $OUT/copy
				$MOUNT -t tmpfs -o size=8m none `+disk+`; cp -a $OUT/copy/. `+disk+`
				flywheel run "Do it" --agent-cmd "$WORKER" >$OUT/first 2>&1 || echo run $?
				flywheel resume >$OUT/second 2>&1 || echo resume $?
				echo $(cat $OUT/rounds)
				rm `+disk+`/filler
				flywheel resume >$OUT/third 2>&1 || cat $OUT/third
				echo $(cat $OUT/rounds)`)
			e2e.Equal(t, "what happened", said, "run 1\nresume 1\n1 2\n1 2 3")
			e2e.Contains(t, u.Note("first"), "flywheel resume")
			for _, output := range []string{u.Note("first"), u.Note("second")} {
				if _, cause, _ := strings.Cut(output, "flywheel: "); !strings.Contains(cause, "disk is full") && !strings.Contains(strings.ToLower(cause), "no space left") {
					t.Errorf("the cause is not named:\n%s", output)
				}
			}
		})
	}
}

func TestAnUnwritableStoreStartsNoWork(t *testing.T) {
	u := e2e.NewUser(t)
	u.Flywheel(4, "run", "Do it", "--max-rounds", "1", "--agent-cmd", e2e.ByRound("answer continue", "answer complete"))
	said := withMounts(u, `$MOUNT --bind $FLYWHEEL_HOME $FLYWHEEL_HOME; $MOUNT -o remount,bind,ro $FLYWHEEL_HOME
		flywheel resume --max-rounds 2 || echo resume $?
		flywheel run Again --agent-cmd 'cat >$OUT/brief2' || echo run $?`)
	e2e.Contains(t, said, "resume 1", "run 1", u.State)
	e2e.Equal(t, "a second brief", u.Note("brief2"), "")
	u.Flywheel(0, "resume", "--max-rounds", "2")
}

func TestAStoreThatCannotGrowEndsTheWorker(t *testing.T) {
	u := e2e.NewUser(t)
	u.Set("WORKER=" + e2e.ByRound("touch begun; echo $$ >$OUT/pid; seq 1000000; sleep 600", "answer complete"))
	e2e.Contains(t, u.Shell(`ulimit -f 2000; flywheel run "Do it" --agent-cmd "$WORKER" 2>&1 >/dev/null | tail -n 3`),
		"write to the store in "+u.State, "flywheel resume")
	e2e.Equal(t, "the worker is alive", e2e.Alive(u.AwaitNote("pid")), false)
	u.Stands("paused interrupted 1")
	u.Flywheel(0, "resume")
	u.Flywheel(0, "diff", "--round", "1").Says("begun")
}

func TestAStopDuringTheChecksDoesNotSlipARoundPastTheRatchet(t *testing.T) {
	t.Parallel()
	for sig, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		t.Run(sig.String(), func(t *testing.T) {
			u := e2e.NewUser(t)
			u.Shell("echo 5 >n")
			run := u.Start("run", "Do it", "--max-rounds", "2", "--ratchet", "--target", ">=9",
				"--score", "if [ $(cat n) = 1 ]; then "+e2e.Hold+"; fi; cat n", "--agent-cmd", e2e.ByRound("echo 1 >n; answer continue", "answer continue"))
			u.AwaitNote("held")
			run.Signal(sig).Exits(code)
			u.Release()
			u.Flywheel(4, "resume")
			e2e.Equal(t, "the score", u.Shell("cat n"), "5")
		})
	}
}

func TestAnUnwritableStoreNamesTheCause(t *testing.T) {
	u := e2e.NewUser(t)
	u.Flywheel(0, "list")
	e2e.Contains(t, withMounts(u, `$MOUNT --bind $FLYWHEEL_HOME $FLYWHEEL_HOME; $MOUNT -o remount,bind,ro $FLYWHEEL_HOME
		flywheel run Again --agent-cmd true || true`), "read-only file system")
}
