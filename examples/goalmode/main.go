// Goalmode shows a private reviewer sending an answer back until the goal is
// met. Both models are scripted, so it runs offline.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/agent"
	"github.com/flywheel-loop/flywheel/agent/goalmode"
	"github.com/flywheel-loop/flywheel/llm/llmtest"
)

func main() {
	drafter := llmtest.New(
		llmtest.Say("The implementation is written."),
		llmtest.Say("Implementation and tests are complete."),
	)
	reviewer := agent.SubAgent{
		Name:   "reviewer",
		System: "You are a strict code reviewer.",
		Model: llmtest.New(
			llmtest.Call("report_goal_evaluation", flywheel.Verdict{
				Summary:         "Tests missing",
				RemainingWork:   []string{"Add tests"},
				NextInstruction: "Add and run the tests.",
			}),
			llmtest.Call("report_goal_evaluation", flywheel.Verdict{Achieved: true, Summary: "Code and tests are there"}),
		),
	}

	a, err := agent.New(agent.Config{
		Model: drafter,
		Extensions: []agent.Extension{
			{Name: "house_style", Instructions: "Be brief."},
			goalmode.New(reviewer, 2),
		},
		OnEvent: func(e agent.Event) {
			switch e.Type {
			case agent.EventMessage:
				fmt.Println("Agent:", e.Text)
			case agent.EventInternal:
				fmt.Println("Continuing after private review")
			}
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	// Only this one request is held to its goal.
	accepted := a.Send(agent.External{Name: goalmode.Event, Session: "demo", Request: "parser"})
	fmt.Println("Accepted by:", accepted)

	response, err := a.Run(context.Background(), agent.Request{Session: "demo", ID: "parser", Text: "Write the parser, with tests."})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("Final answer:", response.Text)
}
