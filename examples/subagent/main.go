// Subagent shows an agent handing a task to a sub-agent that has a typed tool.
// Both models are scripted, so it runs offline.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/flywheel-loop/flywheel/agent"
	"github.com/flywheel-loop/flywheel/llm"
	"github.com/flywheel-loop/flywheel/llm/llmtest"
)

type query struct {
	Item string `json:"item" jsonschema:"the name of the item"`
}

func inStock(_ context.Context, q query) (int, error) {
	return map[string]int{"bolts": 42}[q.Item], nil
}

func main() {
	clerk := agent.SubAgent{
		Name:        "clerk",
		Description: "Looks things up in the warehouse.",
		Tools:       []agent.Tool{agent.NewTool("in_stock", "Count an item.", inStock)},
		MaxSteps:    5,
		Model: llmtest.Func(func(req llm.Request) llmtest.Step {
			if results := req.Messages[len(req.Messages)-1].Results; results != nil {
				return llmtest.Say("There are " + results[0].Text + " bolts.")
			}
			return llmtest.Call("in_stock", query{Item: "bolts"})
		}),
	}

	a, err := agent.New(agent.Config{
		Model: llmtest.New(
			llmtest.Call("clerk", `{"task": "How many bolts do we have?"}`),
			llmtest.Say("Yes, the order of 40 can ship."),
		),
		SubAgents: []agent.SubAgent{clerk},
		// The parent hears of the clerk's result, but not of the clerk's own calls.
		OnEvent: func(e agent.Event) {
			if e.Type == agent.EventToolResult {
				fmt.Printf("%s: %s\n", e.Call.Name, e.Result.Text)
			}
		},
	})
	if err != nil {
		log.Fatal(err)
	}

	response, err := a.Run(context.Background(), agent.Request{Text: "Can we ship 40 bolts?"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(response.Text)
}
