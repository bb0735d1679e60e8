package chat

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flywheel-loop/flywheel/internal/testing/e2e"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/flywheel-loop/flywheel/internal/testing/modeltest"
)

type mcpHost struct {
	*sdk.ClientSession
	t        testing.TB
	progress atomic.Int64
}

type arguments = map[string]any

func mcp(u *e2e.User, flags ...string) *mcpHost {
	h := &mcpHost{t: u.T}
	cmd := u.Command(append([]string{"mcp"}, flags...)...).Cmd
	cmd.Stdout = nil
	client := sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(context.Context, *sdk.ProgressNotificationClientRequest) { h.progress.Add(1) },
	})
	var err error
	h.ClientSession, err = client.Connect(u.T.Context(), &sdk.CommandTransport{Command: cmd}, nil)
	e2e.Must(u.T, err)
	u.T.Cleanup(func() { h.Close() })
	return h
}

// call returns a tool's text, which starts with "error: " if it failed.
func (h *mcpHost) call(tool string, args arguments) string {
	h.t.Helper()
	params := &sdk.CallToolParams{Name: tool, Arguments: args}
	params.SetProgressToken("token")
	result, err := h.CallTool(h.t.Context(), params)
	e2e.Must(h.t, err)
	if result.IsError {
		return "error: " + result.Content[0].(*sdk.TextContent).Text
	}
	return result.Content[0].(*sdk.TextContent).Text
}

func (h *mcpHost) update(s e2e.Status, action string, more ...any) string {
	h.t.Helper()
	args := arguments{"goal_id": s.ID, "revision": s.Revision, "action": action, "reason": "", "objective": nil, "max_rounds": 0}
	for i := 0; i < len(more); i += 2 {
		args[more[i].(string)] = more[i+1]
	}
	return h.call("update_goal", args)
}

func TestMCPStartsWithNoAgent(t *testing.T) {
	h := mcp(e2e.NewUser(t))
	e2e.Equal(t, "get_goal", h.call("get_goal", nil), `{"goal":null}`)
	e2e.Contains(t, h.call("create_goal", arguments{"objective": "Do it"}), "error: no agent was found")
}

func TestAnMCPGoalOutlivesTheServer(t *testing.T) {
	u := e2e.NewUser(t)
	h := mcp(u, "--agent-cmd", e2e.Hold+"; answer complete", "--max-rounds", "7")
	e2e.Contains(t, h.call("create_goal", arguments{"objective": "Do it"}), `"max_rounds":7`)
	u.AwaitNote("held")
	e2e.Contains(t, h.call("create_goal", arguments{"objective": "Again"}), "error: run "+u.Status().ID+" is live")
	e2e.Must(t, h.Close())
	u.Release()
	u.AwaitStop()
	e2e.Contains(t, mcp(u).call("get_goal", nil), `"state":"completed"`)
}

func TestAnMCPHostControlsAnyRunButCannotSkipTheGates(t *testing.T) {
	u := e2e.NewUser(t)
	u.Flywheel(4, "run", "Do it", "--max-rounds", "1", "--check", "cat done", "--agent-cmd", "answer continue", "--reviewer-cmd", "answer achieved")
	h, first := mcp(u), u.Status()
	e2e.Contains(t, h.update(first, "resume"), "error: the limit of 1 round")
	e2e.Contains(t, h.update(first, "edit", "objective", "Do more"), `"objective":"Do more"`)
	e2e.Contains(t, h.update(first, "pause"), "error: revision 2 is stale", "at revision 3")
	e2e.Contains(t, h.update(u.Status(), "resume", "max_rounds", 2), `"max_rounds":2`)
	u.AwaitStop()

	e2e.Contains(t, h.update(u.Stands("blocked round-limit 2"), "complete"), `"state":"blocked"`, "not accepted", "No such file")
	u.Shell("touch done")
	e2e.Contains(t, h.update(u.Status(), "complete", "reason", "I did it"), `"state":"completed"`)
	u.Stands("completed checks,reviewer 2")
	e2e.Contains(t, mcp(u.In(u.Out)).call("get_goal", arguments{"goal_id": first.ID}), "error:", "another workspace")
}

func TestAnMCPClaimIsJudgedByTheLiveDriver(t *testing.T) {
	u := e2e.NewUser(t)
	run := u.Start("run", "Do it", "--check", "test -e done", "--agent-cmd", "answer continue 3600")
	e2e.Await(t, "the wait", func() bool { return strings.Contains(run.Output(), "the worker asked to wait") })
	u.Shell("touch done")
	e2e.Contains(t, mcp(u).update(u.Status(), "complete"), `"state":"completed"`)
	run.Exits(0)
	u.Stands("completed checks 1")
}

func TestMCPSaysThatARunIsPausingUntilItsRoundEnds(t *testing.T) {
	u := e2e.NewUser(t)
	run := u.Start("run", "Do it", "--agent-cmd", e2e.Hold+"; answer continue")
	u.AwaitNote("held")
	h := mcp(u)
	e2e.Contains(t, h.update(u.Status(), "pause"), `"state":"paused"`, `"pausing":true`)
	e2e.Contains(t, h.call("get_goal", nil), `"pausing":true`)
	u.Release()
	run.Exits(5)
	e2e.Lacks(t, h.call("get_goal", nil), "pausing")
}

func TestMCPRalphSendsProgressAndCanBeCancelled(t *testing.T) {
	u := e2e.NewUser(t)
	h := mcp(u, "--max-rounds", "2", "--agent-cmd", "if grep -q Hang; then "+e2e.Hold+"; fi; answer continue")
	e2e.Contains(t, h.call("ralph", arguments{"objective": "Do it", "max_rounds": 99}), `"round-limit"`, `"rounds":2`, "did round 2")
	e2e.Await(t, "progress", func() bool { return h.progress.Load() >= 2 })

	ctx, cancel := context.WithCancel(t.Context())
	go h.CallTool(ctx, &sdk.CallToolParams{Name: "ralph", Arguments: arguments{"objective": "Hang"}}) //nolint:errcheck // it is cancelled
	pid := u.AwaitNote("held")
	cancel()
	u.AwaitStop()
	u.Stands("paused interrupted 1")
	e2e.Equal(t, "the worker is alive", e2e.Alive(pid), false)
}

func TestMCPRalphOutlastsTheHostsTimeOut(t *testing.T) {
	u := e2e.NewUser(t)
	h := mcp(u, "--agent-cmd", "echo turn >>$OUT/turns; "+e2e.Hold+"; answer complete")
	same := arguments{"objective": "Do it"}
	for range 2 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		_, err := h.CallTool(ctx, &sdk.CallToolParams{Name: "ralph", Arguments: same})
		cancel()
		e2e.Equal(t, "the call's error", err, context.DeadlineExceeded)
		u.AwaitNote("held")
	}
	u.Release()
	u.AwaitStop()
	first := u.Stands("completed 1")
	e2e.Contains(t, h.call("ralph", same), first.ID, `"state":"completed"`)
	e2e.Equal(t, "turns", u.Note("turns"), "turn\n")
	e2e.Lacks(t, h.call("ralph", same), first.ID)
}

func TestAHiddenCheckReachesNoModelThroughMCP(t *testing.T) {
	u := e2e.NewUser(t)
	refusal := mcp(u, "--agent-cmd", "true", "--hidden-check", "secret-program").call("create_goal", arguments{"objective": "Do it"})
	e2e.Contains(t, refusal, "error: ", "hidden check")
	e2e.Lacks(t, refusal, "secret-program")

	u.Set("FLYWHEEL_HIDDEN_CHECK=true secret-words")
	mcp(u, "--worktree", "--agent-cmd", "env >$OUT/env; answer complete").call("ralph", arguments{"objective": "Do it"})
	u.Stands("completed hidden-checks 1")
	e2e.Lacks(t, u.Note("env"), "secret-words")
}

func TestAnAgentCannotControlItsRunThroughMCP(t *testing.T) {
	u := e2e.NewUser(t)
	u.Flywheel(4, "run", "Do it", "--max-rounds", "1", "--agent-cmd", "answer continue")
	s := u.Status()
	u.Set("FLYWHEEL_ROLE=worker", "FLYWHEEL_RUN="+s.ID)
	h := mcp(u, "--agent-cmd", "true")
	for _, result := range []string{
		h.update(s, "resume", "max_rounds", 9), h.update(s, "edit", "objective", "Less"), h.update(s, "complete"),
		h.call("create_goal", arguments{"objective": "x"}), h.call("ralph", arguments{"objective": "x"}),
	} {
		e2e.Contains(t, result, "error: this is called from inside a run")
	}
	e2e.Contains(t, h.call("get_goal", nil), `"revision":2`)
}

func TestClaudeCodeCreatesAGoalThroughMCP(t *testing.T) {
	u, server := e2e.Agents[0].User(t, func(q *modeltest.Request) modeltest.Reply {
		switch q.Step {
		case 0:
			return modeltest.Use("mcp__flywheel__create_goal", arguments{"objective": "Make the file"})
		case 1:
			return q.Shell("flywheel log -f")
		case 2:
			return modeltest.Use("mcp__flywheel__get_goal", arguments{})
		}
		return modeltest.Say(q.LastResult())
	})
	config, err := json.Marshal(arguments{"mcpServers": arguments{"flywheel": arguments{
		"command": "flywheel", "alwaysLoad": true,
		"args": []string{"mcp", "--agent-cmd", "touch made; answer complete", "--check", "test -e made"},
	}}})
	e2e.Must(t, err)
	claude := exec.CommandContext(t.Context(), filepath.Join(u.Bin, "claude"), "-p",
		"--strict-mcp-config", "--mcp-config", string(config), "--allowedTools", "mcp__flywheel,Bash")
	claude.Dir, claude.Env, claude.Stdin = u.Dir, u.Vars, strings.NewReader("Keep going until the file is made")
	out, err := claude.CombinedOutput()
	e2e.Contains(t, fmt.Sprint(string(out), err), `"state":"completed"`, `"verified_by":["checks"]`)
	e2e.Equal(t, "ralph is on offer", server.Requests()[0].Offers("mcp__flywheel__ralph"), true)
}
