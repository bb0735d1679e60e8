package agent

import (
	"context"
	"sync"

	"github.com/flywheel-loop/flywheel/llm"
)

// A Turn is a request under way, as extensions and tools see it. Its methods
// are safe for concurrent use.
type Turn struct {
	agent    *Agent
	request  Request
	messages []llm.Message
	repeats  repeats
	replied  bool // the model has, at least once
	warned   bool // of a provider that reports no usage
	// bytesPerToken is as the last model call showed it, or 0.
	bytesPerToken float64

	mu       sync.Mutex
	response Response
	queued   []string
	finished bool

	emitting sync.Mutex
	ended    bool
}

type turnKey struct{}

// TurnOf returns the turn that called a tool, given the tool's context. Outside
// a request it returns nil.
func TurnOf(ctx context.Context) *Turn {
	t, _ := ctx.Value(turnKey{}).(*Turn)
	return t
}

// Model returns the agent's model.
func (t *Turn) Model() llm.Model { return t.agent.config.Model }

// Request returns the request, with its ID filled in.
func (t *Turn) Request() Request { return t.request }

// Continue queues an internal message: when the model has answered, the request
// goes on with this text, which is not the user's.
func (t *Turn) Continue(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queued = append(t.queued, text)
}

// Finish ends the request once the tool calls under way have returned, without
// asking the model again. To an extension that is an answer like any other.
func (t *Turn) Finish() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.finished = true
}

func (t *Turn) finishing() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.finished
}

// Spend counts usage towards the request.
func (t *Turn) Spend(u llm.Usage) {
	t.mu.Lock()
	t.response.Usage = t.response.Usage.Plus(u)
	t.mu.Unlock()
	t.emit(Event{Type: EventUsage, Usage: u})
}

// Progress tells the application how a long tool call is going. The model does
// not see it.
func (t *Turn) Progress(text string) { t.emit(Event{Type: EventProgress, Text: text}) }

func (t *Turn) emit(e Event) {
	t.emitting.Lock()
	defer t.emitting.Unlock()
	if t.ended {
		return // from a tool that outlived its cancellation
	}
	e.Session, e.Request, t.ended = t.request.Session, t.request.ID, e.Type == EventEnded
	for _, handle := range []func(Event){t.agent.config.OnEvent, t.request.OnEvent} {
		if handle != nil {
			handle(e)
		}
	}
}

func (t *Turn) end(err error) Response {
	t.mu.Lock()
	response := t.response
	t.mu.Unlock()
	t.emit(Event{Type: EventEnded, Text: response.Text, Err: err})
	return response
}

// take returns, and clears, what tools and extensions have asked for.
func (t *Turn) take(answered bool) (queued []string, finished bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if answered || t.finished {
		queued, t.queued = t.queued, nil
	}
	finished, t.finished = t.finished, false
	return queued, finished
}
