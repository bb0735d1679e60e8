// Ralph shows the loop as a library: a fresh agent each round, and a check that
// refuses a false claim. The model is scripted, so it runs offline. It needs git.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/agent"
	"github.com/flywheel-loop/flywheel/agent/coding"
	"github.com/flywheel-loop/flywheel/agent/worker"
	"github.com/flywheel-loop/flywheel/llm/llmtest"
	"github.com/flywheel-loop/flywheel/verify"
	"github.com/flywheel-loop/flywheel/workspace"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "ralph-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.Mkdir(dir+"/project", 0o755); err != nil {
		return err
	}
	ws, err := workspace.Open(ctx, dir+"/project", dir+"/state")
	if err != nil {
		return err
	}

	done := llmtest.Call("report_round", flywheel.Report{Status: flywheel.Complete, Summary: "Written", Evidence: []string{"answer.txt"}})
	model := llmtest.New(
		llmtest.Call("write", `{"path": "answer.txt", "content": "41\n"}`), done,
		llmtest.Call("write", `{"path": "answer.txt", "content": "42\n"}`), done,
	)

	loop := flywheel.Loop{
		Journal:   flywheel.NewJournal(),
		Workspace: ws,
		Worker: &worker.Worker{
			Config: agent.Config{Model: model},
			Equip:  func(t flywheel.Task) (agent.Extension, error) { return coding.New(t.Dir, coding.Options{}) },
		},
		Verifiers: []flywheel.Verifier{verify.Check{Command: "grep -qx 42 answer.txt"}},
		OnEvent: func(e flywheel.Event) {
			if e.Type == flywheel.EventRoundEnded {
				fmt.Printf("round %d: claim %s\n", e.Round, e.Outcome)
			}
		},
	}
	if _, err := flywheel.Create(ctx, loop.Journal, flywheel.Spec{Objective: "Write the answer to answer.txt", MaxRounds: 5}); err != nil {
		return err
	}
	state, err := loop.Run(ctx)
	if err != nil {
		return err
	}
	fmt.Println(state.Goal.State, "and verified by", state.VerifiedBy())
	return nil
}
