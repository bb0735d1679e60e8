package goaltools_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/agent"
	"github.com/flywheel-loop/flywheel/agent/goaltools"
	"github.com/flywheel-loop/flywheel/goal"
	"github.com/flywheel-loop/flywheel/llm"
	"github.com/flywheel-loop/flywheel/llm/llmtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const objective = "Finish the <migration> & say \"so\""

type args = map[string]any

// A chat is one session. Its model makes the call that a person's message spells
// out as "tool {arguments}", and takes its steps in rounds from the test.
type chat struct {
	*goaltools.Goals
	t       *testing.T
	agent   *agent.Agent
	model   *llmtest.Model
	steps   chan llmtest.Step
	round   func(llm.Request) llmtest.Step // if set, in place of steps
	closing llmtest.Step

	mu      sync.Mutex
	results []llm.Result
}

func newChat(t *testing.T, gc goaltools.Config, ac agent.Config) *chat {
	c := &chat{Goals: goaltools.New(gc), t: t, steps: make(chan llmtest.Step, 16), closing: llmtest.Say("Goodbye.")}
	c.model = llmtest.Func(c.script)
	if ac.Model == nil {
		ac.Model = c.model
	}
	ac.Extensions = append(ac.Extensions, c.Extension())
	ac.OnEvent = func(e agent.Event) {
		if e.Type == agent.EventToolResult {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.results = append(c.results, e.Result)
		}
	}
	var err error
	c.agent, err = agent.New(ac)
	c.must(err)
	t.Cleanup(c.Close)
	return c
}

// bubble runs a test in which a deadlock fails at once.
func bubble(t *testing.T, like *flywheel.Loop, test func(*testing.T, *chat)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, newChat(t, goaltools.Config{Keeper: goaltools.InMemory(like)}, agent.Config{}))
	})
}

func asked(req llm.Request) llm.Message {
	for i := len(req.Messages) - 1; ; i-- {
		if req.Messages[i].Role == llm.RoleUser {
			return req.Messages[i]
		}
	}
}

func (c *chat) script(req llm.Request) llmtest.Step {
	switch m := asked(req); {
	case strings.Contains(m.Text, "closing message"):
		return c.closing
	case m.Internal && c.round != nil:
		return c.round(req)
	case m.Internal:
		select {
		case step := <-c.steps:
			return step
		default:
			return llmtest.Step{Hang: true}
		}
	case m.Text == "hang":
		return llmtest.Step{Hang: true}
	case strings.Contains(m.Text, " {") && req.Messages[len(req.Messages)-1].Role == llm.RoleUser:
		tool, arguments, _ := strings.Cut(m.Text, " ")
		return llmtest.Call(tool, arguments)
	}
	return llmtest.Say("Yes.")
}

func (c *chat) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// call has a person's turn call a tool.
func (c *chat) call(tool string, arguments args) (result llm.Result) {
	c.t.Helper()
	data, err := json.Marshal(arguments)
	c.must(err)
	_, err = c.agent.Run(c.t.Context(), agent.Request{Session: "s", Text: tool + " " + string(data), OnEvent: func(e agent.Event) {
		if e.Type == agent.EventToolResult {
			result = e.Result
		}
	}})
	c.must(err)
	return result
}

// change returns the arguments of update_goal, with the unused ones filled in.
func (c *chat) change(action string, more ...any) args {
	g := c.state().Goal
	a := args{"goal_id": g.ID, "revision": g.Revision, "action": action, "reason": "", "objective": "", "max_rounds": 0}
	for i := 0; i < len(more); i += 2 {
		a[more[i].(string)] = more[i+1]
	}
	return a
}

func (c *chat) update(action string, more ...any) llm.Result {
	c.t.Helper()
	return c.call("update_goal", c.change(action, more...))
}

func (c *chat) claim() llmtest.Step { return llmtest.Call("update_goal", c.change("complete")) }

// create makes a goal whose first round waits for release.
func (c *chat) create(maxRounds int) (release func()) {
	c.t.Helper()
	release = c.Hold("s")
	expect(c.t, c.call("create_goal", args{"objective": objective, "max_rounds": maxRounds}), false, `"armed"`)
	return release
}

func (c *chat) control(action goal.Action) flywheel.State {
	c.t.Helper()
	s, err := c.Control(c.t.Context(), "s", flywheel.Command{Change: goal.Change{Action: action}})
	c.must(err)
	return s
}

func (c *chat) state() flywheel.State {
	s, err := c.Get(c.t.Context(), "s")
	if err != nil {
		c.t.Error(err)
	}
	return s
}

// ends waits for the goal to stop. The want is its state and its reason's code.
func (c *chat) ends(want string, rounds int) {
	c.t.Helper()
	s, err := c.Wait(c.t.Context(), "s")
	c.must(err)
	got := string(s.Goal.State)
	if s.Goal.Reason != nil {
		got += " " + string(s.Goal.Reason.Code)
	}
	if got != want || s.Goal.Rounds != rounds {
		c.t.Fatalf("the goal is %s after %d rounds, want %s after %d", got, s.Goal.Rounds, want, rounds)
	}
}

// prompts returns the model's requests that answer a message with this in it.
func (c *chat) prompts(part string) (found []llm.Request) {
	for _, req := range c.model.Requests() {
		if strings.Contains(asked(req).Text, part) {
			found = append(found, req)
		}
	}
	return found
}

func expect(t *testing.T, r llm.Result, isError bool, part string) {
	t.Helper()
	if r.IsError != isError || !strings.Contains(r.Text, part) {
		t.Errorf("got %+v, want an error: %t, with %q", r, isError, part)
	}
}

// A gate judges claims.
type gate struct {
	name   string
	fails  atomic.Bool
	during func(context.Context) error
}

func (g *gate) Rule() string { return "the " + g.name + " gate passes" }

func (g *gate) Verify(ctx context.Context, in flywheel.Inspection) (_ []flywheel.Result, err error) {
	if in.Claim == nil {
		return nil, nil
	}
	if g.during != nil {
		err = g.during(ctx)
	}
	if g.fails.Load() {
		return []flywheel.Result{{Gate: g.name, Status: flywheel.Failed, Summary: "it is red"}}, err
	}
	return []flywheel.Result{{Gate: g.name, Status: flywheel.Passed}}, err
}

func gated(g *gate) *flywheel.Loop { return &flywheel.Loop{Verifiers: []flywheel.Verifier{g}} }
