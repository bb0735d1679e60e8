// Package ralph is an extension with one tool, ralph, which runs a fresh-agent
// loop in the foreground of the turn that calls it. The workers see nothing of
// the parent's conversation, and the parent gets one bounded result.
package ralph

import (
	"context"
	"errors"
	"fmt"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/agent"
	"github.com/flywheel-loop/flywheel/internal/goalapi"
	"github.com/flywheel-loop/flywheel/internal/text"
	"github.com/flywheel-loop/flywheel/llm"
)

// Config describes the loops that the tool runs.
type Config struct {
	// MaxRounds caps a call, whatever the model asks for. The default is
	// [flywheel.DefaultMaxRounds].
	MaxRounds int
	// Open returns a new loop for one call, and if need be a function to call
	// when it is over. If the loop has no journal, the goal is created in
	// memory; if it has one, Open must have created the goal in it.
	Open func(ctx context.Context, spec flywheel.Spec) (loop *flywheel.Loop, done func(), err error)
}

const instructions = "Use ralph for large work that would outgrow one context and whose progress can be read back from the workspace. " +
	"Use it only when the user asks for work to go on until it is done; do small tasks yourself."

// New returns the extension. Only a turn that a person started may call the
// tool, so neither a loop's own workers nor a goal's rounds can.
func New(c Config) agent.Extension {
	return agent.Extension{Name: "ralph", Instructions: instructions, Tools: []agent.Tool{agent.NewTool("ralph", goalapi.RalphDescription, c.run)}}
}

func (c Config) run(ctx context.Context, in goalapi.Create) (none goalapi.Outcome, err error) {
	turn := agent.TurnOf(ctx)
	if turn.Request().Internal {
		return none, errors.New("only a turn that a person started may call ralph; do the work yourself")
	}
	if c.Open == nil {
		return none, errors.New("the ralph tool is not set up: its Config needs Open")
	}
	spec := flywheel.Spec{Objective: in.Objective, Mode: flywheel.ModeRalph, MaxRounds: goalapi.Rounds(in.MaxRounds, c.MaxRounds)}
	loop, done, err := c.Open(ctx, spec)
	if err != nil {
		return none, err
	}
	if done != nil {
		defer done()
	}
	if loop.Journal == nil {
		loop.Journal = flywheel.NewJournal()
		if _, err := flywheel.Create(ctx, loop.Journal, spec); err != nil {
			return none, err
		}
	}
	own := loop.OnEvent
	loop.OnEvent = func(e flywheel.Event) {
		if own != nil {
			own(e)
		}
		relay(turn, e)
	}
	state, err := loop.Run(ctx)
	return goalapi.OutcomeOf(state), err
}

// relay gives the parent's application the usage and a line a round. None of it
// reaches the parent's model.
func relay(turn *agent.Turn, e flywheel.Event) {
	switch {
	case e.Usage != nil:
		turn.Spend(llm.Usage{Input: e.Usage.InputTokens, Output: e.Usage.OutputTokens, CostUSD: e.Usage.CostUSD})
	case e.Type == flywheel.EventWorked && e.Report != nil:
		turn.Progress(fmt.Sprintf("round %d: %s", e.Round, text.Line(e.Report.Summary, 200)))
	default:
		turn.Progress("")
	}
}
