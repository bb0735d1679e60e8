// Package bridge puts what an agent does into the loop's terms.
package bridge

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/agent"
	"github.com/flywheel-loop/flywheel/llm"
)

// Observe returns a handler that passes an agent's events on to an observer.
func Observe(o flywheel.Observer) func(agent.Event) {
	return func(e agent.Event) {
		if e.Type == agent.EventUsage {
			o.Spent(flywheel.Usage{InputTokens: e.Usage.Input, OutputTokens: e.Usage.Output, CostUSD: e.Usage.CostUSD})
		} else {
			o.Activity(Activity(e))
		}
	}
}

// Activity returns an event as an entry of a transcript, or a sign of life.
func Activity(e agent.Event) flywheel.Activity {
	switch e.Type {
	case agent.EventMessage:
		return flywheel.Activity{Kind: flywheel.ActivityText, Text: e.Text}
	case agent.EventToolCall:
		return flywheel.Activity{Kind: flywheel.ActivityTool, Text: describe(e.Call)}
	case agent.EventToolResult:
		return flywheel.Activity{Kind: flywheel.ActivityOutput, Text: e.Result.Text}
	case agent.EventRetry:
		return flywheel.Activity{Kind: flywheel.ActivityNotice, Text: "trying again: " + e.Err.Error()}
	case agent.EventCompacted:
		return flywheel.Activity{Kind: flywheel.ActivityNotice, Text: "the conversation's old turns were summarised, to fit the context window"}
	case agent.EventProgress:
		return flywheel.Activity{Kind: flywheel.ActivityNotice, Text: e.Text}
	}
	return flywheel.Activity{}
}

// describe names a call by the argument that says the most.
func describe(call llm.Call) string {
	var arguments map[string]any
	_ = json.Unmarshal([]byte(call.Arguments), &arguments) // if not, they are shown as written
	for _, name := range []string{"command", "pattern", "path", "status", "achieved", "action", "objective", "task"} {
		if value, ok := arguments[name]; ok {
			return fmt.Sprintf("%s: %v", call.Name, value)
		}
	}
	return call.Name + ": " + call.Arguments
}

// Error returns a model's failure as the kind that the loop acts on.
func Error(err error) error {
	if err == nil {
		return nil
	}
	e, ok := errors.AsType[*llm.Error](err)
	if !ok {
		e = &llm.Error{Kind: err, Message: err.Error()} // a model of the user's own may return the bare kind
	}
	switch {
	case errors.Is(e, llm.ErrAuth):
		return fmt.Errorf("%w: %s", flywheel.ErrAuth, e.Message)
	case errors.Is(e, llm.ErrUnreachable):
		return fmt.Errorf("%w: %s", flywheel.ErrUnreachable, e.Message)
	case errors.Is(e, llm.ErrRateLimit), errors.Is(e, llm.ErrUnavailable):
		retry := &flywheel.RetryError{Err: err}
		if e.RetryAfter > 0 {
			retry.At = time.Now().Add(e.RetryAfter)
		}
		return retry
	}
	return err
}
