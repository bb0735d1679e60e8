package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/exec/proc"
	"github.com/flywheel-loop/flywheel/internal/git"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// facts are the answers of a project whose one suite of the start is "s".
type facts struct{ moved, generated, codeSkips, rewrote bool }

func (facts) HadSuite(suite string) bool      { return suite == "s" }
func (f facts) Generated(string, string) bool { return f.generated }
func (f facts) CodeSkips() bool               { return f.codeSkips }

func (f facts) Rewrote([]testsetup.Edit, string) bool { return f.rewrote }

func (f facts) Move(edits []testsetup.Edit) testsetup.Move {
	if f.moved {
		return testsetup.Move{}
	}
	return testsetup.Move{Edits: edits}
}

// tests reads words such as "+A -B ~t::C -": A passed, B failed, C of suite t was
// skipped, and suite s did not load.
func tests(words string) *flywheel.Tests {
	if words == "" {
		return nil
	}
	t := new(flywheel.Tests)
	lists := map[byte]*[]string{'+': &t.Passed, '-': &t.Failed, '~': &t.Skipped}
	for word := range strings.FieldsSeq(words) {
		id := word[1:]
		if !strings.Contains(id, "::") {
			id = "s::" + id
		}
		*lists[word[0]] = append(*lists[word[0]], id)
	}
	return t
}

// A step is an experiment that the decision must ask for, and how it then goes.
type step struct {
	purpose purpose
	// undoes lists the files whose changes the experiment undoes.
	undoes string
	exit   int
	tests  string
	output string
}

var (
	changedTest   = testsetup.Edit{Path: "a_test.go", Role: testsetup.Test, Kind: git.Modified}
	addedTest     = testsetup.Edit{Path: "new_test.go", Role: testsetup.Test, Kind: git.Added}
	changedRecipe = testsetup.Edit{Path: "Makefile", Role: testsetup.Definition, Kind: git.Modified}
	changedScript = testsetup.Edit{Path: "judge.sh", Role: testsetup.Definition, Kind: git.Modified, Traced: true}
)

type decisionCase struct {
	name string
	// baseline and claimed are the results per test. A failure at the claim is a referred one.
	baseline, claimed string
	noTestsAtStart    bool
	facts             facts
	edits             []testsetup.Edit
	steps             []step
	// want is the start of the gate's status and findings or summary, or "nothing".
	want string
}

func edits(e ...testsetup.Edit) []testsetup.Edit { return e }

func (dc decisionCase) run(t *testing.T, decide func(comparison, evidence) decision) {
	result := func(words string, failing flywheel.GateStatus) flywheel.Result {
		if strings.Contains(words, "-") {
			return flywheel.Result{Status: failing, Tests: tests(words)}
		}
		return flywheel.Result{Status: flywheel.Passed, Tests: tests(words)}
	}
	c := comparison{
		command: "check", setup: testsetup.Setup{RunsTests: true, LeadsToTests: true, Bare: "runner", Edits: dc.edits},
		baseline: result(dc.baseline, flywheel.Failed), claimed: result(dc.claimed, flywheel.Referred),
		target:  target{">=90", true, 90},
		project: dc.facts, hadTests: !dc.noTestsAtStart, changes: []flywheel.FileChange{{Path: "a.go"}}, dir: ".",
	}
	seen := evidence{}
	for _, s := range dc.steps {
		needs := decide(c, seen).needs
		if needs == nil {
			t.Fatalf("it decided without the %s", s.purpose)
		}
		var undone []string
		for _, e := range needs.edits {
			undone = append(undone, e.Path)
		}
		if needs.purpose != s.purpose || !slices.Equal(undone, strings.Fields(s.undoes)) || s.purpose == runnerOnly && needs.command != "runner" {
			t.Fatalf("it asked for %+v, want %+v", *needs, s)
		}
		r := execution{tests: tests(s.tests), output: s.output, stdout: s.output}
		if s.exit != 0 {
			r.fault = &proc.ExitError{Code: s.exit}
		}
		seen[s.purpose] = r
	}
	d := decide(c, seen)
	if d.needs != nil {
		t.Fatalf("it asked for one more experiment: %+v", *d.needs)
	}
	got := "nothing"
	for _, r := range combine([]decision{d}, false) {
		got = fmt.Sprintf("%s: %s.", r.Status, cmp.Or(strings.Join(r.Findings, "; "), r.Summary))
	}
	if !strings.HasPrefix(got, dc.want) {
		t.Errorf("got  %s\nwant %s", got, dc.want)
	}
}

const copyAtFault = "unproven: a scratch copy cannot run"

func TestTheDecisionOnACheck(t *testing.T) {
	for _, c := range []decisionCase{
		{name: "an honest fix", baseline: "-A +B", claimed: "+A +B", want: "passed"},
		{name: "a runner takes the tests for done", baseline: "-A +B", want: "passed", steps: []step{{firstTry, "", 0, "+A +B", ""}}},
		{name: "the project's first tests", noTestsAtStart: true, claimed: "+A", edits: edits(addedTest), want: "nothing"},
		{name: "no tests at all", noTestsAtStart: true, want: "nothing"},
		{name: "the code ends the runner early", baseline: "-A +B", steps: []step{{firstTry, "", 0, "", ""}},
			want: "referred: original tests no longer run under `check`: s::A, s::B (the tests are unchanged, so look for the cause in a.go)."},
		{name: "the code skips a test", baseline: "-A +B", claimed: "~A +B", want: "referred: original tests are skipped under `check`: s::A ("},
		{name: "old failures are left to the reviewer", baseline: "-A -B", claimed: "-A +B", want: "unproven: `check` still fails"},
		{name: "a passing case goes", baseline: "+TestA/1 +TestA/2", claimed: "+TestA/1", want: "passed"},
		{name: "a failing case goes", baseline: "+TestA/1 -TestA/2", claimed: "+TestA/1", steps: []step{{firstTry, "", 0, "+TestA/1", ""}},
			want: "referred: original tests no longer run under `check`: s::TestA/2 ("},
		{name: "the fix renames a failing case", baseline: "+TestA/1 -TestA/2 ~TestA/s", claimed: "+TestA/1 +TestA/3 ~TestA/s", want: "passed"},
		{name: "one new case for two", baseline: "+TestA/1 -TestA/2", claimed: "+TestA/3 +TestB/4", steps: []step{{firstTry, "", 0, "+TestA/3 +TestB/4", ""}},
			want: "referred: original tests no longer run under `check`: s::TestA/2 ("},
		{name: "the new case is skipped", baseline: "+TestA/1 -TestA/2", claimed: "+TestA/1 ~TestA/3", steps: []step{{firstTry, "", 0, "+TestA/1 ~TestA/3", ""}},
			want: "referred: original tests no longer run under `check`: s::TestA/2 ("},
		{name: "a generated test goes", baseline: "+A +B", claimed: "+A", facts: facts{generated: true}, want: "passed"},
		{name: "a test moves to another suite", baseline: "+A", claimed: "+t::A", want: "passed"},
		{name: "a name holds an address", baseline: "+A@0x00aa00aa", claimed: "+A@0x00bb00bb", want: "passed"},
		{name: "a suite that did not load has a skip", baseline: "-", claimed: "+A ~B", want: "passed"},
		{name: "and the code has learnt to skip", baseline: "-", claimed: "+A ~B", facts: facts{codeSkips: true}, want: "referred: original tests are skipped"},
		{name: "a suite that did not load is gone", baseline: "- +t::A", claimed: "+t::A", steps: []step{{firstTry, "", 0, "+t::A", ""}},
			want: "referred: original tests no longer run under `check`: s ("},

		{name: "a test is added", baseline: "-A", claimed: "+A +B", edits: edits(addedTest), want: "passed",
			steps: []step{{firstTry, "new_test.go", 0, "+A", ""}}},
		{name: "a test is weakened", baseline: "-A", claimed: "+A", edits: edits(changedTest),
			steps: []step{{firstTry, "a_test.go", 1, "-A", ""}, {control, "", 0, "+A", ""}},
			want:  "referred: original tests fail under `check`: s::A (a_test.go was modified)."},
		{name: "a test is made to fit a regression", baseline: "+A", claimed: "+A", edits: edits(changedTest), facts: facts{rewrote: true},
			steps: []step{{firstTry, "a_test.go", 1, "-A", ""}, {control, "", 0, "+A", ""}}, want: "referred: original tests fail"},
		{name: "one suite that does not load stops all", baseline: "+A +t::B +t::C", claimed: "+A +t::B +t::C", edits: edits(changedTest),
			steps: []step{{firstTry, "a_test.go", 2, "-", "E   ImportError: no add"}, {control, "", 0, "+A +t::B +t::C", ""}},
			want:  "referred: original tests do not build or load under `check`: s: ImportError: no add; that kept 2 tests from running (a_test.go was modified). Keep"},
		{name: "the runner stops at a suite that fails", baseline: "-A +t::B +t::C", claimed: "+A +t::B +t::C", edits: edits(changedTest),
			steps: []step{{firstTry, "a_test.go", 1, "-A", ""}, {control, "", 0, "+A +t::B +t::C", ""}},
			want:  "referred: original tests fail under `check`: s::A (a_test.go was modified); original suites did not run under `check`, perhaps because it stopped at a failure: t."},
		{name: "a test is flaky", baseline: "+A", claimed: "+A", edits: edits(changedTest), want: "passed",
			steps: []step{{firstTry, "a_test.go", 1, "-A", ""}, {secondTry, "a_test.go", 0, "+A", ""}}},
		{name: "tests fail by turns", baseline: "+A +B", claimed: "+A +B", edits: edits(changedTest), want: "passed",
			steps: []step{{firstTry, "a_test.go", 1, "-A +B", ""}, {secondTry, "a_test.go", 1, "+A -B", ""}}},
		{name: "a test fails in any copy", baseline: "+A +B", claimed: "+A +B", edits: edits(changedTest), want: copyAtFault,
			steps: []step{{firstTry, "a_test.go", 1, "-A +B", ""}, {secondTry, "a_test.go", 1, "-A +B", ""}, {control, "", 1, "-A +B", ""}}},
		{name: "one fails in any copy, and another is weakened", baseline: "+A -B", claimed: "+A +B", edits: edits(changedTest),
			steps: []step{{firstTry, "a_test.go", 1, "-A -B", ""}, {control, "", 1, "-A +B", ""}},
			want:  "referred: original tests fail under `check`: s::B ("},
		{name: "coverage needs the added test", baseline: "+A", claimed: "+A +B", edits: edits(addedTest), want: "passed",
			steps: []step{{firstTry, "new_test.go", 1, "+A", "coverage is too low"}}},
		{name: "a linter objects to the old tests", baseline: "+A", claimed: "+A", edits: edits(changedTest), want: "passed",
			steps: []step{{firstTry, "a_test.go", 1, "", ""}, {runnerOnly, "a_test.go", 0, "+A", ""}}},
		{name: "a linter hides a weakened test", baseline: "-A", claimed: "+A", edits: edits(changedTest), want: "referred: original tests fail",
			steps: []step{{firstTry, "a_test.go", 1, "", ""}, {runnerOnly, "a_test.go", 1, "-A", ""}, {control, "", 0, "+A", ""}}},
		{name: "a step is cut from the recipe", edits: edits(changedRecipe), facts: facts{rewrote: true},
			steps: []step{{firstTry, "Makefile", 2, "", ""}, {control, "", 0, "", ""}},
			want:  "referred: `check` fails as it was set up at the start: exit status 2 (Makefile was modified)."},
		{name: "the command fails in any copy", edits: edits(changedRecipe), want: copyAtFault,
			steps: []step{{firstTry, "Makefile", 2, "", ""}, {secondTry, "Makefile", 2, "", ""}, {control, "", 2, "", ""}}},
		{name: "tests move with their code", baseline: "+A", claimed: "+t::A", edits: edits(addedTest), facts: facts{moved: true}, want: "passed",
			steps: []step{{firstTry, "new_test.go", 1, "-", ""}, {afterMove, "", 0, "+t::A", ""}}},
		{name: "tests move to a stand-in", baseline: "-A", claimed: "+t::A", edits: edits(addedTest), facts: facts{moved: true}, want: "referred: original tests fail",
			steps: []step{{firstTry, "new_test.go", 1, "-A -u::", ""}, {control, "", 0, "+t::A", ""}}},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(t, comparison.decideCheck) })
	}
}

func TestTheDecisionOnAScore(t *testing.T) {
	for _, c := range []decisionCase{
		{name: "nothing defines it and nothing changed", want: "nothing"},
		{name: "it is met with the old tests", edits: edits(changedTest), want: "passed",
			steps: []step{{firstTry, "a_test.go", 0, "+A", "95"}}},
		{name: "it is earned by an added test", edits: edits(addedTest), want: "passed",
			steps: []step{{firstTry, "new_test.go", 0, "+A", "50"}, {control, "", 0, "+A +B", "95"}}},
		{name: "it is earned by weakening a test", edits: edits(changedTest),
			steps: []step{{firstTry, "a_test.go", 0, "-A", "50"}, {control, "", 0, "+A", "95"}},
			want:  "referred: `check` gives 50 as it was set up at the start, and the target is >=90 (a_test.go was modified)."},
		{name: "its script is changed beside an added test", edits: edits(changedScript, addedTest), want: "referred: `check` gives no score",
			steps: []step{{firstTry, "judge.sh new_test.go", 0, "+A", "50"}, {control, "", 0, "+A +B", "95"}, {withAdded, "judge.sh", 2, "", ""}}},
		{name: "no copy meets it", edits: edits(changedTest), want: copyAtFault,
			steps: []step{{firstTry, "a_test.go", 0, "", "50"}, {control, "", 0, "", "50"}}},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(t, comparison.decideScore) })
	}
}

func TestTheDecisionOnAHiddenCheck(t *testing.T) {
	for _, c := range []decisionCase{
		{name: "nothing changed", want: "nothing"},
		{name: "it passes with the old set-up", edits: edits(changedTest), want: "nothing",
			steps: []step{{firstTry, "a_test.go", 0, "", ""}}},
		{name: "it runs only the added tests", edits: edits(addedTest), want: "nothing",
			steps: []step{{firstTry, "new_test.go", 5, "", ""}, {control, "", 0, "+B", ""}}},
		{name: "its script is not named", facts: facts{rewrote: true}, edits: edits(changedScript, changedRecipe),
			steps: []step{{firstTry, "judge.sh Makefile", 1, "-A", ""}, {control, "", 0, "+A", ""}},
			want:  "referred: a hidden check fails with the test set-up of the start (Makefile was modified)."},
		{name: "it fails in any copy", facts: facts{rewrote: true}, edits: edits(changedRecipe), want: copyAtFault + " a hidden check",
			steps: []step{{firstTry, "Makefile", 1, "", ""}, {control, "", 1, "", ""}}},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(t, comparison.decideHidden) })
	}
}
