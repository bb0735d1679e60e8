package agent_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/flywheel-loop/flywheel/agent"
	"github.com/flywheel-loop/flywheel/llm"
	"github.com/flywheel-loop/flywheel/llm/llmtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type sum struct {
	A    int     `json:"a" jsonschema:"the first"`
	More []int   `json:"more,omitempty"`
	Note *string `json:"note,omitempty"`
}

var add = agent.NewTool("add", "Add numbers.", func(_ context.Context, in sum) (map[string]int, error) {
	if in.A < 0 {
		panic("negative")
	}
	for _, n := range in.More {
		in.A += n
	}
	return map[string]int{"sum": in.A}, nil
})

func newAgent(t *testing.T, c agent.Config) *agent.Agent {
	t.Helper()
	a, err := agent.New(c)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func run(t *testing.T, a *agent.Agent, session, text string) agent.Response {
	t.Helper()
	response, err := a.Run(t.Context(), agent.Request{Session: session, Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func lastRequest(m *llmtest.Model) llm.Request { return m.Requests()[len(m.Requests())-1] }

func lastMessage(req llm.Request) llm.Message { return req.Messages[len(req.Messages)-1] }

// checkPairs holds the rule by which providers refuse a history.
func checkPairs(t *testing.T, req llm.Request) {
	t.Helper()
	var open []llm.Call
	for i, m := range append(slices.Clone(req.Messages), llm.Message{}) {
		if !slices.EqualFunc(open, m.Results, func(c llm.Call, r llm.Result) bool { return c.ID == r.CallID }) {
			t.Fatalf("message %d has results %v for calls %v", i, m.Results, open)
		}
		open = m.Calls
	}
}

func TestEventsComeInOrder(t *testing.T) {
	var got []string
	var spent llm.Usage
	a := newAgent(t, agent.Config{
		Model: llmtest.New(llmtest.Call("add", `{"a":1,"more":[2],"note":null}`), llmtest.Say("It is 3")),
		Tools: []agent.Tool{add},
		OnEvent: func(e agent.Event) {
			got, spent = append(got, strings.TrimSpace(fmt.Sprint(e.Type, " ", e.Text, e.Result.Text))), spent.Plus(e.Usage)
		},
	})
	response := run(t, a, "s", "Add")
	want := []string{"started Add", "progress", "usage", "tool_call", `tool_result {"sum":3}`,
		"text It", "text is", "text 3", "usage", "message It is 3", "ended It is 3"}
	if !slices.Equal(got, want) || response.Text != "It is 3" || response.Usage != spent || spent.Output == 0 {
		t.Errorf("events %q and %+v, want %q and %+v", got, response, want, spent)
	}
}

func TestToolFaultsGoBackToTheModel(t *testing.T) {
	truncated := llmtest.Call("add", `{"a":1}`)
	truncated.Truncated = true
	for want, step := range map[string]llmtest.Step{
		"not a JSON object":  llmtest.Call("add", `{"a":`),
		`missing`:            llmtest.Call("add", ``),
		`integer`:            llmtest.Call("add", `{"a":"one"}`),
		`"b"`:                llmtest.Call("add", `{"a":1,"b":2}`),
		"the tools are: add": llmtest.Call("subtract", `{}`),
		"panicked: negative": llmtest.Call("add", `{"a":-1}`),
		"was not run":        truncated,
	} {
		model := llmtest.New(step, llmtest.Say("Sorry"))
		run(t, newAgent(t, agent.Config{Model: model, Tools: []agent.Tool{add}}), "s", "Add")
		if result := lastMessage(lastRequest(model)).Results[0]; !result.IsError || !strings.Contains(result.Text, want) {
			t.Errorf("result %+v, want an error with %q", result, want)
		}
	}
}

func TestEveryRequestIsBounded(t *testing.T) {
	n := 0
	nagging := agent.Extension{Name: "nag", OnAnswer: func(_ context.Context, t *agent.Turn, _ string) error {
		t.Continue("More")
		return nil
	}}
	for _, c := range []struct {
		want     error
		requests int
		script   func(llm.Request) llmtest.Step
	}{
		{agent.ErrStepLimit, 12, func(llm.Request) llmtest.Step { n++; return llmtest.Call("add", sum{A: n}) }},
		{agent.ErrInternalLimit, 4, func(llm.Request) llmtest.Step { return llmtest.Say("Done") }},
		{agent.ErrRepeating, 5, func(llm.Request) llmtest.Step { return llmtest.Call("add", sum{A: 1}) }},
		{agent.ErrRepeating, 10, func(req llm.Request) llmtest.Step { return llmtest.Call("add", sum{A: len(req.Messages) / 2 % 2}) }},
	} {
		model := llmtest.Func(c.script)
		a := newAgent(t, agent.Config{Model: model, Tools: []agent.Tool{add}, Extensions: []agent.Extension{nagging}, MaxSteps: 12, MaxInternal: 3})
		_, err := a.Run(t.Context(), agent.Request{Text: "Go"})
		if !errors.Is(err, c.want) || len(model.Requests()) != c.requests {
			t.Errorf("%v after %d requests, want %v after %d", err, len(model.Requests()), c.want, c.requests)
		}
		if nudged := strings.Contains(fmt.Sprint(lastRequest(model).Messages), "Do something different"); nudged != errors.Is(err, agent.ErrRepeating) {
			t.Errorf("%v: nudged is %v", err, nudged)
		}
	}
}

func TestAnAnswerThatIsCutOffGoesOn(t *testing.T) {
	model := llmtest.New(llmtest.Step{Text: "The first", Truncated: true}, llmtest.Say("half"))
	run(t, newAgent(t, agent.Config{Model: model}), "s", "Talk")
	if m := lastMessage(lastRequest(model)); !m.Internal || !strings.Contains(m.Text, "cut off") {
		t.Errorf("the model was told %+v", m)
	}
}

func TestCancellingLeavesAUsableHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		deaf := agent.NewTool("deaf", "", func(context.Context, struct{}) (string, error) { <-release; return "", nil })
		ran := false
		later := agent.NewTool("later", "", func(context.Context, struct{}) (string, error) { ran = true; return "", nil })
		model := llmtest.New(llmtest.Step{Hang: true}, llmtest.Step{Calls: []llm.Call{{Name: "deaf"}, {Name: "later"}}}, llmtest.Say("Hello"))
		a := newAgent(t, agent.Config{Model: model, Tools: []agent.Tool{deaf, later}})
		for range 2 {
			ctx, cancel := context.WithCancel(t.Context())
			go func() { synctest.Wait(); cancel() }()
			if _, err := a.Run(ctx, agent.Request{Text: "Go"}); !errors.Is(err, context.Canceled) {
				t.Fatal(err)
			}
		}
		run(t, a, "", "Again")
		checkPairs(t, lastRequest(model))
		if ran {
			t.Error("a tool started after the cancellation")
		}
	})
}

func TestSessionsRunAtOnceAndApart(t *testing.T) {
	const sessions = 20
	var together sync.WaitGroup
	together.Add(sessions)
	a := newAgent(t, agent.Config{Model: llmtest.Func(func(req llm.Request) llmtest.Step {
		if len(req.Messages) == 1 {
			together.Done()
			together.Wait()
		}
		return llmtest.Say(fmt.Sprint(req.Messages[0].Text, " ", len(req.Messages)))
	})})
	var all sync.WaitGroup
	for i := range sessions {
		all.Go(func() {
			name := fmt.Sprint("s", i)
			for _, want := range []string{name + " 1", name + " 3"} {
				if got, err := a.Run(t.Context(), agent.Request{Session: name, Text: name}); got.Text != want {
					t.Errorf("got %q and %v, want %q", got.Text, err, want)
				}
			}
		})
	}
	all.Wait()
}

func TestASubAgentSharesOnlyItsResult(t *testing.T) {
	child := llmtest.New(llmtest.Call("add", sum{A: 7}), llmtest.Say("Seven"))
	parent := llmtest.New(llmtest.Call("helper", `{"task":"Count"}`), llmtest.Say("Thanks"))
	hooks, usages := 0, 0
	a := newAgent(t, agent.Config{
		Model:     parent,
		SubAgents: []agent.SubAgent{{Name: "helper", System: "You count.", Model: child, Tools: []agent.Tool{add}}},
		Extensions: []agent.Extension{{
			Name: "x", Instructions: "Parent only", Tools: []agent.Tool{agent.NewTool("own", "", func(context.Context, struct{}) (string, error) { return "", nil })},
			OnStart: func(context.Context, *agent.Turn) error { hooks++; return nil },
		}},
		OnEvent: func(e agent.Event) {
			if e.Type == agent.EventUsage {
				usages++
			}
			if e.Call.Name == "add" {
				t.Errorf("the parent's stream has %+v", e)
			}
		},
	})
	run(t, a, "s", "A secret")
	first := child.Requests()[0]
	if first.System != "You count." || len(first.Tools) != 1 || len(first.Messages) != 1 || first.Messages[0].Text != "Count" {
		t.Errorf("the sub-agent was asked %+v", first)
	}
	if got := lastRequest(parent).Messages; len(got) != 3 || got[2].Results[0].Text != "Seven" || hooks != 1 || usages != 4 {
		t.Errorf("the parent has %+v, %d hooks and %d usages", got, hooks, usages)
	}
}

func TestNewRefusesABadConfig(t *testing.T) {
	for want, c := range map[string]agent.Config{
		"needs a Model": {},
		"two tools":     {Model: llmtest.New(), Tools: []agent.Tool{add}, SubAgents: []agent.SubAgent{{Name: "add"}}},
		"needs a Run":   {Model: llmtest.New(), Tools: []agent.Tool{{Name: "x"}}},
	} {
		if _, err := agent.New(c); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFileHistoryOutlastsACrash(t *testing.T) {
	t.Setenv("SOME_API_KEY", "sk-not-to-be-stored")
	dir := t.TempDir()
	model := llmtest.New(llmtest.Call("add", sum{A: 1}), llmtest.Say("One"), llmtest.Say("Back"), llmtest.Say("Still"))
	open := func() *agent.Agent {
		return newAgent(t, agent.Config{Model: model, Tools: []agent.Tool{add}, History: agent.FileHistory(dir)})
	}
	run(t, open(), "../a/b", "My key is sk-not-to-be-stored")

	// Cut the file in the middle of the tool's result.
	path := filepath.Join(dir, "..%2Fa%2Fb.jsonl")
	data, err := os.ReadFile(path)
	if err != nil || strings.Contains(string(data), "sk-not") {
		t.Fatalf("%v: %s", err, data)
	}
	if err := os.Truncate(path, int64(strings.Index(string(data), "call_id"))); err != nil {
		t.Fatal(err)
	}
	run(t, open(), "../a/b", "Second")
	run(t, open(), "../a/b", "Third")
	checkPairs(t, lastRequest(model))
	if got := lastRequest(model).Messages; len(got) != 6 || !got[2].Results[0].IsError {
		t.Errorf("the history is %+v", got)
	}
}

func TestARequestThatDidNotComeOffIsNotTakenUpAgain(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stop := agent.NewTool("stop", "Stop.", func(context.Context, struct{}) (string, error) { cancel(); return "", nil })
	model := llmtest.New(llmtest.Step{Err: &llm.Error{Kind: llm.ErrRequest}}, llmtest.Call("stop", "{}"), llmtest.Say("Hello"))
	a := newAgent(t, agent.Config{Model: model, Tools: []agent.Tool{stop}, History: agent.FileHistory(t.TempDir())})
	session := strings.Repeat("é", 300)
	for _, text := range []string{"refused", "stopped"} {
		if _, err := a.Run(ctx, agent.Request{Session: session, Text: text}); err == nil {
			t.Fatalf("%q has no error", text)
		}
	}
	run(t, a, session, "next")
	var said []string
	for _, m := range lastRequest(model).Messages {
		if m.Role == llm.RoleUser {
			said = append(said, m.Text)
		}
	}
	if len(said) != 3 || said[0] != "stopped" || !strings.Contains(said[1], "has stopped that request") {
		t.Errorf("the model was told %q", said)
	}
}

func TestNewRefusesAToolThatNoProviderTakes(t *testing.T) {
	model := llmtest.New()
	for want, tool := range map[string]agent.Tool{
		"needs a Name":   {Name: "a b", Run: add.Run},
		"needs a Schema": {Name: "a", Run: add.Run, Schema: []byte("{")},
		"take a struct":  agent.NewTool("a", "", func(_ context.Context, s string) (string, error) { return s, nil }),
	} {
		if _, err := agent.New(agent.Config{Model: model, Tools: []agent.Tool{tool}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	newAgent(t, agent.Config{Model: model, Tools: []agent.Tool{agent.NewTool("a", "", func(_ context.Context, in *sum) (int, error) { return in.A, nil })}})
}
