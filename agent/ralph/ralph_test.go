package ralph_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/agent"
	"github.com/flywheel-loop/flywheel/agent/ralph"
	"github.com/flywheel-loop/flywheel/agent/worker"
	"github.com/flywheel-loop/flywheel/llm"
	"github.com/flywheel-loop/flywheel/llm/llmtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var goOn = llmtest.Call("report_round", flywheel.Report{Status: flywheel.Continue, Summary: strings.Repeat("More. ", 100), NextSteps: []string{"Next"}})

// call has a parent call ralph, with a cap of 40, and returns the parent's history.
func call(ctx context.Context, t *testing.T, maxRounds int, workers llm.Model) ([]llm.Message, agent.Response, error) {
	t.Helper()
	history, open := agent.NewHistory(), 0
	var tool agent.Extension
	tool = ralph.New(ralph.Config{MaxRounds: 40, Open: func(context.Context, flywheel.Spec) (*flywheel.Loop, func(), error) {
		open++
		w := &worker.Worker{Config: agent.Config{Model: workers, Extensions: []agent.Extension{tool}}}
		return &flywheel.Loop{Worker: w}, func() { open-- }, nil
	}})
	parent := llmtest.New(llmtest.Call("ralph", map[string]any{"objective": "Port it", "max_rounds": maxRounds}), llmtest.Say("Over."))
	a, err := agent.New(agent.Config{Model: parent, System: "A secret rule", History: history, Extensions: []agent.Extension{tool}})
	if err != nil {
		t.Fatal(err)
	}
	response, ended := a.Run(ctx, agent.Request{Text: "A secret word"})
	messages, err := history.Load(ctx, "")
	if err != nil || open != 0 {
		t.Fatalf("%d loops are left open, %v", open, err)
	}
	return messages, response, ended
}

func TestTheParentGetsOneBoundedResult(t *testing.T) {
	for asked, rounds := range map[int]int{1: 1, 30: 30, 0: 40, 1000: 40} {
		workers := llmtest.Func(func(llm.Request) llmtest.Step { return goOn })
		messages, response, err := call(t.Context(), t, asked, workers)
		if err != nil || len(messages) != 4 || len(workers.Requests()) != rounds {
			t.Fatalf("asked for %d: %d messages, %d rounds, %v", asked, len(messages), len(workers.Requests()), err)
		}
		result := messages[2].Results[0].Text
		if len(result) > 1200 || !strings.Contains(result, fmt.Sprintf(`"rounds":%d,`, rounds)) || !strings.Contains(result, "not shown to be met") {
			t.Errorf("asked for %d: %s", asked, result)
		}
		if response.Usage.Output < int64(150*rounds) {
			t.Errorf("the workers' usage is not in %+v", response.Usage)
		}
		for _, req := range workers.Requests() {
			if all := fmt.Sprint(req.System, req.Messages); len(req.Messages) != 1 || strings.Contains(all, "A secret") || !strings.Contains(all, "Port it") {
				t.Fatalf("a worker was told %s", all)
			}
		}
	}
}

func TestAWorkerCannotCallIt(t *testing.T) {
	workers := llmtest.New(llmtest.Call("ralph", `{"objective":"Deeper"}`),
		llmtest.Call("report_round", flywheel.Report{Status: flywheel.Complete, Summary: "Done", Evidence: []string{"Seen"}}))
	messages, _, err := call(t.Context(), t, 0, workers)
	if err != nil || !strings.Contains(messages[2].Results[0].Text, "self-reported") {
		t.Fatalf("got %+v, %v", messages, err)
	}
	if r := workers.Requests()[1].Messages[2].Results[0]; !r.IsError || !strings.Contains(r.Text, "a person") {
		t.Errorf("the worker got %+v", r)
	}
}

func TestCancellingTheTurnPausesTheLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		go func() { synctest.Wait(); cancel() }()
		messages, _, err := call(ctx, t, 0, llmtest.New(goOn, llmtest.Step{Hang: true}))
		if !errors.Is(err, context.Canceled) || len(messages) != 4 || !strings.Contains(messages[2].Results[0].Text, `"state":"paused"`) {
			t.Errorf("got %+v, %v", messages, err)
		}
	})
}
