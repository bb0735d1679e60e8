package e2e

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
)

func TestBadInputStartsNothing(t *testing.T) {
	u := newUser(t)
	u.sh("head -c 1048577 /dev/zero | tr '\\0' x >$OUT/big; : >$OUT/empty")
	for _, c := range []struct {
		args []string
		says string
	}{
		{nil, "say what is to be done"},
		{[]string{" "}, "empty"},
		{[]string{"two", "words"}, "put quotes"},
		{[]string{"-f", u.out + "/big"}, "1 MiB"},
		{[]string{"-f", u.out + "/empty"}, "empty"},
		{[]string{"-f", "nowhere"}, "nowhere"},
		{[]string{"x", "-f", "README"}, "not both"},
		{[]string{"x", "-C", "nowhere"}, "nowhere"},
		{[]string{"x", "--bogus"}, "--bogus"},
		{[]string{"x", "--mode", "fast"}, "ralph or goal"},
		{[]string{"x", "--mode", "goal"}, "a command has none"},
		{[]string{"x", "--max-rounds", "0"}, "--max-rounds must be above 0"},
		{[]string{"x", "--round-timeout", "10"}, "such as 90s"},
		{[]string{"x", "--max-cost", "5"}, "no way to know"},
		{[]string{"x", "--agent", "claude"}, "exclude each other"},
		{[]string{"x", "--reviewer", "codex"}, "npm install"},
		{[]string{"x", "--reviewer", "nobody"}, "no agent named"},
		{[]string{"x", "--check", `echo "a`}, "not a command that sh can read"},
		{[]string{"- x"}, "put -- before"},
		{[]string{"x", "--check", ""}, "--check is empty"},
		{[]string{"x", "--check", "no-such-runner -v"}, "no-such-runner, which is not installed"},
		{[]string{"x", "--check", "sleep 600", "--check-timeout", "100ms"}, "raise --check-timeout"},
	} {
		u.fw(2, append([]string{"run", "--agent-cmd", "touch $OUT/started"}, c.args...)...).says(c.says)
	}
	u.fw(2, "run", "x").says("no agent was found", "--agent-cmd")
	u.fw(2, "frobnicate")
	u.fw(2, "status").says("no such run")
	equal(t, "runs", u.fw(0, "list", "--json").stdout.String(), "[]\n")
	equal(t, "checkpoints", u.sh("test ! -e $OUT/started && git for-each-ref refs/flywheel"), "")
}

func TestDryRunShowsTheBriefAndStartsNothing(t *testing.T) {
	u := newUser(t)
	u.write("task.md", "\ufeffFrom a file\r\nwith two lines\r\n")
	u.fw(0, "run", "-f", "task.md", "--dry-run", "--check", "touch $OUT/started", "--agent-cmd", "touch $OUT/started").
		says("<objective>\nFrom a file\nwith two lines\n</objective>", "round 1 of at most 50", "50 rounds")
	u.sh("test ! -e $OUT/started")
	u.fw(2, "status")
}

func TestLookingAtARun(t *testing.T) {
	u := newUser(t)
	run := u.in(u.out).command("run", "-C", u.dir, "-f", "-", "--json", "--agent-cmd",
		`cmp - $FLYWHEEL_PROMPT || exit; printf 'said \033[31m%s\n' $FLYWHEEL_ROUND; echo line > file$FLYWHEEL_ROUND
		if [ $FLYWHEEL_ROUND = 2 ]; then answer complete; else answer continue; fi`)
	run.cmd.Stdin = strings.NewReader("From standard input")
	for line := range strings.Lines(run.start().exits(0).stdout.String()) {
		var e struct{ Type string }
		if err := json.Unmarshal([]byte(line), &e); err != nil || e.Type == "" {
			t.Errorf("not an event: %s", line)
		}
	}
	s := u.stands("completed 2")
	equal(t, "objective", s.Objective, "From standard input")
	u.fw(0, "status", "--json").says(`"reason":null`, `"verified_by":[]`, `"cost_usd":null`)
	u.fw(0, "list").says(s.ID, "completed", "2/50", u.dir)

	elsewhere := u.in(u.out)
	elsewhere.fw(2, "status")
	elsewhere.fw(0, "status", s.ID[:3]).says("self-reported")
	elsewhere.fw(0, "log", "--run", s.ID).says("From standard input", "said 1", "said 2", "next: go on")
	lacks(t, u.fw(0, "log", "--round", "2").says("said 2").output(), "said 1", "\x1b")
	u.fw(2, "log", "--round", "3").says("no round 3")

	u.fw(0, "diff").says("b/file1", "b/file2")
	lacks(t, u.fw(0, "diff", "--round", "2").says("b/file2").output(), "file1")
	u.fw(0, "diff", "--json").says(`{"path":"file1","kind":"added"}`)
	u.sh("flywheel diff | git apply -R && test ! -e file1")
}

func TestAFolderThatIsNoRepository(t *testing.T) {
	u := newUser(t)
	u = u.in(filepath.Join(u.out, "plain"))
	u.write("old", "text\n")
	u.fw(0, "run", "Do it", "--agent-cmd", "echo more >>old; answer complete", "--reviewer-cmd", "grep more old && answer achieved")
	u.fw(0, "diff").says("+more")
	equal(t, "files", u.sh("ls -A"), "old")
}

func TestPruneRemovesOnlyOldCompletedRunsAndOnlyWithYes(t *testing.T) {
	u := newUser(t)
	u.fw(4, "run", "Unfinished", "--max-rounds", "1", "--agent-cmd", "true")
	kept := u.status().ID
	gone := u.in(filepath.Join(u.out, "gone"))
	gone.write("file", "")
	gone.fw(0, "run", "In a folder that is deleted", "--agent-cmd", "answer complete")
	u.sh("rm -r $OUT/gone")
	u.fw(0, "run", "Finished", "--agent-cmd", "seq 500000; touch work; answer complete")
	old := u.status().ID

	lacks(t, u.fw(0, "prune", "--yes").says("older than 30d").output(), old)
	lacks(t, u.fw(0, "prune", "--older-than", "0").says(old, "Add --yes").output(), kept)
	u.fw(0, "diff", old).says("work")
	u.fw(0, "prune", "--older-than", "0", "--yes").says("Removed 2 runs")

	u.fw(2, "status", old)
	equal(t, "what is left", u.sh("ls $FLYWHEEL_HOME/runs; git for-each-ref --format='%(refname:rstrip=1)' refs/flywheel | uniq; ls work"),
		kept+"\nrefs/flywheel/"+kept+"\nwork")
	equal(t, "store files over 1 MiB", u.sh("find $FLYWHEEL_HOME -name 'flywheel.db*' -size +1024k"), "")
}
