// Package llmtest has a scripted model, for tests and examples that run offline.
package llmtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/flywheel-loop/flywheel/llm"
)

// A Step is what the model does with one request.
type Step struct {
	Text string
	// Calls get an ID if they have none.
	Calls []llm.Call
	// Truncated marks the output as cut at the token limit.
	Truncated bool
	// Err fails the request.
	Err error
	// Hang says nothing until the request is cancelled.
	Hang bool
}

// Say answers with text.
func Say(text string) Step { return Step{Text: text} }

// Call calls a tool. Arguments that are a string go as they are, and any
// others as JSON.
func Call(tool string, arguments any) Step {
	raw, ok := arguments.(string)
	if !ok {
		data, err := json.Marshal(arguments)
		if err != nil {
			return Step{Err: err}
		}
		raw = string(data)
	}
	return Step{Calls: []llm.Call{{Name: tool, Arguments: raw}}}
}

// A Model is an [llm.Model] that follows a script. It counts a token for every
// four bytes, and knows no price.
type Model struct {
	// ContextWindow, if set, makes a longer request fail with [llm.ErrOverflow].
	ContextWindow int

	script   func(n int, req llm.Request) Step
	mu       sync.Mutex
	requests []llm.Request
}

// New returns a model that takes the steps in order, and fails after the last.
// An agent that compacts its history uses up a step for the summary.
func New(steps ...Step) *Model {
	return &Model{script: func(n int, _ llm.Request) Step {
		if n >= len(steps) {
			return Step{Err: errors.New("llmtest: the script has no more steps")}
		}
		return steps[n]
	}}
}

// Func returns a model that asks script for each step. The script may block, and
// is called concurrently if requests overlap.
func Func(script func(llm.Request) Step) *Model {
	return &Model{script: func(_ int, req llm.Request) Step { return script(req) }}
}

// Requests returns what the model has been asked, in order, but for requests that overflowed.
func (m *Model) Requests() []llm.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Info implements [llm.Model].
func (m *Model) Info() llm.Info {
	return llm.Info{Name: "llmtest/scripted", ContextWindow: m.ContextWindow}
}

// Stream implements [llm.Model]. Text comes word by word.
func (m *Model) Stream(ctx context.Context, req llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		reply, usage, err := m.reply(ctx, req)
		if err != nil {
			yield(llm.Chunk{}, err)
			return
		}
		for word := range strings.SplitAfterSeq(reply.Message.Text, " ") {
			if !yield(llm.Chunk{Text: word}, nil) {
				return
			}
		}
		yield(llm.Chunk{Usage: usage, Reply: reply}, nil)
	}
}

func (m *Model) reply(ctx context.Context, req llm.Request) (*llm.Reply, llm.Usage, error) {
	usage := llm.Usage{Input: tokens(req)}
	if m.ContextWindow > 0 && usage.Input > int64(m.ContextWindow) {
		return nil, usage, &llm.Error{Kind: llm.ErrOverflow, Message: fmt.Sprintf("%d tokens is over %d", usage.Input, m.ContextWindow)}
	}
	req.Messages = slices.Clone(req.Messages)
	m.mu.Lock()
	n := len(m.requests)
	m.requests = append(m.requests, req)
	m.mu.Unlock()

	step := m.script(n, req)
	if step.Hang {
		<-ctx.Done()
	}
	if err := errors.Join(context.Cause(ctx), step.Err); err != nil {
		return nil, usage, err
	}
	message := llm.Message{Role: llm.RoleAssistant, Text: step.Text, Calls: slices.Clone(step.Calls)}
	for i := range message.Calls {
		if message.Calls[i].ID == "" {
			message.Calls[i].ID = fmt.Sprintf("call_%d_%d", n, i)
		}
	}
	usage.Output = tokens(message)
	return &llm.Reply{Message: message, Truncated: step.Truncated}, usage, nil
}

func tokens(v any) int64 {
	data, _ := json.Marshal(v) // what cannot be encoded counts as nothing
	return int64(len(data)+3) / 4
}
