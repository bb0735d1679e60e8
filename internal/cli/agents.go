package cli

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/text"
	"github.com/flywheel-loop/flywheel/internal/worker/claude"
	"github.com/flywheel-loop/flywheel/internal/worker/codex"
	"github.com/flywheel-loop/flywheel/internal/worker/command"
)

// An agentKind is an agent that can be chosen by name.
type agentKind struct {
	name, install, permissions string
	// tellsCost says that the agent reports what it spends in dollars.
	tellsCost bool
	worker    func(agentChoice) flywheel.Worker
}

// agentKinds is in order of preference.
var agentKinds = []agentKind{
	{"claude", "npm install -g @anthropic-ai/claude-code", claude.Permissions, true,
		func(c agentChoice) flywheel.Worker { return claude.Worker{Model: c.Model, Args: c.Args} }},
	{"codex", "npm install -g @openai/codex", codex.Permissions, false,
		func(c agentChoice) flywheel.Worker { return codex.Worker{Model: c.Model, Args: c.Args} }},
}

func agentNames() string {
	var names []string
	for _, k := range agentKinds {
		names = append(names, k.name)
	}
	return strings.Join(names, ", ")
}

func (k agentKind) installed() bool {
	_, err := exec.LookPath(k.name)
	return err == nil
}

// An agent is a choice made ready to work.
type agent struct {
	flywheel.Worker
	description            string
	tellsTokens, tellsCost bool
}

// open makes the agent. Folder is for the run's private files.
func (c agentChoice) open(folder string) (agent, error) {
	if c.Command != "" {
		return agent{
			Worker:      command.Worker{Command: c.Command, Args: c.Args, TempDir: filepath.Join(folder, "scratch")},
			description: "`" + text.Line(c.Command, 100) + "`, which " + command.Permissions,
		}, nil
	}
	i := slices.IndexFunc(agentKinds, func(k agentKind) bool { return k.name == c.Name })
	if i < 0 {
		return agent{}, usagef("there is no agent named %q; choose one of %s, or give a command with --agent-cmd", c.Name, agentNames())
	}
	k := agentKinds[i]
	if !k.installed() {
		return agent{}, usagef("%s is not on PATH; install it with '%s'", k.name, k.install)
	}
	name := k.name
	if c.Model != "" {
		name += " (" + c.Model + ")"
	}
	return agent{k.worker(c), name + ": " + k.permissions, true, k.tellsCost}, nil
}

func (c agentChoice) chosen() bool { return c.Name != "" || c.Command != "" }

// chooseWorker picks a worker if none was named.
func (s *settings) chooseWorker() error {
	if s.Worker.chosen() {
		return nil
	}
	ways := ""
	for _, k := range agentKinds {
		if k.installed() {
			s.Worker.Name = k.name
			return nil
		}
		ways += "\n  " + k.install
	}
	return usagef("no agent was found. Install one:%s\nor name any command with --agent-cmd", ways)
}

// reviewer returns who reviews, which by default is an agent like the worker.
// A command has a reviewer only if one is named.
func (s *settings) reviewer() (agentChoice, bool) {
	r := s.Reviewer
	if r.Command == "" && (r.Name == "" || r.Name == s.Worker.Name) {
		r.Name, r.Model, r.Args = s.Worker.Name, cmp.Or(r.Model, s.Worker.Model), s.Worker.Args
	}
	return r, r.chosen() && !s.NoReview
}
