package agent

import (
	"context"
	"slices"
	"sync"

	"github.com/flywheel-loop/flywheel/llm"
)

// A History keeps the messages of sessions. Calls for one session never overlap.
type History interface {
	// Load returns a session's messages, and none for a session that is new.
	Load(ctx context.Context, session string) ([]llm.Message, error)
	Append(ctx context.Context, session string, m llm.Message) error
	// Replace swaps all of a session's messages. With none it deletes the session.
	Replace(ctx context.Context, session string, messages []llm.Message) error
}

// NewHistory returns a history that lives in memory.
func NewHistory() History { return &memoryHistory{sessions: map[string][]llm.Message{}} }

type memoryHistory struct {
	mu       sync.Mutex
	sessions map[string][]llm.Message
}

func (h *memoryHistory) Load(_ context.Context, session string) ([]llm.Message, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.sessions[session]), nil
}

func (h *memoryHistory) Append(_ context.Context, session string, m llm.Message) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sessions[session] = append(h.sessions[session], m)
	return nil
}

func (h *memoryHistory) Replace(_ context.Context, session string, messages []llm.Message) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.sessions[session] = slices.Clone(messages); len(messages) == 0 {
		delete(h.sessions, session)
	}
	return nil
}

// repair pairs each call with a result, which a crash may have kept from being
// stored. Providers refuse a history that lacks one.
func repair(stored []llm.Message) (messages []llm.Message) {
	for i, m := range stored {
		messages = append(messages, m)
		if len(m.Calls) > 0 && (i+1 == len(stored) || stored[i+1].Role != llm.RoleTool) {
			results := llm.Message{Role: llm.RoleTool}
			for _, call := range m.Calls {
				results.Results = append(results.Results, llm.Result{CallID: call.ID, Text: interrupted, IsError: true})
			}
			messages = append(messages, results)
		}
	}
	return messages
}
