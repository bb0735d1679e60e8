// Package openai speaks OpenAI's Responses API, and the Chat Completions API
// that many other providers offer. It reads no environment variable: package
// provider does that.
package openai

import (
	"cmp"
	"errors"
	"strings"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/flywheel-loop/flywheel/llm"
	"github.com/flywheel-loop/flywheel/llm/internal/wire"
)

// New returns a model on the Responses API by its id, such as "gpt-5.5".
// OpenAI is asked not to store the conversation.
func New(model string, o llm.Options) llm.Model {
	o.BaseURL = cmp.Or(o.BaseURL, "https://api.openai.com/v1")
	c := client{id: model, name: "openai/" + model, options: o}
	return wire.New(c.name, o, c.respond)
}

// NewChat returns a model on the Chat Completions API at o.BaseURL, which must
// be set. The provider is the first part of the model's name; "deepseek",
// "gemini" and "openrouter" also select what is special to those.
func NewChat(provider, model string, o llm.Options) llm.Model {
	c := client{provider: provider, id: model, name: provider + "/" + model, options: o}
	return wire.New(c.name, o, c.chat)
}

type client struct {
	provider, id, name string
	options            llm.Options
}

type object = map[string]any

// connect returns the options for a bare service of the SDK. Its Client would
// add OpenAI's key and headers from the environment, whoever the provider is.
func (c client) connect(a *wire.Attempt) []option.RequestOption {
	options := []option.RequestOption{
		option.WithBaseURL(strings.TrimRight(c.options.BaseURL, "/") + "/"),
		option.WithHTTPClient(a.Client()), option.WithMaxRetries(0),
	}
	if c.options.APIKey != "" {
		options = append(options, option.WithAPIKey(c.options.APIKey))
	}
	return options
}

func streamError(err error) error {
	if e, ok := errors.AsType[*ssestream.StreamError](err); ok {
		return wire.Failure(0, e.Event.Data)
	}
	return err
}

func filtered() error {
	return &llm.Error{Kind: llm.ErrRequest, Message: "a content filter stopped the reply"}
}
