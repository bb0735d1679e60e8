package anthropic

import (
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/flywheel-loop/flywheel/llm"
	"github.com/flywheel-loop/flywheel/llm/internal/wire"
)

func (c client) params(req llm.Request) sdk.MessageNewParams {
	p := sdk.MessageNewParams{Model: c.id, MaxTokens: wire.MaxOutput(c.name, c.options)}
	if strings.TrimSpace(req.System) != "" {
		p.System = []sdk.TextBlockParam{{Text: req.System}}
	}
	for _, t := range req.Tools {
		tool := sdk.ToolParam{Name: t.Name, InputSchema: param.Override[sdk.ToolInputSchemaParam](wire.Schema(t))}
		if t.Description != "" {
			tool.Description = sdk.String(t.Description)
		}
		p.Tools = append(p.Tools, sdk.ToolUnionParam{OfTool: &tool})
	}
	for _, m := range wire.History(req.Messages, true) {
		var last sdk.MessageParam
		if n := len(p.Messages); n > 0 {
			last = p.Messages[n-1]
		}
		switch content := c.content(m); {
		case len(content) == 0:
		case m.Role == llm.RoleAssistant:
			p.Messages = append(p.Messages, sdk.NewAssistantMessage(content...))
		case last.OfUser != nil:
			last.OfUser.Content = append(last.OfUser.Content, content...)
		default:
			p.Messages = append(p.Messages, sdk.NewUserMessage(content...))
		}
	}
	markCache(&p)
	return p
}

func (c client) content(m llm.Message) (content []sdk.ContentBlockParamUnion) {
	for _, r := range m.Results {
		content = append(content, sdk.NewToolResultBlock(r.CallID, r.Text, r.IsError))
	}
	blocks := wire.Native[[]block](c.name, m)
	if len(blocks) == 0 {
		blocks = []block{{Type: "text", Text: m.Text}}
	}
	calls := m.Calls
	nextCall := func() {
		content = append(content, sdk.NewToolUseBlock(calls[0].ID, json.RawMessage(calls[0].Arguments), calls[0].Name))
		calls = calls[1:]
	}
	for _, b := range blocks {
		switch {
		case b.Type == "thinking":
			content = append(content, sdk.NewThinkingBlock(b.Signature, b.Thinking))
		case b.Type == "redacted_thinking":
			content = append(content, sdk.NewRedactedThinkingBlock(b.Data))
		case b.Type == "text" && strings.TrimSpace(b.Text) != "":
			content = append(content, sdk.NewTextBlock(b.Text))
		case b.Type == "tool_use" && len(calls) > 0:
			nextCall()
		}
	}
	for len(calls) > 0 {
		nextCall()
	}
	return content
}

// markCache sets the four marks that the API allows: after the tools, the
// system text and the last two user messages. The older of those is where the
// previous request ended; the API itself looks back only 20 blocks for it.
func markCache(p *sdk.MessageNewParams) {
	mark := sdk.NewCacheControlEphemeralParam()
	if n := len(p.Tools); n > 0 {
		p.Tools[n-1].OfTool.CacheControl = mark
	}
	if len(p.System) > 0 {
		p.System[0].CacheControl = mark
	}
	left := 2
	for _, m := range slices.Backward(p.Messages) {
		if user := m.OfUser; user != nil && left > 0 {
			if control := user.Content[len(user.Content)-1].GetCacheControl(); control != nil {
				*control = mark
			}
			left--
		}
	}
}
