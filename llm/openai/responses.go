package openai

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"

	"github.com/flywheel-loop/flywheel/llm"
	"github.com/flywheel-loop/flywheel/llm/internal/wire"
)

func (c client) respond(ctx context.Context, a *wire.Attempt, req llm.Request) (*llm.Reply, error) {
	service := responses.NewResponseService(c.connect(a)...)
	stream := service.NewStreaming(ctx, c.responseParams(req))
	defer stream.Close()
	var items []responses.ResponseOutputItemUnion
	var streamed, held int
	for stream.Next() {
		var chunk llm.Chunk
		e := stream.Current()
		switch e.Type {
		case "response.output_text.delta", "response.refusal.delta":
			chunk.Text = e.Delta
		case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
			chunk.Reasoning = e.Delta
		case "response.output_item.done":
			items = append(items, e.Item)
		case "error":
			return nil, wire.Failure(0, []byte(e.RawJSON()))
		case "response.completed", "response.incomplete", "response.failed":
			return c.responseReply(a, e.Type, e.Response, items)
		}
		// An item repeats its deltas, so only the larger sum counts.
		before := max(streamed, held)
		streamed, held = streamed+len(e.Delta), held+len(e.Item.RawJSON())
		a.Keep(max(streamed, held) - before)
		a.Emit(chunk)
	}
	return nil, streamError(stream.Err())
}

func (c client) responseReply(a *wire.Attempt, event string, r responses.Response, items []responses.ResponseOutputItemUnion) (*llm.Reply, error) {
	u := r.Usage
	a.Usage = llm.Usage{
		Input: u.InputTokens, Output: u.OutputTokens,
		CacheRead: u.InputTokensDetails.CachedTokens, CacheWrite: u.InputTokensDetails.CacheWriteTokens,
	}
	if event == "response.failed" {
		return nil, wire.Failure(0, []byte(r.Error.RawJSON()))
	}
	if r.IncompleteDetails.Reason == "content_filter" {
		return nil, filtered()
	}
	if len(r.Output) > len(items) {
		items = r.Output // an item that was cut off need not have had its own last event
	}
	var m llm.Message
	var texts []string
	var native []json.RawMessage
	for _, item := range items {
		switch item.Type {
		case "message":
			var text strings.Builder
			for _, part := range item.Content {
				text.WriteString(part.Text + part.Refusal)
			}
			texts = append(texts, text.String())
		case "function_call":
			var call struct{ Arguments string }
			if err := json.Unmarshal([]byte(item.RawJSON()), &call); err != nil {
				return nil, err
			}
			m.Calls = append(m.Calls, llm.Call{ID: item.CallID, Name: item.Name, Arguments: call.Arguments})
			// A call only marks its place, so that its arguments are not stored twice.
			place, _ := json.Marshal(object{"type": item.Type, "id": item.ID}) // strings always encode
			native = append(native, place)
			continue
		}
		native = append(native, json.RawMessage(item.RawJSON()))
	}
	m.Text = strings.Join(texts, "\n\n")
	return wire.Reply(c.name, m, native, event == "response.incomplete")
}

// noReasoning matches the models that refuse to be asked for encrypted reasoning.
var noReasoning = regexp.MustCompile(`^(ft:)?(gpt-[34]|chatgpt)|-chat`)

func (c client) responseParams(req llm.Request) responses.ResponseNewParams {
	p := responses.ResponseNewParams{Model: c.id, Store: param.NewOpt(false), PromptCacheKey: param.NewOpt(cacheKey(req))}
	if req.System != "" {
		p.Instructions = param.NewOpt(req.System)
	}
	if n := c.options.MaxOutputTokens; n > 0 {
		p.MaxOutputTokens = param.NewOpt(int64(n))
	}
	if !noReasoning.MatchString(c.id) {
		p.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	for _, t := range req.Tools {
		// Strict is the default here, and would make every argument required.
		p.Tools = append(p.Tools, param.Override[responses.ToolUnionParam](object{
			"type": "function", "name": t.Name, "description": t.Description, "parameters": wire.Schema(t), "strict": false,
		}))
	}
	for _, m := range wire.History(req.Messages, true) {
		for _, item := range c.items(m) {
			p.Input.OfInputItemList = append(p.Input.OfInputItemList, param.Override[responses.ResponseInputItemUnionParam](item))
		}
	}
	return p
}

// cacheKey is the same for requests that start alike, which routes them to one cache.
func cacheKey(req llm.Request) string {
	h := sha256.New()
	fmt.Fprintln(h, req.System)
	for _, t := range req.Tools {
		fmt.Fprintln(h, t.Name)
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:16])
}

func (c client) items(m llm.Message) (items []any) {
	if items, ok := replay(wire.Native[[]json.RawMessage](c.name, m), m.Calls); ok {
		return items
	}
	for _, r := range m.Results {
		items = append(items, object{"type": "function_call_output", "call_id": r.CallID, "output": r.Text})
	}
	if m.Text != "" {
		items = append(items, object{"type": "message", "role": role(m), "content": m.Text})
	}
	for _, call := range m.Calls {
		items = append(items, callItem(call))
	}
	return items
}

func callItem(c llm.Call) object {
	return object{"type": "function_call", "call_id": c.ID, "name": c.Name, "arguments": c.Arguments}
}

// replay returns a reply's own items, if the API will take them back. It ties
// each reasoning item to the next item by id, and has stored none of them.
func replay(native []json.RawMessage, calls []llm.Call) (items []any, ok bool) {
	whole := 0
	for _, raw := range native {
		var item struct {
			Type, ID  string
			Encrypted string `json:"encrypted_content"`
		}
		if json.Unmarshal(raw, &item) != nil || item.Type == "reasoning" && item.Encrypted == "" {
			return nil, false
		}
		if item.Type == "function_call" {
			if len(calls) == 0 {
				return nil, false
			}
			call := callItem(calls[0])
			if item.ID != "" {
				call["id"] = item.ID
			}
			items, calls = append(items, call), calls[1:]
		} else {
			items = append(items, raw)
		}
		if item.Type != "reasoning" {
			whole = len(items)
		}
	}
	return items[:whole], whole > 0 && len(calls) == 0
}

func role(m llm.Message) string {
	if m.Role == llm.RoleAssistant {
		return "assistant"
	}
	return "user"
}
