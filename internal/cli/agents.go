package cli

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/text"
	"github.com/flywheel-loop/flywheel/internal/worker/acp"
	"github.com/flywheel-loop/flywheel/internal/worker/claude"
	"github.com/flywheel-loop/flywheel/internal/worker/codex"
	"github.com/flywheel-loop/flywheel/internal/worker/command"
	"github.com/flywheel-loop/flywheel/llm"
	"github.com/flywheel-loop/flywheel/llm/provider"
)

// An agentChoice is a named agent or a shell command.
type agentChoice struct {
	Name    string   `json:"name,omitempty"`
	Command string   `json:"command,omitempty"`
	Model   string   `json:"model,omitempty"`
	Args    []string `json:"args,omitempty"`

	BaseURL       string `json:"base_url,omitempty"`
	Price         string `json:"price,omitempty"`
	ContextWindow int    `json:"context_window,omitempty"`
}

func (c agentChoice) chosen() bool { return c.Name != "" || c.Command != "" }

// An agentCLI is another maker's agent that can be chosen by name.
type agentCLI struct {
	name, install, permissions string
	// open also reports whether the worker will tell its cost.
	open func(c agentChoice, p *llm.Price, tempDir string) (w flywheel.Worker, tellsCost bool)
}

// agentCLIs is in order of preference.
var agentCLIs = []agentCLI{
	{"claude", "npm install -g @anthropic-ai/claude-code", claude.Permissions, func(c agentChoice, _ *llm.Price, _ string) (flywheel.Worker, bool) {
		return claude.Worker{Model: c.Model, Args: c.Args}, true
	}},
	{"codex", "npm install -g @openai/codex", codex.Permissions, func(c agentChoice, p *llm.Price, _ string) (flywheel.Worker, bool) {
		return codex.Worker{Model: c.Model, Args: c.Args, Price: p}, p != nil
	}},
	{"gemini", "npm install -g @google/gemini-cli", acp.Permissions, func(c agentChoice, _ *llm.Price, tempDir string) (flywheel.Worker, bool) {
		w := acp.Gemini(c.Model, c.Args)
		w.TempDir = tempDir
		return w, false
	}},
	{"opencode", "npm install -g opencode-ai", acp.Permissions, func(c agentChoice, _ *llm.Price, tempDir string) (flywheel.Worker, bool) {
		w := acp.OpenCode(c.Model, c.Args)
		w.TempDir = tempDir
		return w, true
	}},
}

func agentNames() string {
	var names []string
	for _, k := range agentCLIs {
		names = append(names, k.name)
	}
	return strings.Join(append(names, builtin, "acp:COMMAND"), ", ")
}

func (k agentCLI) installed() bool {
	_, err := exec.LookPath(k.name)
	return err == nil
}

// A runner is a choice of agent made ready to work.
type runner struct {
	flywheel.Worker
	description            string
	tellsTokens, tellsCost bool
}

// open makes the agent. Folder is for the run's private files.
func (s *settings) open(c agentChoice, folder string) (runner, error) {
	tempDir := filepath.Join(folder, "scratch")
	switch {
	case c.Name == builtin:
		return s.openBuiltin(c, folder)
	case c.BaseURL != "" || c.ContextWindow != 0 || c.Price != "" && c.Name != "codex":
		return runner{}, usagef("--base-url, --context-window and --price are for the built-in agent; add --agent builtin, or leave them out")
	case c.Command != "":
		return runner{
			Worker:      command.Worker{Command: c.Command, Args: c.Args, TempDir: tempDir},
			description: "`" + text.Line(c.Command, 100) + "`, which " + command.Permissions,
		}, nil
	}
	if server, ok := strings.CutPrefix(c.Name, "acp:"); ok && strings.TrimSpace(server) != "" {
		w := acp.Worker{Command: server, Model: c.Model, Args: c.Args, TempDir: tempDir}
		return runner{w, "`" + text.Line(server, 100) + "`, which " + acp.Permissions, true, false}, nil
	}
	i := slices.IndexFunc(agentCLIs, func(k agentCLI) bool { return k.name == c.Name })
	if i < 0 {
		return runner{}, usagef("there is no agent named %q; choose one of %s, or give a command with --agent-cmd", c.Name, agentNames())
	}
	k := agentCLIs[i]
	if !k.installed() {
		return runner{}, usagef("%s is not on PATH; install it with '%s'", k.name, k.install)
	}
	name := k.name
	if c.Model != "" {
		name += " (" + c.Model + ")"
	}
	p, err := c.price()
	w, tellsCost := k.open(c, p, tempDir)
	return runner{w, name + ": " + k.permissions, true, tellsCost}, err
}

// chooseWorker picks a worker if none was named.
func (s *settings) chooseWorker() error {
	installed := slices.IndexFunc(agentCLIs, agentCLI.installed)
	switch {
	case s.Worker.chosen():
	case provider.Known(s.Worker.Model):
		s.Worker.Name = builtin
	case installed >= 0:
		s.Worker.Name = agentCLIs[installed].name
	case provider.Default() != "" || s.Worker.Model != "":
		s.Worker.Name = builtin
	default:
		ways := ""
		for _, k := range agentCLIs {
			ways += "\n  " + k.install
		}
		return usagef("no agent was found. Install one:%s\nOr use the built-in one: %s.\nOr name any command with --agent-cmd", ways, waysToAModel)
	}
	return s.settleBuiltin()
}

// reviewer returns who reviews, which by default is an agent like the worker.
// A command has a reviewer only if one is named.
func (s *settings) reviewer() (agentChoice, bool) {
	r, w := s.Reviewer, s.Worker
	if !r.chosen() {
		if r.Name = w.Name; provider.Known(r.Model) && !provider.Known(w.Model) {
			r.Name = builtin
		}
	}
	switch {
	case r.Name == "":
	case r.Name == w.Name && (r.Model == "" || r.Model == w.Model) && r.BaseURL == "":
		r = w
	case r.Name == w.Name && r.BaseURL == "":
		// One provider's address is not another's.
		if r.Args = w.Args; providerOf(r.Model) == providerOf(w.Model) {
			r.BaseURL = w.BaseURL
		}
	case r.Name == builtin:
		r.Model = cmp.Or(r.Model, provider.Default())
	}
	return r, r.chosen() && !s.NoReview
}

func providerOf(model string) string { return strings.Split(model, "/")[0] }

// forgetReplaced drops the stored settings that belong to an agent or a model
// that a flag replaces. Model is that flag's value.
func (s *settings) forgetReplaced(model string) {
	if s.given("agent") || s.given("agent-cmd") {
		if reviewer, ok := s.reviewer(); ok && s.given("agent-cmd") {
			s.Reviewer = reviewer // a command has none of its own, and a resume drops no gate
		}
		s.Worker = agentChoice{}
	}
	if s.given("model") && model != s.Worker.Model {
		s.Worker.Price, s.Worker.ContextWindow = "", 0
		if providerOf(model) != providerOf(s.Worker.Model) {
			s.Worker.BaseURL = "" // or one provider's key would go to another's address
		}
	}
	if s.given("reviewer") || s.given("reviewer-cmd") || s.given("no-review") {
		s.Reviewer, s.NoReview = agentChoice{}, false
	}
	if s.given("reviewer-model") {
		s.Reviewer = agentChoice{Name: s.Reviewer.Name}
	}
	s.DefaultCost = s.DefaultCost && !s.given("max-cost")
}
