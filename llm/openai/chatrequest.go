package openai

import (
	"slices"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"

	"github.com/flywheel-loop/flywheel/llm"
	"github.com/flywheel-loop/flywheel/llm/internal/wire"
)

func (c client) chatParams(req llm.Request) sdk.ChatCompletionNewParams {
	p := sdk.ChatCompletionNewParams{Model: c.id}
	p.StreamOptions.IncludeUsage = sdk.Bool(true)
	// DeepSeek's own default is too short to write a file with.
	if c.options.MaxOutputTokens > 0 || c.provider == "deepseek" {
		p.MaxTokens = sdk.Int(wire.MaxOutput(c.name, c.options))
	}
	for _, t := range req.Tools {
		p.Tools = append(p.Tools, param.Override[sdk.ChatCompletionToolUnionParam](object{
			"type": "function", "function": object{"name": t.Name, "description": t.Description, "parameters": wire.Schema(t)},
		}))
	}
	messages := c.chatMessages(req)
	if c.provider == "openrouter" && strings.HasPrefix(strings.TrimPrefix(c.id, "~"), "anthropic/") {
		markCache(messages)
	}
	for _, m := range messages {
		p.Messages = append(p.Messages, param.Override[sdk.ChatCompletionMessageParamUnion](m))
	}
	return p
}

func (c client) chatMessages(req llm.Request) (messages []object) {
	if req.System != "" {
		messages = append(messages, object{"role": "system", "content": req.System})
	}
	for _, m := range wire.History(req.Messages, false) {
		for _, r := range m.Results {
			messages = append(messages, object{"role": "tool", "tool_call_id": r.CallID, "content": r.Text})
		}
		switch n := len(messages); {
		case m.Role == llm.RoleAssistant:
			messages = append(messages, c.assistant(m))
		case m.Text == "":
		case n > 0 && messages[n-1]["role"] == "user":
			// Many chat templates insist that the roles take turns.
			messages[n-1]["content"] = messages[n-1]["content"].(string) + "\n\n" + m.Text
		default:
			messages = append(messages, object{"role": "user", "content": m.Text})
		}
	}
	return messages
}

func (c client) assistant(m llm.Message) object {
	message := object{"role": "assistant", "content": m.Text}
	if c.provider == "deepseek" {
		message["reasoning_content"] = "" // required, also on another model's messages
	}
	native := wire.Native[chatNative](c.name, m)
	for key, value := range native.Fields {
		message[key] = value
	}
	var calls []object
	for i, call := range m.Calls {
		o := object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}}
		if extra, ok := native.Extras[i]; ok {
			o["extra_content"] = extra
		} else if c.provider == "gemini" && i == 0 {
			// Google's stand-in for a call that Gemini did not sign.
			o["extra_content"] = object{"google": object{"thought_signature": "skip_thought_signature_validator"}}
		}
		calls = append(calls, o)
	}
	if len(calls) > 0 {
		message["tool_calls"] = calls
		if m.Text == "" {
			message["content"] = nil
		}
	}
	return message
}

// markCache marks the system text, the end of the conversation, and where the
// previous request ended.
func markCache(messages []object) {
	left := 2
	for i, m := range slices.Backward(messages) {
		end := m["role"] != "assistant" && (i == len(messages)-1 || messages[i+1]["role"] == "assistant")
		if m["role"] == "system" || end && left > 0 {
			m["content"] = []object{{"type": "text", "text": m["content"], "cache_control": object{"type": "ephemeral"}}}
			left--
		}
	}
}
