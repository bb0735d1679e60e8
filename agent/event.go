package agent

import "github.com/flywheel-loop/flywheel/llm"

// An Event is something that happened during a request.
type Event struct {
	Type             EventType
	Session, Request string

	Text   string
	Call   llm.Call
	Result llm.Result
	Usage  llm.Usage
	Err    error
}

// EventType names a kind of [Event]. More may be added.
type EventType string

// The event types, each with the fields that it sets.
const (
	EventStarted    EventType = "started"          // Text: the request
	EventText       EventType = "text"             // Text: the next piece of the model's message
	EventReasoning  EventType = "reasoning"        // Text: the next piece of its reasoning
	EventMessage    EventType = "message"          // Text: the model's message, now whole
	EventToolCall   EventType = "tool_call"        // Call
	EventToolResult EventType = "tool_result"      // Call, Result
	EventUsage      EventType = "usage"            // Usage: adds to what came before
	EventRetry      EventType = "retry"            // Err; the pieces since the last message are void
	EventInternal   EventType = "internal_message" // Text: the request goes on with this message
	EventCompacted  EventType = "compacted"        // Text: the summary that took the place of old turns
	EventProgress   EventType = "progress"         // Text, if any: a sign of life, or a tool's word on its work
	EventEnded      EventType = "ended"            // Text: the answer; Err
)
