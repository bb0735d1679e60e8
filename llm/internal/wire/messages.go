package wire

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/llm"
)

// Reply completes what a model wrote. Each call gets an id of its own, and
// native, unless it is nil, is kept for the named model.
func Reply(model string, m llm.Message, native any, truncated bool) (*llm.Reply, error) {
	m.Role = llm.RoleAssistant
	seen := map[string]bool{"": true}
	for i := range m.Calls {
		c := &m.Calls[i]
		if seen[c.ID] {
			c.ID = "call_" + rand.Text()
		}
		seen[c.ID] = true
		if cut := truncated && i == len(m.Calls)-1; c.Arguments == "" && !cut {
			c.Arguments = "{}" // a tool that takes none
		}
	}
	if native != nil {
		data, err := json.Marshal(native)
		if err != nil {
			return nil, err
		}
		m.Native = &llm.Native{Model: model, Data: data}
	}
	return &llm.Reply{Message: m, Truncated: truncated}, nil
}

// Native returns what the named model left with m, or else the zero value.
func Native[T any](model string, m llm.Message) (native T) {
	var v T
	if m.Native != nil && m.Native.Model == model && json.Unmarshal(m.Native.Data, &v) == nil {
		return v
	}
	return native
}

// Schema returns the schema of a tool's arguments, which no API lets be absent.
func Schema(t llm.Tool) json.RawMessage {
	if len(t.Schema) == 0 {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return t.Schema
}

var (
	plainID = regexp.MustCompile(`^[\w-]{1,64}$`)
	notName = regexp.MustCompile(`[^\w-]`)
)

// History returns a copy of a conversation without what APIs refuse: empty
// messages and results, arguments that are no object, odd names of tools, and
// missing call ids. If strict, ids are also made plain and unique. It always
// mends alike, so that the prompt cache holds.
func History(messages []llm.Message, strict bool) []llm.Message {
	var out []llm.Message
	seen := map[string]bool{}
	renamed := map[string][]string{}
	for _, m := range messages {
		if strings.TrimSpace(m.Text) == "" {
			if m.Text = ""; len(m.Calls)+len(m.Results) == 0 {
				continue
			}
		}
		m.Calls, m.Results = slices.Clone(m.Calls), slices.Clone(m.Results)
		if m.Role == llm.RoleAssistant {
			clear(renamed)
		}
		for i, c := range m.Calls {
			id := c.ID
			if id == "" || strict && (seen[id] || !plainID.MatchString(id)) {
				id = fmt.Sprintf("mended_%d_%d", len(out), i)
			}
			seen[id], renamed[c.ID] = true, append(renamed[c.ID], id)
			name := cmp.Or(notName.ReplaceAllString(c.Name, "_"), "unnamed")
			m.Calls[i] = llm.Call{ID: id, Name: name[:min(len(name), 64)], Arguments: object(c.Arguments)}
		}
		for i, r := range m.Results {
			if ids := renamed[r.CallID]; len(ids) > 0 {
				m.Results[i].CallID, renamed[r.CallID] = ids[0], ids[1:]
			}
			if strings.TrimSpace(r.Text) == "" {
				m.Results[i].Text = "(no output)"
			}
		}
		out = append(out, m)
	}
	return out
}

// object wraps arguments that are no JSON object, so the model still sees what it wrote.
func object(arguments string) string {
	if strings.HasPrefix(strings.TrimSpace(arguments), "{") && json.Valid([]byte(arguments)) {
		return arguments
	}
	data, _ := json.Marshal(map[string]string{"INVALID_JSON": arguments}) // strings always encode
	return string(data)
}
