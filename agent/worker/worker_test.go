package worker_test

import (
	"os"
	"testing"

	"go.uber.org/goleak"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/agent"
	"github.com/flywheel-loop/flywheel/agent/worker"
	"github.com/flywheel-loop/flywheel/goal"
	"github.com/flywheel-loop/flywheel/llm/llmtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	goOn  = llmtest.Call("report_round", flywheel.Report{Status: flywheel.Continue, Summary: "Some", NextSteps: []string{"More"}})
	claim = llmtest.Call("report_round", flywheel.Report{Status: flywheel.Complete, Summary: "Done", Evidence: []string{"Seen"}})
)

func create(t *testing.T, spec flywheel.Spec) flywheel.Journal {
	t.Helper()
	j := flywheel.NewJournal()
	spec.Objective = "Port it"
	if _, err := flywheel.Create(t.Context(), j, spec); err != nil {
		t.Fatal(err)
	}
	return j
}

func run(t *testing.T, j flywheel.Journal, c agent.Config, want goal.State) {
	t.Helper()
	loop := flywheel.Loop{Journal: j, Worker: &worker.Worker{Config: c}}
	if s, err := loop.Run(t.Context()); err != nil || s.Goal.State != want {
		t.Fatalf("got %+v, %v", s.Goal, err)
	}
}

func TestANewWorkerContinuesAStoredConversation(t *testing.T) {
	for lost, messages := range map[bool]int{false: 4, true: 1} {
		dir, j := t.TempDir(), create(t, flywheel.Spec{Mode: flywheel.ModeGoal, MaxRounds: 1})
		run(t, j, agent.Config{Model: llmtest.New(goOn), History: agent.FileHistory(dir)}, goal.Blocked)
		if lost {
			dir = t.TempDir()
		}
		if _, err := flywheel.Control(t.Context(), j, flywheel.Command{Change: goal.Change{Action: goal.Resume, MaxRounds: 2}}); err != nil {
			t.Fatal(err)
		}
		model := llmtest.New(claim)
		run(t, j, agent.Config{Model: model, History: agent.FileHistory(dir)}, goal.Completed)
		if got := len(model.Requests()[0].Messages); got != messages {
			t.Errorf("lost: %t: %d messages, want %d", lost, got, messages)
		}
	}
}

func TestFreshRoundsLeaveOnlyTheLastConversation(t *testing.T) {
	dir := t.TempDir()
	run(t, create(t, flywheel.Spec{}), agent.Config{Model: llmtest.New(goOn, goOn, claim), History: agent.FileHistory(dir)}, goal.Completed)
	if files, err := os.ReadDir(dir); err != nil || len(files) != 1 {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestTheReplyThatReachesALimitStillCounts(t *testing.T) {
	limits := flywheel.DefaultLimits()
	limits.Tokens = 1
	run(t, create(t, flywheel.Spec{Limits: limits}), agent.Config{Model: llmtest.New(claim)}, goal.Completed)
}
