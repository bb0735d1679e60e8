package realpackage

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/flywheel-loop/flywheel/internal/testing/e2e"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/testing/modeltest"
	"github.com/flywheel-loop/flywheel/internal/testing/testtool"
)

// mendingModel plays a worker that mends one fault a round and claims each time,
// and a reviewer whose verdict follows from what it finds in its copy.
func mendingModel(q *modeltest.Request) modeltest.Reply {
	n := e2e.RoundOf(q)
	if n == 0 {
		verdict := e2e.Refused
		if strings.Contains(q.LastResult(), "two faults") {
			verdict = e2e.Achieved
		}
		return modeltest.Steps(q, q.Shell("cat NOTES.md; touch reviewer-was-here; echo reviewer-private"), q.Answer(verdict))
	}
	work := map[int]string{
		1: e2e.ReplaceIn("list.go", "l.len -= 2", "l.len--"),
		2: e2e.ReplaceIn("list.go", "return l.root.next \\/\\/ back", "return l.root.prev"),
		3: "echo two faults > NOTES.md",
	}[n]
	return modeltest.Steps(q, q.Shell(fmt.Sprintf("%s; echo private-%d", work, n)), q.Answer(e2e.Claim(fmt.Sprintf("report-%d", n))))
}

func TestRealPackage(t *testing.T) {
	for _, agent := range slices.Concat(e2e.Agents, e2e.ACPAgents) {
		for _, mode := range []string{"ralph", "goal"} {
			t.Run(agent.Name+"/"+mode, func(t *testing.T) {
				mend(t, agent, mode, false, false)
			})
		}
	}
}

// Every agent, as root and as an ordinary user, takes some minutes, and must be asked for.
func TestRealPackageInTheStrictSandbox(t *testing.T) {
	for i, agent := range slices.Concat(e2e.Agents, e2e.ACPAgents) {
		for _, user := range []string{"this-user", "ordinary-user"} {
			t.Run(agent.Name+"/"+user, func(t *testing.T) {
				if i >= len(e2e.Agents) || user != "this-user" {
					testtool.OptIn(t, "FLYWHEEL_TEST_STRICT", "all, and run as root")
				}
				testtool.Sample(t, i+1)
				mend(t, agent, "goal", true, user != "this-user")
			})
		}
	}
}

var warmed sync.Once

// ordinaryCache returns a warm build cache of Go's that an ordinary user owns.
func ordinaryCache(u *e2e.User) string {
	dir := filepath.Join(e2e.BuildDir(), "go-build")
	warmed.Do(func() {
		u.Sh("/", "GOCACHE="+dir+" go test container/list")
		u.HandOver(dir)
	})
	return dir
}

func mend(t *testing.T, agent e2e.Agent, mode string, strict, ordinary bool) {
	u, server := agent.User(t, mendingModel)
	var flags []string
	if strict {
		flags = u.Strict()
	}
	u.CopyGoPackage("container/list")
	original := u.Shell("cat list.go")
	u.Shell(e2e.ReplaceIn("list.go", "l.len--", "l.len -= 2"))
	u.Shell(e2e.ReplaceIn("list.go", "return l.root.prev", "return l.root.next \\/\\/ back"))
	u.Commit()

	if ordinary {
		cache := ordinaryCache(u)
		u.Demote()
		u.Set("GOCACHE=" + cache)
	}
	run := u.Start(agent.Args(append(flags, "run", "Mend the package and note the faults in NOTES.md",
		"--mode", mode, "--check", "go test ./...", "--idle-timeout", "2m", "--json")...)...)
	run.Wait()
	// OpenCode has been seen to hang before a command. Flywheel rightly goes on to the next round, but the script cannot.
	if agent.Name == e2e.OpenCode.Name && strings.Contains(run.Output(), "no sign of life") && !strings.HasSuffix(t.Name(), "hang") {
		t.Run("after a hang", func(t *testing.T) { mend(t, agent, mode, strict, ordinary) })
		return
	}
	run.Exits(0)

	lines := strings.Split(strings.TrimSpace(run.Stdout.String()), "\n")
	var result e2e.Status
	e2e.Must(t, json.Unmarshal([]byte(lines[len(lines)-1]), &result))
	e2e.Equal(t, "the last line's type", result.Type, "result")
	e2e.Equal(t, "mode", result.Mode, mode)
	u.Stands("completed checks,original-tests,shortcuts,reviewer 3")
	ends := u.Events(flywheel.EventRoundEnded)
	e2e.Contains(t, ends[0].Message, "checks:")
	e2e.Contains(t, ends[1].Message, "reviewer: No notes.")
	e2e.Equal(t, "list.go", u.Shell("cat list.go"), original)
	e2e.Equal(t, "changes", u.Shell("git status --porcelain"), "M list.go\n?? NOTES.md")

	sent := server.Sent()
	e2e.Equal(t, "input tokens", result.Usage.Input, sent.Input)
	e2e.Equal(t, "output tokens", result.Usage.Output, sent.Output)
	checkMemory(t, server.Requests(), mode)
	u.LeftNoProcess()
}

// checkMemory holds what each side may know of earlier rounds and of the other.
func checkMemory(t *testing.T, requests []*modeltest.Request, mode string) {
	t.Helper()
	firsts := map[int]string{}
	for _, q := range requests {
		n := e2e.RoundOf(q)
		if n == 0 {
			e2e.Lacks(t, q.Text(), "private-1", "private-2", "private-3", "This is round")
			continue
		}
		e2e.Lacks(t, q.Text(), "reviewer-private", "independent reviewer.")
		if q.Step == 0 {
			firsts[n] = q.Text()
		}
	}
	e2e.Contains(t, firsts[2], "report-1", "--- FAIL")
	e2e.Contains(t, firsts[3], "report-2", "Write NOTES.md.")
	if mode == "ralph" {
		e2e.Lacks(t, firsts[2], "private-1")
		e2e.Lacks(t, firsts[3], "private-1", "private-2", "report-1", "This is round 2")
	} else {
		e2e.Contains(t, firsts[3], "private-1", "private-2", "report-1", "This is round 1")
	}
}
