package e2e

import "testing"

func TestSettingsComeInOrder(t *testing.T) {
	u := newUser(t)
	u.WriteHome(".config/flywheel/flywheel.toml", "agent-cmd = 'users-agent'\nmax-rounds = 1\nmax-time = '1h'\nround-timeout = '1m'\ncheck = 'users-check'\n")
	u.write("flywheel.toml", "max_rounds = 2\nmax_time = '2h'\nround_timeout = '2m'\nchecks = ['a', 'b']\nsetup = 'prepare'\n")
	u.sh("mkdir sub")
	u.Set("FLYWHEEL_MAX_ROUNDS=3", "FLYWHEEL_MAX_TIME=3h")
	lacks(t, u.fw(0, "run", "x", "-C", "sub", "--dry-run", "--max-rounds", "4").
		says("4 rounds, 3h of work, 2m a round", "users-agent", "check       a\n  check       b", "set-up      prepare").output(), "users-check")
	lacks(t, u.fw(0, "run", "x", "--dry-run", "--no-check").output(), "  check ")
	u.fw(0, "run", "x", "--dry-run", "--model", "ollama/m").says("builtin (ollama/m)")

	u.write("flywheel.toml", "agent = 'Codex'\nmodel = 'm'\n")
	u.fw(2, "run", "x").says("codex is not on PATH")
	u.fw(0, "run", "x", "--dry-run", "--agent-cmd", "mine").says("`mine`")
	u.Set("FLYWHEEL_COMMIT=Yes", "FLYWHEEL_NO_CHECK=perhaps")
	u.fw(2, "run", "x").says("FLYWHEEL_NO_CHECK: write true or false")
	u.Set("FLYWHEEL_MAX_ROUNDS=many", "FLYWHEEL_NO_CHECK=off")
	u.fw(2, "run", "x").says("FLYWHEEL_MAX_ROUNDS", "a whole number")
	u.Set("FLYWHEEL_MAX_ROUNDS=", "FLYWHEEL_MAX_TIME=soon")
	u.fw(2, "run", "x").says("FLYWHEEL_MAX_TIME", "such as 90s")
}

func TestAProjectCannotSetWhatIsTheUsers(t *testing.T) {
	u := newUser(t)
	for _, line := range []string{
		"agent-cmd = 'x'", "agent = 'ACP:x'", "reviewer = 'acp:x'", "reviewer-cmd = 'x'", "agent-arg = 'x'", "base-url = 'x'",
		"hidden-check = 'x'", "sandbox = 'off'", "allow-write = '/'", "notify = 'x'", "notify-url = 'x'", "no-review = true", "allow-test-changes = true",
	} {
		u.write("flywheel.toml", "\n"+line)
		u.fw(2, "run", "x", "--agent-cmd", "true").says("line 2: a project may not set")
	}
	u.write("flywheel.toml", "max-round = 5")
	u.fw(2, "run", "x", "--agent-cmd", "true").says("line 1", `the nearest is "max-rounds"`)
}

func TestAHiddenCheckFromTheEnvironmentIsNotInherited(t *testing.T) {
	u := newUser(t)
	u.Set("FLYWHEEL_HIDDEN_CHECK=true secret-words")
	u.fw(0, "run", "x", "--agent-cmd", "env >$OUT/env; answer complete")
	u.stands("completed hidden-checks 1")
	lacks(t, u.note("env"), "secret-words")
}

func TestInitAndDoctor(t *testing.T) {
	u := newUser(t)
	u.goProject("")
	u.write("TODO.md", fiveTasks)
	u.fw(2, "doctor").says("ok       git", "missing  claude", "npm install -g @openai/codex", "problem  run       no agent was found")
	u.fw(0, "init")
	contains(t, u.sh("cat flywheel.toml"), `check = ["go test ./..."]`, `# plan = "TODO.md"`)
	u.fw(2, "init").says("already there")

	// Each line that init leaves as a comment works too.
	u.sh(`sed -e 's/^# \([a-z]* = \)/\1/' -e 's/"claude"/"builtin"/' flywheel.toml >edited && mv edited flywheel.toml`)
	u.Set("ANTHROPIC_API_KEY=sk-made-up-0123", "ANTHROPIC_BASE_URL=http://127.0.0.1:1")
	lacks(t, u.fw(0, "doctor").says("would start", "go test ./...", "TODO.md, 6 tasks", "testdata/**").output(), "sk-made-up")
	u.fw(0, "doctor", "--json").says(`"ready":true`)
}

func TestCompletionAndVersion(t *testing.T) {
	u := newUser(t)
	u.fw(0, "run", "The objective", "--agent-cmd", "answer complete")
	id := u.status().ID
	u.fw(0, "__complete", "status", id[:2]).says(id + "\tcompleted: The objective")
	u.fw(0, "__complete", "steer", "--run", "").says(id)
	u.sh("flywheel completion bash | bash -n")
	u.fw(0, "--version").says("flywheel version ")
}
