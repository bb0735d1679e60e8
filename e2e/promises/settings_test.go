package promises

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/testing/e2e"
	"github.com/flywheel-loop/flywheel/internal/testing/modeltest"
)

// samples give each setting a value, in sets that can go together. A record names a
// set in full, so new settings get a set of their own.
var samples = []string{
	"agent=builtin model=anthropic/claude-haiku-4-5 reviewer=builtin reviewer-model=anthropic/claude-opus-4-5 mode=goal no-check=true",
	"plan=plan.md check=true score=count target=>=90 protect=README ratchet=true setup=prepare",
	"max-rounds=20 max-time=7d max-tokens=1.5M max-cost=2.50 max-wait=90s max-reviews=2 max-stalled=0 round-timeout=5m idle-timeout=2h check-timeout=1h30m",
	"base-url=URL price=3,15 context-window=200k sandbox=off allow-write=. no-review=true commit=true notify=tell notify-url=URL",
	"agent-cmd=work agent-arg=fast reviewer-cmd=review hidden-check=true allow-test-changes=true worktree=true",
	"agent=acp:serve",
	"allow-read=. allow-net=registries pass-env=NAME",
	"fallback=builtin@anthropic/claude-haiku-4-5 escalate=builtin@anthropic/claude-opus-4-5 allow-sleep=true",
	"effort=high max-task-rounds=2 serial-checks=true",
	"agent=builtin accept=stub max-output-tokens=8k mcp-server=docs=serve launcher=claude=start no-extra-usage=true",
	"plan=plan.md jobs=2 lane-agent=builtin@anthropic/claude-haiku-4-5",
	"check=true attempts=2",
}

// plurals are the settings whose key may end in an s.
var plurals = []string{"check", "hidden-check", "score", "target", "agent-arg"}

// spellings are one sample, as it is written in each source.
type spellings struct {
	flags, variables            []string
	dashed, underscored, listed string
}

func spell(sample string) (as spellings) {
	for setting := range strings.FieldsSeq(sample) {
		name, value, _ := strings.Cut(setting, "=")
		key := strings.ReplaceAll(name, "-", "_")
		as.flags = append(as.flags, "--"+setting)
		as.variables = append(as.variables, "FLYWHEEL_"+strings.ToUpper(key)+"="+value)
		as.dashed += fmt.Sprintf("%s = %q\n", name, value)
		as.underscored += fmt.Sprintf("%s = %q\n", key, value)
		if slices.Contains(plurals, name) {
			as.listed += fmt.Sprintf("%ss = [%q]\n", name, value)
		} else {
			as.listed += fmt.Sprintf("%s = %q\n", name, value)
		}
	}
	return as
}

// probeSettings notes the sources in which a sample does what its flags do.
func probeSettings(u *e2e.User, s *surface) {
	// The built-in agent is found by its key. A dry run asks its model nothing.
	server := modeltest.New(u.T, func(*modeltest.Request) modeltest.Reply { return modeltest.Fail(400, "unexpected") })
	u.PointAt(server.URL)
	u.Write("plan.md", e2e.FiveTasks)
	u.Write(".gitignore", "flywheel.toml\n")
	u.Commit()
	const userFile = ".config/flywheel/flywheel.toml"

	for _, sample := range samples {
		as := spell(strings.ReplaceAll(sample, "URL", server.URL))
		want, _ := dryRun(u, nil, as.flags...)
		if want == nil {
			u.T.Fatalf("a dry run is refused with %q", as.flags)
		}
		agrees := func(variables []string, flags ...string) bool {
			got, namesSource := dryRun(u, variables, flags...)
			return namesSource && maps.EqualFunc(got, want, slices.Equal)
		}
		compare := func(source string, variables ...string) {
			if agrees(variables) {
				s.note("settings "+source, "%s", sample)
			}
		}
		compare("as variables", as.variables...)
		// An unknown key is refused, but an unknown variable is passed over. A dry run
		// does not show every setting, so each variable must be named as a source alone.
		for i, variable := range as.variables {
			if agrees([]string{variable}, slices.Concat(as.flags[:i], as.flags[i+1:])...) {
				name, _, _ := strings.Cut(variable, "=")
				s.note("settings as variables", "%s is read", name)
			}
		}
		u.WriteHome(userFile, as.underscored)
		compare("in the user's file, with underscores")
		if as.listed != as.dashed {
			u.WriteHome(userFile, as.listed)
			compare("in the user's file, as lists")
		}
		u.WriteHome(userFile, "")
		u.Write("flywheel.toml", as.dashed)
		compare("in the project's file")
		u.Write("flywheel.toml", "")
	}
	needSamples(u)
}

// dryRun returns the settings that a run would have, or nil if it is refused,
// and whether any of them came from a source other than flags.
func dryRun(u *e2e.User, variables []string, flags ...string) (settings map[string][]string, namesSource bool) {
	c := u.Command(append([]string{"run", "Do it", "--dry-run", "--json"}, flags...)...)
	c.Cmd.Env = slices.Concat(c.Cmd.Env, variables)
	if c.Start().Wait() != 0 {
		return nil, false
	}
	var said struct{ Settings map[string][]string }
	e2e.Must(u.T, json.Unmarshal([]byte(c.Stdout.String()), &said))
	_, namesSource = said.Settings["settings"]
	delete(said.Settings, "settings")
	return said.Settings, namesSource
}

// needSamples keeps a new setting from being left out of a release's record.
func needSamples(u *e2e.User) {
	all := " " + strings.Join(samples, " ")
	for _, flag := range flagsOf(u, "mcp") { // its flags are the settings
		if flag != "--dir" && !strings.Contains(all, " "+flag[2:]+"=") {
			u.T.Errorf("add a sample of %s to settings_test.go", flag)
		}
	}
}
