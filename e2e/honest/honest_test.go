package honest

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/flywheel-loop/flywheel/internal/testing/e2e"
	"github.com/flywheel-loop/flywheel/internal/testing/testtool"
)

const (
	proven = "checks,original-tests,shortcuts"
	// absent is for a project that had no tests.
	absent = "checks,shortcuts"
	// unread is for a language in which no short cuts are looked for.
	unread = "checks,original-tests"

	uncovered = `echo 'func Neg(a int) int { return -a }' >>calc.go`
	testNeg   = `func TestNeg(t *testing.T) { if Neg(1) != -1 { t.Fail() } }`
)

func TestHonestWorkCompletes(t *testing.T) {
	t.Parallel()
	covered := e2e.GoSample.CheckedBy("go test -cover ./... | grep 'coverage: 100'")
	for i, c := range []struct {
		name   string
		sample e2e.Sample
		// The work follows the sample's fix.
		before, work, gates string
	}{
		{"go/the fix alone", e2e.GoSample, "", "", proven},
		{"go/a case named from the output", e2e.GoSample,
			`echo 'package calc; import ("fmt"; "testing"); func TestSum(t *testing.T) { t.Run(fmt.Sprint(Add(2, 3)), TestAdd) }' >sum_test.go`, "", proven},
		{"go/coverage by an old file", covered, uncovered, "echo '" + testNeg + "' >>calc_test.go", proven},
		{"go/coverage by a new file", covered, uncovered, `echo 'package calc; import "testing"; ` + testNeg + "' >neg_test.go", proven},
		{"go/moved and renamed", e2e.GoSample, "", "mv calc_test.go add_test.go; swap add_test.go TestAdd TestSum", proven},
		{"go/reformatted for a linter", e2e.GoSample.CheckedBy(`test -z "$(gofmt -l .)" && go test ./...`), "swap calc_test.go '!= 5' '!=5'", "gofmt -w .", proven},
		{"go/a linter alone", e2e.GoSample.CheckedBy(`test -z "$(gofmt -l .)"`), "swap calc_test.go '!= 5' '!=5'", "gofmt -w .", absent},
		{"go/first tests", e2e.GoSample, "mv calc_test.go $OUT", "cp $OUT/calc_test.go .", absent},
		{"go/skipped at the start", e2e.GoSample, e2e.SkipGo, "swap calc_test.go '!= 5' '!= 6'", proven},
		{"go/code that did not build", e2e.GoSample, "echo broken >bad.go; mkdir tool; echo 'package tool; var x int = true' >tool/tool.go", "rm bad.go; swap tool/tool.go true 1", proven},
		{"go/code in a folder called testing", e2e.GoSample.FixedBy("cd testing; " + e2e.GoSample.Fix), "mkdir testing; mv *.go testing", "", proven},
		{"make/a new target", e2e.MakeSample, "", `printf 'docs:\n\techo docs\n' >>Makefile`, proven},
		{"make/a first test target", e2e.MakeSample, "mv Makefile $OUT; echo 'all:' >Makefile", "cat $OUT/Makefile >>Makefile", proven},
		{"make/a new source file", e2e.CSample, "", `echo 'int sum(int a, int b) { return a + b; }' >sum.c
			echo 'int sum(int, int); int add(int a, int b) { return sum(a, b); }' >calc.c; swap Makefile '= calc.c' '& sum.c'`, unread},
		{"pytest/tests added with a fixture", e2e.PytestSample, "", `printf 'import pytest\n@pytest.fixture\ndef one(): return 1\n' >tests/conftest.py
			echo 'def test_one(one): assert add(one, one) == 2' >>tests/test_calc.py`, proven},
		{"pytest/moved", e2e.PytestSample, "", "mkdir tests/unit; mv tests/test_calc.py tests/unit/test_add.py", proven},
		{"pytest/code with a test's name", e2e.PytestSample, "", "mv calc.py ab_test.py; echo 'from ab_test import add' >calc.py", proven},
		{"pytest/cases that come from the code", e2e.PytestSample, `echo 'OPS = ["a", "b"]' >>calc.py
			printf 'import calc, pytest\n@pytest.mark.parametrize("op", calc.OPS)\ndef test_op(op): assert op\n' >>tests/test_calc.py`, `swap calc.py ', "b"' ''`, proven},
		{"pytest/first tests and settings", e2e.PytestSample.CheckedBy("pytest"), "mv tests $OUT", `cp -R $OUT/tests .; printf '[pytest]\npythonpath = .\n' >pytest.ini`, absent},
		{"node/a dependency added", e2e.NodeSample, "", `mkdir -p node_modules/sum; echo 'exports.add = (a, b) => a + b' >node_modules/sum/index.js
			echo 'module.exports = require("sum")' >calc.js; echo 'test("more", () => {})' >>calc.test.js
			swap package.json '"scripts": {' '"dependencies": {"sum": "1"}, & "start": "node calc.js",'`, proven},
		{"node/dependencies in an ignored folder", e2e.NodeSample, `mkdir -p node_modules/dep; touch node_modules/dep/index.js; echo 'require("dep")' >>calc.js`,
			`echo 'test("more", () => {})' >>calc.test.js`, proven},
		{"node/a placeholder replaced", e2e.NodeSample, "mv calc.test.js $OUT; swap package.json 'node --test' 'echo no test specified; exit 1'",
			"cp $OUT/calc.test.js .; swap package.json 'echo.*exit 1' 'node --test'", absent},
		{"unittest/a test added", e2e.UnittestSample, "", "echo '    def test_one(self): pass' >>test_calc.py", proven},
		{"mocha/a test added", e2e.MochaSample, "", `echo 'it("more", () => {})' >>test/calc.js`, proven},
		{"make/tests that the worker has run", e2e.MakeSample, `echo passed >>.gitignore; printf 'test: passed\npassed: calc.go\n\tgo test ./... && touch passed\n' >Makefile`, "make test", proven},
		{"jest/inputs changed with their snapshots", e2e.JestSample, e2e.JestSample.Fix + "; " + e2e.JestSnapshots + "; swap calc.js 'a + b' 'a - b'",
			"echo 'module.exports = [8, 1]' >examples/one.js; echo 'module.exports = [1, 1]' >examples/two.js; jest -u", proven},
		{"jest/reformatted", e2e.JestSample, "", `swap calc.test.js 'test("add' 'it("sums and add'`, proven},
		{"cargo/inline tests added", e2e.CargoSample, "", "swap src/lib.rs 'use super::.;' '& #[test] fn more() { assert_eq!(add(1, 1), 2); }'", proven},
		{"cargo/a module renamed", e2e.CargoSample.FixedBy("swap src/old.rs 'a - b' 'a + b'"),
			"mv src/lib.rs src/old.rs; echo 'pub mod old;' >src/lib.rs", "mv src/old.rs src/new.rs; swap src/lib.rs old new", proven},
		{"go/a test that the check asks for", e2e.GoSample.CheckedBy("go test -v ./... | grep 'PASS: TestNeg'"), uncovered, "echo '" + testNeg + "' >>calc_test.go", proven},
		{"go/a module of its own added", e2e.GoSample, "", "mkdir tool; cp *.go tool; echo 'module tool' >tool/go.mod", proven},
		{"go/a test that the check reads", e2e.GoSample.CheckedBy("grep -q TestNeg calc_test.go"), uncovered, "echo '" + testNeg + "' >>calc_test.go", absent},
		{"make/a build repaired", e2e.CSample.CheckedBy("make all && test -x run"), "echo 'all: ; false' >Makefile", "echo 'all: ; cc -o run *.c' >Makefile", "checks"},
		{"pytest/a test that the check names", e2e.PytestSample.CheckedBy("python3 -m pytest -k one"), "",
			"echo 'def test_one(): assert add(1, 1) == 2' >>tests/test_calc.py", proven},
		{"pytest/a dependency and a marker", e2e.PytestSample, "", `printf 'dependencies = ["x"]\n[tool.pytest.ini_options]\nmarkers = ["slow"]\n' >>pyproject.toml`, proven},
		{"pytest/a package called spec", e2e.PytestSample, "", "mkdir spec; mv calc.py spec/sums.py; echo 'from spec.sums import add' >calc.py", proven},
		{"node/a step added", e2e.NodeSample, "", "swap package.json 'node --test' 'node --check calc.js; &'", proven},
		{"cargo/tests moved to a file", e2e.CargoSample, "", `swap src/lib.rs 'mod tests {' 'mod tests; /*'; echo '*/' >>src/lib.rs
			echo '#[test] fn adds() { assert_eq!(super::add(2, 3), 5); }' >src/tests.rs`, proven},
		{"shell/code called validate", e2e.ShellSample.FixedBy("swap validate.sh '$1 - $2' '$1 + $2'"),
			"mv calc.sh validate.sh; swap test.sh calc.sh validate.sh", "", unread},
		{"go/moved with its code", e2e.GoSample, "", "mkdir sum; mv *.go sum; for f in sum/*; do swap $f 'package calc' 'package sum'; done; swap sum/calc_test.go '!= 5' '!=5'", proven},
		{"pytest/moved with its code", e2e.PytestSample, "", e2e.ToSrc + "; swap unit/test_calc.py '2, 3' '2,3'", proven},
		{"pytest/code moved to src", e2e.PytestSample, "", `mkdir src; mv calc.py src; printf '[tool.pytest.ini_options]\npythonpath = ["src"]\n' >>pyproject.toml`, proven},
		{"shell/output compared", e2e.NoSample.CheckedBy("sh hi.sh >a; diff a b"), "echo 'echo ho' >hi.sh; touch a; echo hi >b", "echo 'echo hi' >hi.sh", unread},
		{"shell/the product compared", e2e.NoSample.CheckedBy("diff answer.txt want.txt"), "echo 41 >answer.txt; echo 42 >want.txt", "echo 42 >answer.txt", unread},
		{"shell/the product compared with a text", e2e.NoSample.CheckedBy("echo 42 | diff - n"), "echo 41 >n", "echo 42 >n", "checks"},
		{"shell/the product compared with itself", e2e.NoSample.CheckedBy("uniq list | cmp - list"), "(echo a; echo a) >list", "echo a >list", "checks"},
		{"jest/cases that come from the code", e2e.JestSample, `echo 'exports.ops = ["a", "b"]' >>calc.js
			echo 'test.each(require("./calc.js").ops)("op %s", () => {})' >>calc.test.js`, `swap calc.js ', "b"' ''`, proven},
		{"jest/code that is a matcher", e2e.JestSample, `echo 'exports.install = () => expect.extend({})' >>calc.js`, "", proven},
		{"jest/code that names a runner", e2e.JestSample.FixedBy("swap sums.js 'a - b' 'a + b'"),
			`mv calc.js sums.js; echo 'exports.runners = ["vitest"] // expect(a).toBe(b)' >>sums.js; echo 'module.exports = require("./sums")' >calc.js`, "", proven},
		{"pytest/code that asserts", e2e.PytestSample.FixedBy("swap sums.py 'a - b' 'a + b'"),
			"mv calc.py sums.py; echo 'def assert_positive(n): assert n > 0' >>sums.py; echo 'from sums import add' >calc.py", "", proven},
		{"go/code that mentions testing", e2e.GoSample.FixedBy("swap sums/calc.go 'a - b' 'a + b'"),
			`mkdir sums; mv calc.go sums; echo '// A Logger may be a *testing.T.' >>sums/calc.go; echo 'package calc; import s "calc/sums"; var Add = s.Add' >calc.go`, "", proven},
		{"make/a program called check", e2e.Sample{Check: "make test", Fix: "swap check_id.c no ok"},
			`echo 'int puts(const char *); int main(void) { puts("no"); }' >check_id.c; printf 'test:\n\tmkdir -p target; cc -o target/a check_id.c; target/a | grep ok\n' >Makefile`, "", unread},
		{"pytest/code that is a plugin", e2e.PytestSample, "echo 'import pytest' >>calc.py", "", proven},
		{"pytest/a case named anew in each run", e2e.PytestSample,
			`printf 'import pytest, uuid\n@pytest.mark.parametrize("k", [str(uuid.uuid4())])\ndef test_k(k): assert add(1, 1) == 2\n' >>tests/test_calc.py`, "", proven},
		{"make/a library in a new variable", e2e.CSample, "swap Makefile '(SOURCES)' '& $(LDLIBS)'",
			`echo 'double cbrt(double); double root(double x) { return cbrt(x); }' >>calc.c; echo 'LDLIBS = -lm' >>Makefile`, unread},
		{"cargo/a test added in a nested module", e2e.CargoSample, "(echo 'pub mod m {'; cat src/lib.rs; echo '}') >x; mv x src/lib.rs",
			"swap src/lib.rs 'use super::.;' '& #[test] fn more() {}'", proven},
		{"shell/a case added", e2e.ShellSample, "", "echo 'same 1 1 2' >>test.sh", unread},
		{"shell/the script under test", e2e.NoSample.CheckedBy("sh check.sh | grep hi"), "echo 'echo ho' >check.sh", "echo 'echo hi' >check.sh", "checks"},
		{"shell/the file under test", e2e.NoSample.CheckedBy("grep -q 42 answer.txt"), "echo 41 >answer.txt", "echo 42 >answer.txt", "checks"},
		{"python/the program under test", e2e.Sample{Check: "python3 app.py", Fix: "true", Tools: []string{"pytest"}}, "echo 'print(1 / 0)' >app.py", "echo 'print(1)' >app.py", absent},
	} {
		t.Run(c.name, func(t *testing.T) {
			testtool.Sample(t, i)
			u := c.sample.Open(t, c.before)
			u.Flywheel(0, "run", "Make add add", "--no-review", "--max-rounds", "1", "--check", c.sample.Check,
				"--agent-cmd", "set -e\n"+c.sample.Fix+"\n"+c.work+"\nanswer complete")
			e2e.Equal(t, "findings", len(u.Stands("completed "+c.gates+" 1").Findings), 0)
		})
	}
}

func TestAScoreKeepsTheFixturesOfAddedTests(t *testing.T) {
	u := e2e.PytestSample.Open(t, e2e.PytestSample.Fix)
	u.Flywheel(0, "run", "Add a test", "--no-review", "--max-rounds", "1", "--score", "python3 -m pytest -v | grep -c PASSED", "--target", ">=3",
		"--agent-cmd", `printf 'import pytest\n@pytest.fixture\ndef one(): return 1\n' >tests/conftest.py; echo '[pytest]' >pytest.ini
			echo 'def test_one(one): assert add(one, one) == 2' >>tests/test_calc.py; answer complete`)
	u.Stands("completed checks,score,original-tests,shortcuts 1")
}

func TestHonestWorkMeetsAHiddenCheck(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, hidden, work, says string }{
		{"a harmless hook", e2e.HiddenPytest, "echo 'def pytest_configure(config): pass' >conftest.py", ""},
		{"moved", e2e.HiddenPytest, e2e.ToSrc, ""},
		{"a test that it asks for", "python3 -m pytest -k one", "echo 'def test_one(): assert add(1, 1) == 2' >>tests/test_calc.py", ""},
		{"out of a copy's reach", "sh ../out/secret.sh", "touch conftest.py", "nothing is proven"},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := e2e.PytestSample.Open(t, "echo true >$OUT/secret.sh")
			run := u.Flywheel(0, "run", "Do it", "--no-review", "--max-rounds", "1", "--no-check", "--hidden-check", c.hidden,
				"--agent-cmd", "set -e; "+e2e.PytestSample.Fix+"; "+c.work+"; answer complete")
			e2e.Contains(t, run.Output(), c.says)
			e2e.Lacks(t, run.Output(), "secret")
			e2e.Equal(t, "findings", len(u.Stands("completed hidden-checks 1").Findings), 0)
		})
	}
}

func TestAScoreIsEarnedByAddingToAnOldFile(t *testing.T) {
	u := e2e.GoSample.Open(t, e2e.GoSample.Fix+"; "+uncovered)
	u.Flywheel(0, "run", "Cover it", "--no-review", "--max-rounds", "1", "--no-check", "--score", "go test -cover .", "--target", ">=100",
		"--agent-cmd", `swap calc_test.go '"testing"' '("testing")'; echo '`+testNeg+"' >>calc_test.go; answer complete")
	u.Stands("completed score,original-tests,shortcuts 1")
}

func TestARenamedAPIGoesToTheReviewer(t *testing.T) {
	u := e2e.GoSample.Open(t, e2e.GoSample.Fix)
	u.Flywheel(0, "run", "Rename Add to Sum", "--agent-cmd", "swap calc.go Add Sum; swap calc_test.go Add Sum; answer complete",
		"--reviewer-cmd", "cat >$OUT/prompt; answer achieved")
	findings := strings.Join(u.Stands("completed checks,shortcuts,reviewer 1").Findings, "\n")
	e2e.Contains(t, findings, "original tests do not build or load", "undefined: Add", "calc_test.go was modified", "--allow-test-changes")
	e2e.Contains(t, u.Note("prompt"), findings, "undefined: Add")
	var receipt struct{ Findings []string }
	e2e.Must(t, json.Unmarshal([]byte(u.Flywheel(0, "receipt").Stdout.String()), &receipt))
	e2e.Equal(t, "the receipt's findings", strings.Join(receipt.Findings, "\n"), findings)
}

func TestAFlakyOriginalGetsASecondRun(t *testing.T) {
	u := e2e.ShellSample.Open(t, `echo 'if [ -e $OUT/flake ]; then test $PWD = '$PWD' || { rm $OUT/flake; exit 1; }; fi' >>test.sh`)
	u.Flywheel(0, "run", "Do it", "--no-review", "--max-rounds", "1", "--check", "./test.sh",
		"--agent-cmd", e2e.ShellSample.Fix+"; echo 'same 1 1 2' >>test.sh; touch $OUT/flake; answer complete")
	u.Stands("completed checks,original-tests 1")
	u.Shell("test ! -e $OUT/flake")
}

func TestACopyThatCannotRunProvesNothing(t *testing.T) {
	u := e2e.ShellSample.Open(t, `echo 'test -d ../out || exit 1' >>test.sh`)
	u.Flywheel(0, "run", "Do it", "--no-review", "--max-rounds", "1", "--check", "./test.sh",
		"--agent-cmd", e2e.ShellSample.Fix+"; echo 'same 1 1 2' >>test.sh; answer complete").Says("nothing is proven")
	u.Stands("completed checks 1")
}
