package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// A Tool is something that the model may call. [NewTool] makes one from a typed
// function.
type Tool struct {
	// Name has at most 64 letters, digits, underscores and dashes.
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments, an object.
	Schema json.RawMessage
	// Run gets the arguments as the model wrote them, and should return
	// promptly when ctx is done. An error, or a panic, goes back to the model.
	// A result is cut in the middle to 128 KiB, or to less if the results of one
	// reply would take more than a quarter of the context window.
	Run func(ctx context.Context, arguments json.RawMessage) (string, error)
}

// toolName is what every provider takes.
var toolName = regexp.MustCompile(`^[\w-]{1,64}$`)

func (t Tool) validate() error {
	var schema struct{ Type string }
	switch {
	case !toolName.MatchString(t.Name):
		return errors.New("needs a Name of at most 64 letters, digits, underscores and dashes")
	case t.Run == nil:
		return errors.New("needs a Run function")
	case t.Schema != nil && (json.Unmarshal(t.Schema, &schema) != nil || schema.Type != "object"):
		return errors.New(`needs a Schema of "type": "object"; with NewTool, take a struct`)
	}
	return nil
}

// NewTool returns a tool whose arguments are the fields of the struct In. A
// field is named by its json tag, optional if that has omitempty, and described
// by its jsonschema tag. Arguments that do not fit never reach run. Its result
// goes to the model as it is if it is a string, and else as JSON.
//
// NewTool panics if In has no JSON Schema, as a channel or a function has none.
func NewTool[In, Out any](name, description string, run func(context.Context, In) (Out, error)) Tool {
	schema, err := jsonschema.For[In](nil)
	var resolved *jsonschema.Resolved
	var encoded []byte
	if err == nil {
		simplify(schema)
		resolved, err = schema.Resolve(nil)
	}
	if err == nil {
		encoded, err = json.Marshal(schema)
	}
	if err != nil {
		panic(fmt.Sprintf("agent: the arguments of tool %s: %v", name, err))
	}
	return Tool{name, description, encoded, func(ctx context.Context, arguments json.RawMessage) (string, error) {
		var in In
		if err := decode(arguments, resolved, &in); err != nil {
			return "", fmt.Errorf("bad arguments for %s: %w", name, err)
		}
		out, err := run(ctx, in)
		if s, ok := any(out).(string); ok || err != nil {
			return s, err
		}
		var b bytes.Buffer
		enc := json.NewEncoder(&b)
		enc.SetEscapeHTML(false)
		err = enc.Encode(out)
		return string(bytes.TrimSpace(b.Bytes())), err
	}}
}

// simplify gives each argument one type, since some providers refuse a list,
// and a tool with no arguments an empty set of them, which some demand.
func simplify(s *jsonschema.Schema) {
	if s.Properties == nil {
		s.Properties = map[string]*jsonschema.Schema{}
	}
	for _, property := range append(slices.Collect(maps.Values(s.Properties)), s) {
		if len(property.Types) == 2 && property.Types[0] == "null" {
			property.Type, property.Types = property.Types[1], nil
		}
	}
}

func decode(arguments []byte, schema *jsonschema.Resolved, in any) error {
	if len(bytes.TrimSpace(arguments)) == 0 {
		arguments = []byte("{}")
	}
	var fields map[string]any
	if err := json.Unmarshal(arguments, &fields); err != nil {
		return fmt.Errorf("they are not a JSON object: %w", err)
	}
	// Models write null for what they mean to leave out.
	maps.DeleteFunc(fields, func(_ string, v any) bool { return v == nil })
	if err := schema.Validate(fields); err != nil {
		return err
	}
	return json.Unmarshal(arguments, in)
}
