package agent

import "context"

// An Extension adds to what an agent can do. Every field but Name is optional.
// Its functions are called for many sessions at once, and never for a sub-agent.
type Extension struct {
	Name string
	// Instructions are added to the system prompt.
	Instructions string
	Tools        []Tool
	// Pinned returns more of the system prompt, anew for each model call. No
	// compaction touches it.
	Pinned func(t *Turn) string
	// OnAttach is called once, by [New].
	OnAttach func(*Agent)
	// OnStart is called before a request's first step. An error ends the request.
	OnStart func(ctx context.Context, t *Turn) error
	// OnAnswer is called each time the model answers without calling a tool, and
	// after [Turn.Finish]. The request ends then, unless [Turn.Continue] has
	// queued a message.
	OnAnswer func(ctx context.Context, t *Turn, answer string) error
	// OnEnd is called once for each request, however it ended.
	OnEnd func(t *Turn, err error)
	// OnExternal is offered each event given to [Agent.Send], and reports
	// whether it accepts it.
	OnExternal func(External) bool
}

// An External is an event that the application sends to an agent's extensions.
type External struct {
	Name    string
	Session string
	// Request is the id of the request that it is for. Empty means the
	// session's next.
	Request string
	Data    any
}

// Send offers an event to each extension, and returns the names of those that
// accepted it.
func (a *Agent) Send(e External) (accepted []string) {
	for _, x := range a.extensions {
		if x.OnExternal != nil && x.OnExternal(e) {
			accepted = append(accepted, x.Name)
		}
	}
	return accepted
}
