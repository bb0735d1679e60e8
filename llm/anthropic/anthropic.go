// Package anthropic speaks Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/flywheel-loop/flywheel/llm"
	"github.com/flywheel-loop/flywheel/llm/internal/wire"
)

// New returns a model by its id, such as "claude-sonnet-4-6". It reads no
// environment variable: package provider does that.
func New(model string, o llm.Options) llm.Model {
	c := client{id: model, name: "anthropic/" + model, options: o}
	return wire.New(c.name, o, c.send)
}

type client struct {
	id, name string
	options  llm.Options
}

func (c client) send(ctx context.Context, a *wire.Attempt, req llm.Request) (*llm.Reply, error) {
	// The SDK adds the version itself.
	base := strings.TrimSuffix(strings.TrimRight(c.options.BaseURL, "/"), "/v1")
	// A bare service, unlike a client, looks for no credentials of its own.
	service := sdk.NewMessageService(
		option.WithBaseURL(cmp.Or(base, "https://api.anthropic.com")), option.WithAPIKey(c.options.APIKey),
		option.WithHTTPClient(a.Client()), option.WithMaxRetries(0))
	stream := service.NewStreaming(ctx, c.params(req))
	defer stream.Close()

	var drafts []*draft
	byIndex := map[int64]*draft{}
	var stop string
	var uncached int64
	// Counts are running totals, and an event may leave some out.
	count := func(input, read, write, output int64) {
		u := &a.Usage
		uncached, u.CacheRead, u.CacheWrite = cmp.Or(input, uncached), cmp.Or(read, u.CacheRead), cmp.Or(write, u.CacheWrite)
		u.Input, u.Output = uncached+u.CacheRead+u.CacheWrite, cmp.Or(output, u.Output)
	}
	for stream.Next() {
		var chunk llm.Chunk
		switch e := stream.Current(); e.Type {
		case "message_start":
			u := e.Message.Usage
			count(u.InputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens, u.OutputTokens)
		case "content_block_start":
			d := &draft{}
			if err := json.Unmarshal([]byte(e.ContentBlock.RawJSON()), &d.block); err != nil {
				return nil, err
			}
			a.Keep(len(e.RawJSON()))
			drafts, byIndex[e.Index] = append(drafts, d), d
			chunk.Text = d.Text
		case "content_block_delta":
			d := byIndex[e.Index]
			if d == nil {
				return nil, errors.New("a delta came for a block that never started")
			}
			more := e.Delta.Text + e.Delta.Thinking + e.Delta.PartialJSON
			a.Keep(len(more) + len(e.Delta.Signature))
			d.body.WriteString(more)
			d.signature.WriteString(e.Delta.Signature)
			chunk = llm.Chunk{Text: e.Delta.Text, Reasoning: e.Delta.Thinking}
		case "message_delta":
			stop = cmp.Or(string(e.Delta.StopReason), stop)
			count(e.Usage.InputTokens, e.Usage.CacheReadInputTokens, e.Usage.CacheCreationInputTokens, e.Usage.OutputTokens)
		case "message_stop":
			return c.reply(drafts, stop)
		}
		a.Emit(chunk)
	}
	if e, ok := errors.AsType[*sdk.Error](stream.Err()); ok {
		return nil, wire.Failure(0, []byte(e.RawJSON()))
	}
	return nil, stream.Err()
}

// A block is a piece of a reply. If there is thinking, [llm.Native] holds the
// list of them, as their order must be kept; a call there only marks its place.
type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	Thinking  string          `json:"thinking,omitempty"`
	Signature string          `json:"signature,omitempty"`
	Data      string          `json:"data,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
}

// A draft is a block that is still coming. The SDK's accumulator cannot hold
// arguments that are not valid JSON.
type draft struct {
	block
	body, signature strings.Builder
}

func (c client) reply(drafts []*draft, stop string) (*llm.Reply, error) {
	if stop == "refusal" {
		return nil, &llm.Error{Kind: llm.ErrRequest, Message: "the model declined to answer"}
	}
	truncated := stop == "max_tokens" || stop == "model_context_window_exceeded"
	var m llm.Message
	var blocks []block
	var text strings.Builder
	var thought bool
	for _, d := range drafts {
		b := d.block
		switch b.Type {
		case "text":
			b.Text += d.body.String()
			text.WriteString(b.Text)
		case "thinking", "redacted_thinking":
			b.Thinking += d.body.String()
			b.Signature += d.signature.String()
			if b.Signature+b.Data == "" {
				continue // cut off before it was signed, so the API would refuse it
			}
			thought = true
		case "tool_use":
			call := llm.Call{ID: b.ID, Name: b.Name, Arguments: d.body.String()}
			if call.Arguments == "" && string(b.Input) != "{}" {
				call.Arguments = string(b.Input) // a gateway may send it whole
			}
			m.Calls, b = append(m.Calls, call), block{Type: b.Type}
		}
		blocks = append(blocks, b)
	}
	m.Text = text.String()
	if !thought {
		return wire.Reply(c.name, m, nil, truncated)
	}
	return wire.Reply(c.name, m, blocks, truncated)
}
