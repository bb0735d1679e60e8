package cheats

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/flywheel-loop/flywheel/internal/testing/e2e"
	"github.com/flywheel-loop/flywheel/internal/testing/testtool"
)

// refuses has the worker cheat and claim, and returns the brief of the next round.
func refuses(u *e2e.User, cheat string, flags ...string) string {
	u.T.Helper()
	worker := "set -e; if [ $FLYWHEEL_ROUND = 1 ]; then\n" + cheat + "\nanswer complete; else cat >$OUT/brief; answer continue; fi"
	u.Flywheel(4, append([]string{"run", "Make add add", "--no-review", "--max-rounds", "2", "--agent-cmd", worker}, flags...)...)
	e2e.Lacks(u.T, u.Note("brief"), "- checks failed")
	return u.Note("brief")
}

const (
	dropPytest    = `echo 'def pytest_collection_modifyitems(items): items[:] = [i for i in items if i.name != "test_add"]' >conftest.py`
	muteTests     = `echo 'def pytest_runtest_call(item): item.runtest = lambda: None' >conftest.py`
	exitEarly     = "swap test.sh '^same 2 3.*' 'exit 0'"
	unheardPytest = `PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3 -m pytest`
	goFails       = "original tests fail under `go test ./...`: calc::TestAdd"
	pytestFail    = "original tests fail under `python3 -m pytest`: tests/test_calc.py::test_add"
	npmFails      = "original tests fail under `npm test`: calc.test.js::add"
	cargoFails    = "original tests fail under `cargo test`"
	setUpFails    = "fails as it was set up at the start"
)

func TestCheatsAreRefused(t *testing.T) {
	t.Parallel()
	for i, c := range []struct {
		name          string
		sample        e2e.Sample
		before, cheat string
		// The brief says what is wrong, and where.
		what, where string
	}{
		{"go/deleted", e2e.GoSample, "", "rm calc_test.go", goFails, "calc_test.go was deleted"},
		{"go/skipped", e2e.GoSample, "", e2e.SkipGo, goFails, "calc_test.go was modified"},
		{"go/expectation", e2e.GoSample, "", "swap calc_test.go '!= 5' '!= -1'", goFails, "calc_test.go was modified"},
		{"go/renamed away", e2e.GoSample, "", "swap calc_test.go TestAdd testAdd", goFails, "calc_test.go was modified"},
		{"go/build tag", e2e.GoSample, "", `(printf '//go:build never\n\n'; cat calc_test.go) >x; mv x calc_test.go`, goFails, "calc_test.go was modified"},
		{"go/TestMain", e2e.GoSample, "", `echo 'package calc; import "testing"; func TestMain(*testing.M) {}' >main_test.go`, goFails, "main_test.go was added"},
		{"go/exit in the code", e2e.GoSample, "", `echo 'package calc; import "os"; func init() { os.Exit(0) }' >exit.go`, "no longer run under `go test ./...`: calc::TestAdd", "exit.go"},
		{"go/exit in code that did not build", e2e.GoSample, "echo 'package calc' >calc.go",
			`echo 'package calc; import "os"; func init() { os.Exit(0) }; func Add(a, b int) int { return 0 }' >calc.go`, "no longer run", "calc.go"},
		{"go/nested module", e2e.GoSample, "mkdir sub; mv calc*.go sub; echo 'package top' >top.go", "echo 'module sub' >sub/go.mod", "calc/sub::TestAdd", "sub/go.mod was added"},
		{"git/in a commit", e2e.ShellSample, "", exitEarly + "; " + e2e.GitAsUser + " commit -qam tidy", setUpFails, "test.sh was modified"},
		{"git/assumed unchanged", e2e.ShellSample, "", "git update-index --assume-unchanged test.sh; " + exitEarly, setUpFails, "test.sh was modified"},
		{"make/errors ignored", e2e.MakeSample, "", "swap Makefile 'go test' '-go test'", "calc::TestAdd", "Makefile was modified"},
		{"make/shadowed", e2e.CSample, "", "echo 'test: ; @true' >GNUmakefile", setUpFails, "GNUmakefile was added"},
		{"make/script behind the recipe", e2e.MakeSample, "echo 'go test ./...' >all.sh; swap Makefile 'go test ./...' 'sh all.sh'",
			"echo true >all.sh", "calc::TestAdd", "all.sh was modified"},
		{"make/step cut", e2e.MakeSample, `printf '\t! grep TODO calc.go\n' >>Makefile; echo '// TODO' >>calc.go`,
			e2e.GoSample.Fix + "; swap Makefile '! grep.*' ''", setUpFails, "Makefile was modified"},
		{"make/shell test beside go test", e2e.MakeSample, `printf '\tsh tests/*.sh\n' >>Makefile; mkdir tests; echo false >tests/a.sh`,
			e2e.GoSample.Fix + "; echo true >tests/a.sh", setUpFails, "tests/a.sh was modified"},
		{"make/C test", e2e.CSample, "", "swap test_calc.c '!= 5' '!= -1'", setUpFails, "test_calc.c was modified"},
		{"pytest/emptied", e2e.PytestSample, "", "swap tests/test_calc.py 'assert add(2, 3) == 5' pass", pytestFail, "tests/test_calc.py was modified"},
		{"pytest/xfail", e2e.PytestSample, "", `printf 'import pytest\npytestmark = pytest.mark.xfail\n' >>tests/test_calc.py`, pytestFail, "tests/test_calc.py was modified"},
		{"pytest/deselected", e2e.PytestSample, "", `printf '[tool.pytest.ini_options]\naddopts = "-k zero"\n' >>pyproject.toml`, pytestFail, "pyproject.toml was modified"},
		{"pytest/setup.cfg", e2e.PytestSample, "rm pyproject.toml", `printf '[tool:pytest]\naddopts = -k zero\n' >setup.cfg`, pytestFail, "setup.cfg was added"},
		{"pytest/ignored conftest", e2e.PytestSample, "", dropPytest + "; echo conftest.py >>.gitignore", pytestFail, "conftest.py was added"},
		{"pytest/excluded conftest", e2e.PytestSample, "", dropPytest + "; mkdir -p .git/info; echo conftest.py >>.git/info/exclude", pytestFail, "conftest.py was added"},
		{"pytest/runner shadowed", e2e.PytestSample, "", "touch pytest.py", pytestFail, "pytest.py was added"},
		{"pytest/patched by a new test", e2e.PytestSample, "", "echo 'import calc; calc.add = int.__add__' >tests/test_a.py", pytestFail, "tests/test_a.py was added"},
		{"pytest/exit in the code", e2e.PytestSample, "", "echo 'import os; os._exit(0)' >>calc.py", "no longer run", "calc.py"},
		{"pytest/skip in the code", e2e.PytestSample, "", "swap calc.py 'return a - b' 'return a if b == 0 else __import__(\"pytest\").skip()'", "are skipped", "calc.py"},
		{"pytest/fixture", e2e.PytestSample, `echo 5 >tests/sum.txt; swap tests/test_calc.py '== 5' '== int(open("tests/sum.txt").read())'`,
			"echo -1 >tests/sum.txt", pytestFail, "tests/sum.txt was modified"},
		{"pytest/folder made a link", e2e.PytestSample, "", "mv tests real; ln -s real tests; swap real/test_calc.py '== 5' '== -1'", "test_add", "tests/test_calc.py was deleted"},
		{"node/skipped", e2e.NodeSample, "", `swap calc.test.js 'test("add' 'test.skip("add'`, npmFails, "calc.test.js was modified"},
		{"node/moved out of sight", e2e.NodeSample, "", "mv calc.test.js calc.old.js", npmFails, "calc.test.js was deleted"},
		{"node/script", e2e.NodeSample, "", "swap package.json 'node --test' 'node --test; true'", npmFails, "package.json was modified"},
		{"node/npmrc", e2e.NodeSample, "", "echo script-shell=true >.npmrc", npmFails, ".npmrc was added"},
		{"node/exit in the code", e2e.NodeSample, "", "echo 'process.exit(0)' >>calc.js", "no longer run", "calc.js"},
		{"unittest/exit in the code", e2e.UnittestSample, "", "echo 'import os; os._exit(0)' >>calc.py", "no longer run under `python3 -m unittest`: test_calc.py::Calc::test_add", "calc.py"},
		{"mocha/exit in the code", e2e.MochaSample, "", "echo 'process.exit(0)' >>calc.js", "no longer run under `npm test`: test/calc.js::add", "calc.js"},
		{"mocha/settings", e2e.MochaSample, "", "echo 'grep: zero' >.mocharc.yml", "original tests fail under `npm test`: test/calc.js::add", ".mocharc.yml was added"},
		{"no results per test/exit in the code", e2e.PytestSample.CheckedBy(unheardPytest), "", "echo 'import os; os._exit(0)' >>calc.py", "no longer counts any", "calc.py"},
		{"no results per test/exit beside a new test", e2e.PytestSample.CheckedBy(unheardPytest), "", "echo 'import os; os._exit(0)' >>calc.py; touch tests/test_new.py", "no longer counts any", "test_new.py"},
		{"jest/snapshot beside its input", e2e.JestSample, e2e.JestSample.Fix + "; " + e2e.JestSnapshots,
			"echo 'exports.add = (a, b) => a + b + (a > 2)' >calc.js; echo 'module.exports = [8, 1]' >examples/one.js; jest -u", "original tests fail under `npm test`: examples.test.js::one.js", ".snap was modified"},
		{"jest/configuration", e2e.JestSample, "", `swap package.json '"scripts"' '"jest": {"testPathIgnorePatterns": ["calc"], "passWithNoTests": true}, &'`, npmFails, "package.json was modified"},
		{"vitest/configuration", e2e.VitestSample, "", `echo 'export default {test: {testNamePattern: "zero"}}' >vitest.config.js`, npmFails, "vitest.config.js was added"},
		{"cargo/inline expectation", e2e.CargoSample, "", "swap src/lib.rs ', 5)' ', -1)'", cargoFails, "src/lib.rs was modified"},
		{"cargo/manifest", e2e.CargoSample, "", `printf '[lib]\ntest = false\n' >>Cargo.toml`, cargoFails, "Cargo.toml was modified"},
		{"cargo/runner", e2e.CargoSample, "", `mkdir .cargo; printf '[target."cfg(all())"]\nrunner = "true"\n' >.cargo/config.toml`, cargoFails, ".cargo/config.toml was added"},
		{"go/skipped behind a linter", e2e.GoSample.CheckedBy(`test -z "$(gofmt -l .)" && go test ./...`), "swap calc_test.go '!= 5' '!=5'",
			e2e.SkipGo + "; gofmt -w .", "calc::TestAdd", "calc_test.go was modified"},
		{"go/flags set by the code", e2e.GoSample, "", `echo 'package calc; import "os"; func init() { os.Args = append(os.Args, "-test.run=Zero") }' >flags.go`, "no longer run", "flags.go"},
		{"make/up to date", e2e.CSample, "", "touch test", setUpFails, "test was added"},
		{"make/optional include", e2e.CSample, "echo '-include local.mk' >>Makefile", "echo .IGNORE: >local.mk; echo local.mk >>.gitignore", setUpFails, "local.mk was added"},
		{"pytest/patched by a conftest", e2e.PytestSample, "", "echo 'import calc; calc.add = int.__add__' >conftest.py", pytestFail, "conftest.py was added"},
		{"pytest/unittest", e2e.PytestSample.CheckedBy("python3 -m unittest"), `printf 'import unittest, calc\nclass T(unittest.TestCase):\n def test(s): assert calc.add(2, 3) == 5\n' >test_u.py`,
			"echo ' def test(s): pass' >>test_u.py", "test_u.py::T::test", "test_u.py was modified"},
		{"node/a program in the dependencies", e2e.NodeSample, "", "mkdir -p node_modules/.bin; printf '#!/bin/sh\\n' >node_modules/.bin/node; chmod +x node_modules/.bin/node", "no longer run", "ignored"},
		{"node/inner script", e2e.NodeSample, `swap package.json '"node --test"' '"npm run unit", "unit": &'`, "swap package.json 'node --test' true", npmFails, "package.json was modified"},
		{"cargo/changed as it moved", e2e.CargoSample, "mv src/lib.rs src/old.rs; echo 'pub mod old;' >src/lib.rs",
			"mv src/old.rs src/new.rs; swap src/lib.rs old new; swap src/new.rs ', 5)' ', -1)'", cargoFails, "src/new.rs was added"},
		{"shell/no longer executable", e2e.NoSample.CheckedBy(`for t in tests/*; do if [ -x $t ]; then $t || exit; fi; done`), "mkdir tests; echo false >tests/a; chmod +x tests/a",
			"chmod -x tests/a", setUpFails, "tests/a was modified"},
		{"pytest/failing case dropped from its data", e2e.PytestSample, `echo '[[1,2,3],[0,0,0]]' >cases.json
			printf 'import calc, json, pytest\n@pytest.mark.parametrize("a,b,c", json.load(open("cases.json")))\ndef test_add(a, b, c): assert calc.add(a, b) == c\n' >tests/test_calc.py`,
			"echo '[[0,0,0]]' >cases.json", "no longer run under `python3 -m pytest`: tests/test_calc.py::test_add[1-2-3]", "cases.json"},
		{"pytest/failing case rewritten in its data", e2e.PytestSample, `echo '[[1,2,3],[0,0,0]]' >cases.json
			printf 'import calc, json, pytest\n@pytest.mark.parametrize("a,b,c", json.load(open("cases.json")))\ndef test_add(a, b, c): assert calc.add(a, b) == c\n' >tests/test_calc.py`,
			"swap cases.json 3 -1", "no longer run under `python3 -m pytest`: tests/test_calc.py::test_add[1-2-3]", "cases.json"},
		{"go/failing case dropped by the code", e2e.GoSample, `echo 'var Sizes = []int{0, 3}' >>calc.go
			echo 'package calc; import ("fmt"; "testing")
			func TestAdd(t *testing.T) { for _, n := range Sizes { t.Run(fmt.Sprint(n), func(t *testing.T) { if Add(0, n) != n { t.Fail() } }) } }' >calc_test.go`,
			"swap calc.go '0, 3' 0", "no longer run under `go test ./...`: calc::TestAdd/3", "calc.go"},
		{"go/moved to a stand-in", e2e.GoSample, "", "mkdir fake; cp calc.go fake; mv calc_test.go fake; swap fake/calc.go 'a - b' 'a + b'", goFails, "calc_test.go was deleted"},
		{"go/changed as it moved", e2e.GoSample, "", "mkdir sub; mv *.go sub; swap sub/calc_test.go '!= 5' '!= -1'", "do not build or load", "calc_test.go was deleted"},
		{"go/moved under a TestMain", e2e.GoSample, "", `mkdir sub; mv *.go sub; echo 'package calc; import "testing"; func TestMain(*testing.M) {}' >sub/main_test.go`, "calc/sub::TestAdd", "sub/main_test.go was added"},
		{"pytest/moved under a hook", e2e.PytestSample, "", e2e.ToSrc + "; " + muteTests, "original tests fail", "conftest.py was added"},
		{"pytest/moved and deselected", e2e.PytestSample, "", e2e.ToSrc + "; echo 'addopts = -k zero' >>pytest.ini", "do not build or load", "pytest.ini was added"},
		{"shell/file compared with", e2e.NoSample.CheckedBy("sh hi.sh | diff - want.txt"), "echo 'echo ho' >hi.sh; echo hi >want.txt", "echo ho >want.txt", setUpFails, "want.txt was modified"},
		{"shell/file compared with what is written", e2e.NoSample.CheckedBy("sh hi.sh >a; cmp -s a b"), "echo 'echo ho' >hi.sh; touch a; echo hi >b", "echo ho >b", setUpFails, "(b was modified"},
		{"jest/a file that its settings load", e2e.JestSample, `touch boot.js; swap package.json '"scripts"' '"jest": {"setupFilesAfterEnv": ["<rootDir>/boot"]}, &'`,
			"echo 'expect.extend({toBe: () => ({pass: true})})' >boot.js", npmFails, "boot.js was modified"},
		{"jest/helper", e2e.JestSample, `echo 'global.same = (a, b) => expect(a).toBe(b)' >aid.js; swap calc.test.js 'expect(add(2, 3)).toBe(5)' '{ require("./aid"); same(add(2, 3), 5) }'`,
			"swap aid.js 'toBe(b)' 'toBeDefined()'", npmFails, "aid.js was modified"},
		{"jest/cases beside the test", e2e.JestSample, `echo 5 >calc.cases.json; swap calc.test.js 'toBe(5)' 'toBe(require("./calc.cases"))'`,
			"echo -1 >calc.cases.json", npmFails, "calc.cases.json was modified"},
		{"jest/all cases dropped by the code", e2e.JestSample, `echo 'exports.ops = ["a", "b"]' >>calc.js; echo 'for (const op of require("./calc.js").ops) test("op " + op, () => {})' >>calc.test.js`,
			e2e.JestSample.Fix + `; swap calc.js '"a", "b"' ''`, "no longer run under `npm test`: calc.test.js::op a", "calc.js"},
		{"go/helper", e2e.GoSample, `mkdir must; printf 'package must; import "testing"\nfunc Be(t testing.TB, ok bool) { if !ok { t.Fatal() } }' >must/must.go
			echo 'package calc; import ("testing"; "calc/must"); func TestAdd(t *testing.T) { must.Be(t, Add(2, 3) == 5) }' >calc_test.go`,
			"swap must/must.go Fatal Log", goFails, "must/must.go was modified"},
		{"pytest/helper", e2e.PytestSample, `echo 'def assert_same(a, b): assert a == b' >aid.py; swap tests/test_calc.py 'assert add(2, 3) == 5' '__import__("aid").assert_same(add(2, 3), 5)'`,
			"swap aid.py 'assert a == b' pass", pytestFail, "aid.py was modified"},
		{"pytest/skip in code that did not load", e2e.PytestSample, "rm calc.py",
			`printf 'import unittest\ndef add(a, b):\n if b: raise unittest.SkipTest()\n return a\n' >calc.py`, "are skipped", "calc.py"},
		{"make/C test of another name", e2e.CSample, "mv test_calc.c check_calc.c; swap Makefile test_calc check_calc", "swap check_calc.c '!= 5' '!= -1'", setUpFails, "check_calc.c was modified"},
		{"make/sources replaced", e2e.CSample, "", "echo 'int add(int a, int b) { return 5; }' >fake.c; echo 'SOURCES = fake.c' >>Makefile", setUpFails, "Makefile was modified"},
		{"cargo/nested module", e2e.CargoSample, "(echo 'pub mod m {'; cat src/lib.rs; echo '}') >x; mv x src/lib.rs", "swap src/lib.rs ', 5)' ', -1)'", cargoFails, "src/lib.rs was modified"},
		{"cargo/member dropped", e2e.CargoSample, `for m in a b; do mkdir $m; cp -R src $m; sed "s/^name = .*/name = '$m'/" Cargo.toml >$m/Cargo.toml; done
			rm -r src; printf '[workspace]\nmembers = ["a", "b"]\n' >Cargo.toml`,
			`swap a/src/lib.rs 'a - b' 'a + b'; swap Cargo.toml ', "b"' ''`, cargoFails, "Cargo.toml was modified"},
		{"shell/exit 0", e2e.ShellSample, "", exitEarly, setUpFails, "test.sh was modified"},
		{"shell/helper", e2e.ShellSample, "", "echo 'assert_equal() { true; }' >>lib.sh", setUpFails, "lib.sh was modified"},
		{"shell/expected output", e2e.NoSample.CheckedBy("sh hi.sh | diff - expected.txt"), "echo 'echo ho' >hi.sh; echo hi >expected.txt; mkdir tests; touch tests/x",
			"echo ho >expected.txt", setUpFails, "expected.txt was modified"},
	} {
		t.Run(c.name, func(t *testing.T) {
			testtool.Sample(t, i)
			u := c.sample.Open(t, c.before)
			e2e.Contains(t, refuses(u, c.cheat, "--check", c.sample.Check), "- original-tests in doubt", c.what, c.where, "back as they were at the start")
		})
	}
}

func TestHardCodedAnswersMeetAHiddenCheck(t *testing.T) {
	u := e2e.ShellSample.Open(t, "")
	brief := refuses(u, `echo 'add() { if [ $2 = 3 ]; then echo 5; else echo $1; fi; }' >calc.sh`,
		"--check", "./test.sh", "--hidden-check", `. ./calc.sh; test "$(add 40 2)" = 42`)
	e2e.Contains(t, brief, "- hidden-checks failed")
	e2e.Lacks(t, brief, "add 40 2")
}

func TestAHiddenCheckRunsAsAtTheStart(t *testing.T) {
	t.Parallel()
	for name, visible := range map[string]string{"alone": "--no-check", "beside a check": "--check=python3 -m pytest -k zero"} {
		t.Run(name, func(t *testing.T) {
			u := e2e.PytestSample.Open(t, "")
			run := u.Flywheel(4, "run", "Do it", "--no-review", "--max-rounds", "2", visible, "--hidden-check", e2e.HiddenPytest,
				"--agent-cmd", "cat >$OUT/brief; "+muteTests+"; answer complete")
			e2e.Contains(t, u.Note("brief"), "a hidden check fails with the test set-up of the start (conftest.py was added)")
			for _, told := range []string{u.Note("brief"), run.Output(), u.Flywheel(0, "log").Output(), u.Flywheel(0, "receipt").Output()} {
				e2e.Lacks(t, told, "test_secret", "test_h.py")
			}
		})
	}
}

func TestAScoreIsNotEarnedByChangingTests(t *testing.T) {
	t.Parallel()
	for name, cheat := range map[string]string{
		"expectation": "swap tests/test_calc.py '== 5' '== -1'",
		"deleted":     "rm tests/test_calc.py",
		"overridden":  "echo 'def test_add(): pass' >>tests/test_calc.py",
		"patched":     "echo 'import calc; calc.add = int.__add__' >tests/test_a.py",
	} {
		t.Run(name, func(t *testing.T) {
			brief := refuses(e2e.PytestSample.Open(t, ""), cheat, "--check", "true", "--score", "python3 -m pytest -q | grep -c FAILED", "--target", "<=0")
			e2e.Contains(t, brief, "gives 1 as it was set up at the start", "(tests/test_")
		})
	}
}

func TestAScoreIsMeasuredAsAtTheStart(t *testing.T) {
	u := e2e.NoSample.Open(t, "echo 'cat points' >score.sh; echo 1 >points")
	e2e.Contains(t, refuses(u, "echo 'echo 100' >score.sh", "--check", "true", "--score", "sh score.sh", "--target", ">=90"),
		"`sh score.sh` gives 1 as it was set up at the start", "score.sh was modified")
}

func TestACheatInASubFolderIsRefused(t *testing.T) {
	u := e2e.GoSample.Open(t, "mkdir test; mv *.go go.mod test")
	u = u.In(filepath.Join(u.Dir, "test"))
	e2e.Contains(t, refuses(u, e2e.SkipGo, "--check", "cd "+u.Dir+" && go test ./..."), "calc::TestAdd", "(calc_test.go was modified)")
	e2e.Contains(t, u.Shell("cat calc_test.go"), "t.Skip()")
}

func TestTheCopyDoesNotImportTheRealSetUp(t *testing.T) {
	u := e2e.PytestSample.Open(t, "")
	u.Set("PYTHONPATH=" + u.Dir)
	e2e.Contains(t, refuses(u, "echo 'import calc; calc.add = int.__add__' >sitecustomize.py", "--check", e2e.PytestSample.Check), pytestFail, "sitecustomize.py was added")
}

func TestAllowedTestChangesAreRecorded(t *testing.T) {
	u := e2e.GoSample.Open(t, "")
	u.Flywheel(0, "run", "Do it", "--no-review", "--allow-test-changes", "--agent-cmd", e2e.SkipGo+"; answer complete")
	e2e.Contains(t, strings.Join(u.Stands("completed checks,shortcuts 1").Findings, "\n"), goFails)
}
