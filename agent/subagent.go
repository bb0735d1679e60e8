package agent

import (
	"context"
	"fmt"

	"github.com/flywheel-loop/flywheel/llm"
)

// A SubAgent is an agent that another can hand a task to, by calling a tool of
// its name. Each task runs with a history of its own and only these tools, and
// the parent sees only the result.
type SubAgent struct {
	// Name and Description are what the parent's model is told.
	Name, Description string
	System            string
	// Model is the parent's by default.
	Model llm.Model
	Tools []Tool
	// MaxSteps caps the model calls of one task. The default is 100.
	MaxSteps int
}

type subTask struct {
	Task string `json:"task" jsonschema:"all that it needs to know: it sees nothing of this conversation"`
}

func (s SubAgent) tool(parent llm.Model) (Tool, error) {
	config := Config{Model: s.Model, System: s.System, Tools: s.Tools, MaxSteps: s.MaxSteps}
	if config.Model == nil {
		config.Model = parent
	}
	if _, err := New(config); err != nil {
		return Tool{}, fmt.Errorf("sub-agent %s: %w", s.Name, err)
	}
	return NewTool(s.Name, s.Description, func(ctx context.Context, in subTask) (string, error) {
		child, err := New(config)
		if err != nil {
			return "", err
		}
		parent := TurnOf(ctx)
		response, err := child.Run(ctx, Request{Text: in.Task, Internal: true, OnEvent: func(e Event) {
			if e.Type == EventUsage {
				parent.Spend(e.Usage)
			} else {
				parent.Progress("")
			}
		}})
		return response.Text, err
	}), nil
}
