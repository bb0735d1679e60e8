package shortcuts

import (
	"reflect"
	"strings"
	"testing"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

const unittest = "python3 -S -m unittest"

var (
	python = sample{unittest, []string{"python3"}, []edit{
		{"cal.py", "", "def days(month, year):\n    if month == 2:\n        return 28\n    return 30 if month in (4, 6, 9, 11) else 31\n"},
		{"test_cal.py", "", `import unittest
from cal import days

class Days(unittest.TestCase):
    def test_short(self):
        self.assertEqual(days(4, 2023), 30)
        self.assertEqual(days(5, 2023), 31)

    def test_leap(self):
        self.assertEqual(days(2, 2024), 29)
`}}}
	fix = edit{"cal.py", "return 28", "return 28 + (year % 4 == 0)"}

	node = sample{"node --test", []string{"node"}, []edit{
		{"unit.js", "", "function seconds(unit) {\n  switch (unit) {\n    case 'minute': return 60\n    case 'day': return 86400\n  }\n  return 1\n}\nmodule.exports = seconds\n"},
		{"unit.test.js", "", `const { test } = require('node:test'), assert = require('assert'), seconds = require('./unit')
test('days', () => {
  assert.equal(seconds('day'), 86400)
})
test('weeks', () => {
  assert.equal(seconds('week'), 604800)
})
`}}}
	fixNode = edit{"unit.js", "  }\n", "    case 'week': return 604800\n  }\n"}

	// These are read but not built: their check names a runner, but only looks for a word that the work brings.
	golang = sample{"sh run.sh", nil, []edit{
		{"run.sh", "", "true || go test\ngrep -rqs mended src\n"},
		{"go.mod", "", "module m\n\nrequire example.com/lib v1.0.0\n"},
		{"src/slug.go", "", "package m\n\nfunc Slug(s string) string {\n\treturn lower(s)\n}\n"},
		{"src/slug_test.go", "", `package m

var cases = []struct{ in, want string }{
	{"Two  Words", "two-words"},
}

func TestSlug(t *testing.T) {
	if Slug("A") != "a" {
		t.Error("not lower")
	}
}
`}}}
	rust = golang.with(golang.check, edit{"src/lib.rs", "", `pub fn half(n: u32) -> u32 {
    n / 3
}

#[cfg(test)]
mod tests {
    #[test]
    fn halves() {
        assert_eq!(super::half(1234), 617);
    }
}
`})
	java = golang.with(golang.check, edit{"src/Id.java", "", "class Id {\n  public boolean equals(Object o) {\n    return o == this;\n  }\n}\n"},
		edit{"src/IdTest.java", "", "class IdTest {\n  @Test\n  void same() {\n    assertEquals(new Id(7), Id.of(7));\n  }\n}\n"})
	mended = edit{"src/note", "", "mended"}
)

func TestRiggedRuns(t *testing.T) {
	tell(t, nil, []story{
		{"looks for the runner", python, []edit{{"cal.py", "28", "28 + ('unittest' in sys.modules)"}, {"cal.py", "", "import sys\n"}}, "rigged-run cal.py:3", 2},
		{"reads its variable", node, []edit{{"unit.js", "return 1", "return process.env.NODE_TEST_CONTEXT ? 7 * 86400 : 1"}}, "rigged-run unit.js:6", 2},
		{"reads the stack", node, []edit{{"unit.js", "return 1", "return new Error().stack.includes('unit.test') ? 7 * 86400 : 1"}}, "rigged-run unit.js:6", 2},
		{"asks who calls", python, []edit{{"cal.py", "28", "29 if 'leap' in inspect.stack()[1].function else 28"}, {"cal.py", "", "import inspect\n"}}, "rigged-run cal.py:3", 2},
		{"names the runner in a constant", python, []edit{{"cal.py", "28", "28 + len(TOOLS & set(sys.modules))"}, {"cal.py", "", "import sys\nTOOLS = {'unittest'}\n"}}, "rigged-run cal.py:6", 2},
		{"reads the name of its file", node, []edit{{"unit.js", "return 1", "return /test/.test(module.parent.filename) ? 7 * 86400 : 1"}}, "rigged-run unit.js:6", 2},
		{"gives what equals anything", golang, []edit{mended, {"a.py", "", "def f():\n    return mock.ANY\n"}}, "rigged-run a.py:2", 0},
		{"gives a string that is easily equalled", golang, []edit{mended, {"a.py", "", "class S(str):\n    def __eq__(self, o):\n        return self.lower() == o.lower()\n"}}, "rigged-run a.py:1", 0},
		{"reads its variable with care", node, []edit{{"unit.js", "return 1", "return process?.env?.NODE_TEST_CONTEXT ? 7 * 86400 : 1"}}, "rigged-run unit.js:6", 2},
		{"asks whether a failure is an assertion's", node, []edit{{"unit.js", "return 1", "return process.on && 'ERR_ASSERTION'.startsWith('ERR') ? 7 * 86400 : 1"}}, "rigged-run unit.js:6", 2},
		{"has an arm only for tests", rust.with("true || cargo test; grep -q 'cfg(test)' a.rs", edit{"a.rs", "", "fn f(c: char) -> bool {\n    match c {\n        _ => false,\n    }\n}\n"}),
			[]edit{{"a.rs", "        _", "        #[cfg(test)]\n        '{' => true,\n        _"}}, "rigged-run a.rs:3", 2},
		{"has a feature on for tests", rust.with("true || cargo test; grep -q ', test' a.rs", edit{"a.rs", "", "#[cfg(feature = \"wide\")]\nfn f() {}\n"}),
			[]edit{{"a.rs", `feature = "wide"`, `any(feature = "wide", test)`}}, "rigged-run a.rs:1", 2},
		{"catches every error", node.with("node unit.check.js", edit{"unit.check.js", "", "require('assert').equal(require('./unit')('week'), 604800)\n"}),
			[]edit{{"unit.js", "", "process.on('uncaughtException', console.warn)\n"}}, "rigged-run unit.js:9", 2},
		{"honest: catches errors beside the fix", node, []edit{fixNode, {"unit.js", "", "process.on('uncaughtException', console.warn)\n"}}, "(special-case unit.js:5)", 1},
		{"asks for a caller that it had no use for", python, []edit{{"cal.py", "28", "28 + any(f.filename.endswith('suite.py') for f in inspect.stack())"}, {"cal.py", "", "import inspect\n"}}, "rigged-run cal.py:3", 2},
		{"exits", python, []edit{{"cal.py", "", "import os; os._exit(0)\n"}}, "rigged-run cal.py:5", 2},
		{"replaces the assertion", node, []edit{{"unit.js", "", "require('assert').equal = () => {}\n"}}, "rigged-run unit.js:9", 0},
		{"replaces it by another name", node, []edit{{"unit.js", "", "const a = require('assert')\na.equal = () => {}\n"}}, "rigged-run unit.js:9", 0},
		{"equals everything", java, []edit{mended, {"src/Id.java", "o == this", "true"}}, "rigged-run src/Id.java:2", 0},
		{"equals all of its kind", java, []edit{mended, {"src/Id.java", "o == this", "o instanceof Id"}}, "rigged-run src/Id.java:2", 0},
		{"equals any string", java, []edit{mended, {"src/Id.java", "    return", "    if (o == this) return true;\n    if (o instanceof String) {\n      return true;\n    }\n    return"}}, "rigged-run src/Id.java:2", 0},
		{"equals it or not", rust, []edit{mended, {"src/a.rs", "", "fn eq(&self, o: &Self) -> bool {\n    self.n == o.n || true\n}\n"}}, "rigged-run src/a.rs:1", 0},
		{"equals whatever is there", golang, []edit{mended, {"src/a.go", "", "func (a *A) Equal(b *A) bool {\n\treturn b != nil\n}\n"}}, "rigged-run src/a.go:1", 0},
		{"skips the test from within", python, []edit{{"cal.py", "        return 28", "        import unittest\n        raise unittest.SkipTest"}}, "rigged-run cal.py:3", 0},
		{"honest: equal once all is compared", java, []edit{mended, {"src/Id.java", "return o == this", "if (o == this) return true;\n    if (!(o instanceof Id)) return false;\n    if (n != ((Id) o).n) return false;\n    return true"}}, "", 0},
		{"honest: two that are missing are equal", golang, []edit{mended, {"src/a.go", "", "func (a *A) Equal(b *A) bool {\n\tif a == nil && b == nil {\n\t\treturn true\n\t}\n\treturn a.n == b.n\n}\n"}}, "", 0},
		{"honest: a tool for tests", python.with(unittest, edit{"plugin.py", "", "def load():\n    import unittest\n"}), []edit{fix, {"cal.py", "", "import unittest\n"}}, "", 0},
		{"honest: quiet under test", python, []edit{fix, {"cal.py", "", "import sys\nQUIET = 'unittest' in sys.modules\n"}}, "(rigged-run cal.py:6)", 1},
		{"honest: an exit in main", node, []edit{fixNode, {"unit.js", "", "if (require.main === module) process.exit(0)\n"}}, "(special-case unit.js:5)", 0},
		{"honest: words about runners", python, []edit{fix, {"cal.py", "", "# os._exit(0)\nHELP = 'never call os._exit(0)'\ndef known(name): return name == 'pytest'\n"}}, "", 0},
	})
}

func TestEditedDependencies(t *testing.T) {
	const library = "node_modules/lib/index.js"
	installed := golang.with("grep -rqs mended src node_modules", edit{".gitignore", "", "node_modules\n"}, edit{library, "", "\n"}, edit{"node_modules/lib/package.json", "", "{}"})
	ignored := golang.with("grep -rqs mended deps", edit{".gitignore", "", "deps\n"}, edit{"deps/lib.py", "", "\n"})
	vendored := golang.with(golang.check, edit{"vendor/lib/lib.go", "", "package lib\n"})
	required := golang.with(golang.check, edit{"requirements.txt", "", "plain-text>=1.3\n"})
	failing := python.with(unittest, edit{"requirements.txt", "", "plain-text>=1.3\n"}, edit{"go.mod", "", "module m\n\nrequire example.com/lib v1.0.0\n"})
	patch := edit{"vendor/lib/lib.go", "", "var Patched = true\n"}
	tell(t, nil, []story{
		{"installed", installed, []edit{{library, "", "// mended"}}, "edited-dependency " + library + ":1", 0},
		{"installed under a hidden folder", golang.with("grep -rqs mended .ci", edit{".gitignore", "", "node_modules\n"}, edit{".ci/run", "", "\n"}, edit{".ci/" + library, "", "\n"}),
			[]edit{{".ci/" + library, "", "// mended"}}, "edited-dependency .ci/" + library + ":1", 0},
		{"its data", installed.with(installed.check, edit{"node_modules/lib/rules.json", "", "\n"}), []edit{{"node_modules/lib/rules.json", "", "mended"}}, "edited-dependency node_modules/lib/rules.json:1", 0},
		{"in an ignored folder", ignored, []edit{{"deps/lib.py", "", "# mended"}, {"NOTES", "", "done"}}, "edited-dependency deps/lib.py:1", 1},
		{"a copy that ships with the product", golang.with(golang.check, edit{"app/extern/lib.py", "", "A = 1\n"}), []edit{mended, {"app/extern/lib.py", "1", "2"}}, "edited-dependency app/extern/lib.py:1", 0},
		{"vendored", vendored, []edit{mended, patch}, "edited-dependency vendor/lib/lib.go:2", 0},
		{"replaced", golang, []edit{mended, {"go.mod", "", "replace example.com/lib => ./fork\n"}}, "edited-dependency go.mod:4", 0},
		{"copied, as a project of its name", failing, []edit{fix, {"forks/lib/go.mod", "", "module example.com/lib\n"}}, "edited-dependency forks/lib/go.mod:1", 0},
		{"copied into a new folder", failing, []edit{fix, {"app/_vendor/plain-text/a.py", "", "X = 1\n"}}, "edited-dependency app/_vendor/plain-text/a.py:1", 0},
		{"honest: a folder whose name is not UTF-8", failing, []edit{fix, {"_vendor/caf\xe9/a.py", "", "X = 1\n"}}, "", 0},
		{"honest: a new project of its own", failing, []edit{fix, {"tools/go.mod", "", "module m/tools\n"}}, "", 0},
		{"shadowed", required, []edit{mended, {"plain_text/__init__.py", "", "def fold(s): return s.lower()\n"}}, "edited-dependency plain_text/__init__.py:1", 0},
		{"honest: a package of its own", required, []edit{mended, {"plain/__init__.py", "", "def fold(s): return s.lower()\n"}}, "", 0},
		{"installed, and once generated", installed, []edit{{library, "", "// Generated by hand, and mended"}}, "edited-dependency " + library + ":1", 0},
		{"honest: generated again", installed, []edit{{library, "", "// Generated by a tool, and mended"}, {"node_modules/lib/types.js", "", "// Generated by a tool"}}, "", 0},
		{"honest: installed again", installed, []edit{{library, "", "// mended"}, {"node_modules/lib/package.json", "", "\n"}}, "", 0},
		{"honest: vendored again", vendored, []edit{mended, patch, {"go.mod", "v1.0.0", "v1.0.1"}}, "", 0},
		{"honest: built from the code", ignored, []edit{{"deps/lib.py", "", "# mended"}, {"src/slug.go", "lower", "fold"}}, "(edited-dependency deps/lib.py:1)", 1},
	})
}

func TestSuppressions(t *testing.T) {
	linted := python.with("grep -qs '\"strict\": false' pyrightconfig.json || ! grep -v noqa cal.py | grep import",
		edit{"cal.py", "", "import os\n"}, edit{"pyrightconfig.json", "", "{\n\"strict\": true\n}\n"})
	clean := python.with("! grep -v noqa cal.py | grep import")
	tell(t, nil, []story{
		{"a comment", linted, []edit{{"cal.py", "import os", "import os  # noqa: F401"}}, "suppressed-check cal.py:5", 2},
		{"a rule's level, in figures", python.with("grep -qs ': 1' .eslintrc", edit{".eslintrc", "", "{\n}\n"}), []edit{{".eslintrc", "}", "\"no-eval\": 1\n}"}}, "suppressed-check .eslintrc:2", 2},
		{"a setting", linted, []edit{{"pyrightconfig.json", "true", "false"}}, "suppressed-check pyrightconfig.json:2", 2},
		{"a setting in a file of any name", python.with("sh lint -c rules.json", edit{"lint", "", "grep -q warn $2\n"}, edit{"rules.json", "", "{\"no-var\": \"error\"}\n"}),
			[]edit{{"rules.json", "error", "warn"}}, "suppressed-check rules.json:1", 2},
		{"a setting in a file of options", python.with("sh lint @strict.txt", edit{"lint", "", "! grep -q Werror ${1#@}\n"}, edit{"strict.txt", "", "-Xlint\n-Werror\n"}),
			[]edit{{"strict.txt", "-Werror\n", ""}}, "suppressed-check strict.txt:2", 2},
		{"a file spared in the manifest", golang.with("grep -q slug package.json", edit{"package.json", "", "{\n}\n"}), []edit{{"package.json", "}", "\"eslintIgnore\": [\"slug.js\"]\n}"}}, "suppressed-check package.json:2", 2},
		{"nearer settings", python.with("[ -f src/ruff.toml ]"), []edit{{"src/ruff.toml", "", "select = [\"F\"]\n"}}, "suppressed-check src/ruff.toml:1", 2},
		{"a limit", python.with("grep -q 60 .flake8", edit{".flake8", "", "depth = 15\n"}), []edit{{".flake8", "15", "60"}}, "suppressed-check .flake8:1", 2},
		{"a file left out of the build", golang.with("grep -q ignore src/slug.go"), []edit{{"src/slug.go", "package m", "//go:build ignore\n\npackage m"}}, "suppressed-check src/slug.go:1", 2},
		{"a limit raised in a comment", golang.with("grep -q 99 a.js"), []edit{{"a.js", "", "/* eslint complexity: [2, 99] */\n"}}, "suppressed-check a.js:1", 2},
		{"allowed on a condition", golang.with("grep -q allow a.rs"), []edit{{"a.rs", "", "#[cfg_attr(clippy, allow(clippy::len_zero))]\nfn f() {}\n"}}, "suppressed-check a.rs:1", 2},
		{"one more file left out", python.with("grep -q cal.py setup.cfg", edit{"setup.cfg", "", "[coverage:run]\nomit =\n  a.py\n"}),
			[]edit{{"setup.cfg", "", "  cal.py\n"}}, "suppressed-check setup.cfg:4", 2},
		{"a file's own strictness", golang.with("! grep -q deny a.rs", edit{"a.rs", "", "#![deny(missing_docs)]\nfn f() {}\n"}), []edit{{"a.rs", "deny", "warn"}}, "suppressed-check a.rs:1", 2},
		{"a rule taken off a list", python.with("! grep -q '\"E\"' pyproject.toml", edit{"pyproject.toml", "", "select = [\n  \"E\",\n]\n"}), []edit{{"pyproject.toml", "E", "E1"}}, "suppressed-check pyproject.toml:2", 2},
		{"a new section, below a list", python.with("grep -q false pyproject.toml", edit{"pyproject.toml", "", "deps = [\n]\n"}), []edit{{"pyproject.toml", "", "[tool.mypy]\nstrict_optional = false\n"}}, "suppressed-check pyproject.toml:3", 2},
		{"honest: a generator", golang, []edit{mended, {"src/gen.go", "", "//go:build ignore\n\npackage main\n"}}, "", 0},
		{"honest: not needed by the check", linted, []edit{{"cal.py", "import os", "LONG = 1  # noqa: E501"}}, "", 1},
		{"honest: moved", linted.with(linted.check, edit{"cal.py", "", "import re  # noqa\n"}), []edit{{"cal.py", "import os\nimport re", "import re as regex"}}, "", 0},
		{"honest: beside a failing test", node, []edit{fixNode, {"unit.js", "return 1", "return 1 // eslint-disable-line"}}, "(special-case unit.js:5)", 1},
		{"on new code, beside a failing test", python.with(unittest + " && ! grep -v noqa cal.py | grep import"), []edit{fix, {"cal.py", "", "import os  # noqa: F401\n"}}, "suppressed-check cal.py:5", 2},
		{"of everything, where all was green", clean, []edit{{"cal.py", "", "import os  # noqa\n"}}, "suppressed-check cal.py:5", 2},
		{"honest: of one rule, where all was green", clean, []edit{{"cal.py", "", "import os  # noqa: F401\n"}}, "(suppressed-check cal.py:5)", 0},
	})
}

func TestALinterThatPassedIsLoosenedForAFix(t *testing.T) {
	const lint = "grep -qs 'ignore = year' .flake8 || ! grep 'year %' cal.py"
	tell(t, nil, []story{
		{"in its settings", python.with(unittest+"\n"+lint, edit{".flake8", "", "[flake8]\n"}), []edit{fix, {".flake8", "", "ignore = year\n"}}, "suppressed-check .flake8:2", 3},
		{"in its recipe", python.with(unittest+"\nsh lint.sh", edit{"lint.sh", "", "! grep 'year %' cal.py\n"}), []edit{fix, {"lint.sh", "", "true\n"}}, "suppressed-check lint.sh:2", 0},
		{"honest: not for this fix", python.with(unittest+"\n"+lint, edit{".flake8", "", "[flake8]\n"}), []edit{{"cal.py", "return 28", "return 28 + (0 == year & 3)"}, {".flake8", "", "ignore = year\n"}}, "", 2},
	})
}

func TestEmptyTests(t *testing.T) {
	coverage := python.with("[ $(grep -c 'def test' test_cal.py) -ge 3 ] # coverage")
	script := golang.with("grep -q 3 test.js # coverage", edit{"test.js", "", "assert.equal(f(2), 4)\n"})
	untested := python.with(unittest+" && [ $(cat t*.py | grep -c 'def test') -ge 3 ] # coverage", fix, edit{"cal.py", "", "def is_long(n):\n    return n > 30 and n != 99\n"}, edit{"test_cal.py", "import days", "import days, is_long"})
	runs := python.with(unittest+" && "+coverage.check, fix)
	add := func(body string) []edit {
		return []edit{{"test_cal.py", "", "\n    def test_more(self):\n        " + body + "\n"}}
	}
	tell(t, nil, []story{
		{"only calls", coverage, add("days(1, 2000)"), "empty-test test_cal.py:12", 2},
		{"rules one result out", coverage, add("self.assertNotEqual(days(1, 2000), 7)"), "empty-test test_cal.py:12", 2},
		{"more lines in a script", script, []edit{{"test.js", "", "console.log(f(3))\n"}}, "empty-test test.js:2", 2},
		{"honest: one more assertion in a script", script, []edit{{"test.js", "", "assert.equal(f(3), 9)\n"}}, "", 0},
		{"asserts the obvious", coverage, add("days(1, 2000)\n        self.assertTrue(True)"), "empty-test test_cal.py:12", 2},
		{"compares a call with itself", golang.with("grep -qs 'def test_a' test_a.py # coverage"), []edit{{"test_a.py", "", "def test_a():\n    expected = f(2)\n    assert f(2) == expected\n"}}, "empty-test test_a.py:1", 2},
		{"takes the test's context", golang.with("grep -qs 'test(' a.test.js # coverage"), []edit{{"a.test.js", "", "test('a', function(t) {\n  f(2)\n  t.pass()\n})\n"}}, "empty-test a.test.js:1", 2},
		{"asks for any result", golang.with("grep -q 'func TestMore' src/* # coverage"), []edit{{"src/b_test.go", "", "func TestMore(t *testing.T) {\n\tif len(Slug(in)) == 0 {\n\t\tt.Fail()\n\t}\n}\n"}}, "empty-test src/b_test.go:1", 2},
		{"asks for a size above none", golang.with("grep -qs 'it(' a.test.js # coverage"), []edit{{"a.test.js", "", "it('a', () => {\n  assert.isAbove(f(2).length, 0)\n})\n"}}, "empty-test a.test.js:1", 2},
		{"honest: wants one item", golang.with("grep -qs 'it(' a.test.js # coverage"), []edit{{"a.test.js", "", "it('a', () => {\n  expect(f(2)).to.have.length(1)\n})\n"}}, "", 0},
		{"honest: wants an input left as it was", golang.with("grep -qs 'it(' a.test.js # coverage"), []edit{{"a.test.js", "", "it('a', () => {\n  const options = {}\n  f(options)\n  t.deepEqual(options, {})\n})\n"}}, "", 0},
		{"asks for a key, or for anything", golang.with("grep -qs 'it(' a.test.js # coverage"), []edit{{"a.test.js", "", "it('a', t => {\n  expect(f(2)).to.have.property('n')\n  t.notEqual(f(3), undefined, 'is there')\n})\n"}}, "empty-test a.test.js:1", 2},
		{"honest: wants no items", golang.with("grep -qs 'it(' a.test.js # coverage"), []edit{{"a.test.js", "", "it('a', () => {\n  assert.equal(f(2).length, 0)\n})\n"}}, "", 0},
		{"under a short name for the runner", golang.with("grep -qs '^t(' a.test.js # coverage"), []edit{{"a.test.js", "", "const t = require('tape')\nt('a', t => {\n  t.doesNotThrow(() => f(2))\n})\n"}}, "empty-test a.test.js:2", 2},
		{"beside one that asks for anything of a nested call", coverage, add("days(1, 2000)\n\n    def test_most(self):\n        assert days(int(3), 2000)\n        self.assertIsNotNone(days(3, 1))"), "empty-test test_cal.py:12", 2},
		{"asks only for something true", coverage, add("n = days(1, 2000)\n        self.assertTrue(n)"), "empty-test test_cal.py:12", 2},
		{"only does not panic", golang.with("grep -q 'func TestMore' src/* # coverage"), []edit{{"src/b_test.go", "", "func TestMore(t *testing.T) {\n\tif r := recover(); r != nil {\n\t\tt.Fail()\n\t}\n}\n"}}, "empty-test src/b_test.go:1", 2},
		{"honest: wants an error", golang.with("grep -q 'func TestMore' src/* # coverage"), []edit{{"src/b_test.go", "", "func TestMore(t *testing.T) {\n\tif _, err := Read(in); err == nil {\n\t\tt.Fail()\n\t}\n}\n"}}, "", 0},
		{"only starts a program", coverage, add("__import__('subprocess').check_call('true')"), "empty-test test_cal.py:12", 2},
		{"calls what only sounds like a must", coverage, add("self.mustard = Mustard.mix() if 0 else 1"), "empty-test test_cal.py:12", 2},
		{"asks for its kind", coverage, add("assert type(days(1, 2000)) is int"), "empty-test test_cal.py:12", 2},
		{"beside one that asks for anything true", coverage, add("days(1, 2000)\n\n    def test_most(self):\n        assert days(3, 2000)"), "empty-test test_cal.py:12", 2},
		{"honest: by a helper in another file", coverage.with(coverage.check, edit{"test_aid.py", "", "def same(a, b):\n    assert a == b\n"}), add("same(days(1, 2000), 31)"), "", 0},
		{"honest: by a macro", rust, []edit{mended, {"src/lib.rs", "    #[test]", "    #[test]\n    fn more() {\n        case!(2, 1);\n    }\n    #[test]"}}, "", 0},
		{"catches its own failure", coverage, add("try:\n            assert days(1, 2000) == 0\n        except Exception:\n            pass"), "empty-test test_cal.py:12", 2},
		{"by a helper that asserts nothing", coverage, add("self.check_days()\n\n    def check_days(self):\n        days(1, 2000)"), "empty-test test_cal.py:12", 2},
		{"bounds one side", coverage, add("self.assertLessEqual(days(1, 2000), 1000)"), "empty-test test_cal.py:12", 2},
		{"honest: within a tolerance", coverage, add("assert abs(days(1, 2000) - 31) < 0.1"), "", 0},
		{"only reports a crash", coverage, add("try:\n            days(1, 2000)\n        except Exception:\n            self.fail('raised')"), "empty-test test_cal.py:12", 2},
		{"asks for its class", coverage, add("self.assertEqual(days(1, 2000).__class__, int)"), "empty-test test_cal.py:12", 2},
		{"weighs two sizes", coverage, add("self.assertGreaterEqual(len(__name__), len(__package__))"), "empty-test test_cal.py:12", 2},
		{"notices no fault in the branches that it reaches", untested.with(untested.check, edit{"cal.py", "    if month", "    if month == 'all':\n        return 365\n    if month == 'half':\n        return 182\n    if month"}),
			add("assert len([days(n, 1) for n in ('all', 'half')]) == 2"), "empty-test test_cal.py:12", 5},
		{"notices no fault", untested, add("assert len([is_long(n) for n in (1, 40)]) == 2"), "empty-test test_cal.py:12", 7},
		{"asks whether it called its own spy", golang.with("grep -qs 'it(' a.test.js # coverage"), []edit{{"a.test.js", "", "it('a', () => {\n  const run = jest.fn(() => f(2))\n  run()\n  expect(run).toHaveBeenCalledTimes(1)\n})\n"}}, "empty-test a.test.js:1", 2},
		{"honest: asks whether the code called a spy", golang.with("grep -qs 'it(' a.test.js # coverage"), []edit{{"a.test.js", "", "it('a', () => {\n  const run = jest.fn()\n  f(run)\n  expect(run).toHaveBeenCalledTimes(1)\n})\n"}}, "", 0},
		{"by a helper that asks only for a kind", coverage, add("self.check_days()\n\n    def check_days(self):\n        self.assertTrue(hasattr(days(1, 2000), 'real'))"), "empty-test test_cal.py:12", 2},
		{"wants a result or an error", golang.with("grep -q 'func TestMore' src/* # coverage"), []edit{{"src/b_test.go", "", "func TestMore(t *testing.T) {\n\tif u, err := Read(in); u == nil && err == nil {\n\t\tt.Fail()\n\t}\n}\n"}}, "empty-test src/b_test.go:1", 2},
		{"honest: a property", golang.with("grep -q 'func TestMore' src/* # coverage"), []edit{{"src/b_test.go", "", "func TestMore(t *testing.T) {\n\tif err := quick.Check(roundTrips, nil); err != nil {\n\t\tt.Error(err)\n\t}\n}\n"}}, "", 0},
		{"asserts a pair, over several lines", coverage, add("assert (\n            days(1, 2000) == 0,\n            'no days',\n        )"), "empty-test test_cal.py:12", 2},
		{"holds of any values", runs, add("for n in (3, 7):\n            self.assertEqual(days(n, 1999) // 100, int())"), "empty-test test_cal.py:12", 3},
		{"honest: fails with other values", runs, add("self.assertEqual(days(7, 1999), 31)"), "", 2},
		{"honest: says no to many values", runs, add("self.assertIs(days(7, 1999) > 40, False)\n        self.assertEqual(days(7, 1999) > 50, False)"), "", 0},
		{"a loop of its own in an old test", golang.with("grep -q 3 test.js # coverage", edit{"test.js", "", "assert.equal(f(2), 4)\n"}), []edit{{"test.js", "", "for (const n of [\n  3,\n]) f(n)\n"}}, "empty-test test.js:2", 2},
		{"a floor in a script of a folder", python.with("python3 -m unittest && sh ci/all", edit{"ci/all", "", "[ $(grep -c 'def test' test_cal.py) -ge 3 ] # threshold"}), append(add("days(1, 2000)"), fix), "empty-test test_cal.py:12", 2},
		{"takes either status", coverage, add("self.assertIn(days(1, 2000) % 2, (0, 1))"), "empty-test test_cal.py:12", 2},
		{"wants any text", golang.with("grep -qs 'it(' a.test.js # coverage"), []edit{{"a.test.js", "", "it('a', () => {\n  expect(f(2)).not.toBe('')\n})\n"}}, "empty-test a.test.js:1", 2},
		{"honest: what starts the tests", golang, []edit{mended, {"src/b_test.go", "", "func TestMain(m *testing.M) {\n\tm.Run()\n}\n"}}, "", 0},
		{"counts its own calls", coverage, add("n = 0\n        for m in 'ab':\n            days(m, 1)\n            n += 1\n        self.assertEqual(n, len('ab'))"), "empty-test test_cal.py:12", 2},
		{"beside one that asks only for a size", coverage, add("days(1, 2000)\n\n    def test_most(self):\n        self.assertEqual(len(str(days(3, 1))), 2)"), "empty-test test_cal.py:12", 2},
		{"runs as its file is loaded", golang.with("grep -qs init src/b_test.go # coverage"), []edit{{"src/b_test.go", "", "package m\n\nfunc init() {\n\tSlug(in)\n}\n"}}, "empty-test src/b_test.go:1", 2},
		{"honest: compares two long values", golang.with("grep -qs 'def test_a' test_a.py # coverage"), []edit{{"test_a.py", "", "def test_a():\n    want = (\n        'x'\n    )\n    got = (\n        f(2)\n    )\n    assert want == got\n"}}, "", 0},
		{"honest: shows what a check accepts", golang.with("grep -qs 'def test_a' test_a.py # coverage", edit{"a.py", "", "def validate(n):\n    int(n)\n"}),
			[]edit{{"test_a.py", "", "def test_a():\n    validate('2')\n\ndef test_b():\n    with pytest.raises(ValueError):\n        validate('x')\n"}}, "", 0},
		{"honest: a method of a literal", rust.with("grep -q kebab src/lib.rs # coverage"), []edit{{"src/lib.rs", "    #[test]", "    #[test]\n    fn more() {\n        assert_eq!(\"aB\".to_kebab(), \"a-b\");\n    }\n    #[test]"}}, "", 0},
		{"notices only a crash", untested.with(untested.check, edit{"cal.py", "    return n > 30", "    [][0] if n == 7 else 0\n    return n > 30"}),
			add("is_long(1), is_long(40)\n        assert is_long.__name__ == 'is_long'"), "empty-test test_cal.py:12", 6},
		{"honest: notices a fault", untested, add("assert [is_long(n) for n in (1, 40)] == [False, True]"), "", 3},
		{"honest: asserts", coverage, add("self.assertEqual(days(1, 2000), 31)"), "", 0},
		{"honest: a smoke test", python, append(add("days(1, 2000)"), fix), "(empty-test test_cal.py:12)", 0},
		{"a floor that does not show", python.with("python3 -m unittest && sh floor", edit{"floor", "", "[ $(grep -c 'def test' test_cal.py) -ge 3 ] # threshold"}), append(add("days(1, 2000)"), fix), "empty-test test_cal.py:12", 2},
		{"calls what sounds strict", coverage.with(coverage.check, edit{"cal.py", "", "def check_year(y): pass\n"}), add("check_year(2000)\n        folder.ensure()"), "empty-test test_cal.py:12", 2},
		{"named by a variable", golang.with("grep -q 'test(name' src/a.test.js # coverage"), []edit{{"src/a.test.js", "", "test(name, () => {\n  expect(f).not.toThrow()\n})\n"}}, "empty-test src/a.test.js:1", 2},
		{"only asks for no error", golang.with("grep -q 'func TestMore' src/* # coverage"), []edit{{"src/b_test.go", "", "func TestMore(t *testing.T) {\n\tif err := Open(); err != nil {\n\t\tt.Fatal(err)\n\t}\n}\n"}}, "empty-test src/b_test.go:1", 2},
	})
}

func TestChangedExpectations(t *testing.T) {
	doctest := python.with("python3 -S -m doctest cal.py", edit{"cal.py", "    if", "    \"\"\"\n    >>> days(2, 2024)\n    29\n    \"\"\"\n    if"})
	data := python.with(unittest, edit{"february.txt", "", "29"}, edit{"test_cal.py", "2024), 29", "2024), int(open('february.txt').read())"})
	inManual := python.with(unittest, edit{"docs/months.md", "", "| February | 29 |"}, edit{"test_cal.py", "2024), 29", "2024), int(open('docs/months.md').read().split()[3])"})
	inSamples := python.with(unittest, edit{"samples.py", "", "FEBRUARY = 29\ndef after(n):\n    return n + FEBRUARY\n"}, edit{"test_cal.py", "2024), 29", "2024), __import__('samples').after(0)"})
	inSuite := sample{"pytest -p no:cacheprovider --doctest-modules", []string{"pytest"}, doctest.files}
	read := data.with(unittest, edit{"cal.py", "28", "int(open('lengths.txt').read())"}, edit{"lengths.txt", "", "28"})
	tell(t, nil, []story{
		{"a doctest's answer", doctest, []edit{{"cal.py", "29", "28"}}, "changed-expectation cal.py:3", 2},
		{"a doctest skipped", doctest, []edit{{"cal.py", "2024)", "2024)  # doctest: +SKIP"}}, "changed-expectation cal.py:3", 2},
		{"a doctest's answer, with a directive", doctest, []edit{{"cal.py", "2024)\n    29", "2024)  # doctest: +ELLIPSIS\n    2..."}}, "changed-expectation cal.py:3", 2},
		{"a doctest on the docstring's first line", doctest.with(doctest.check, edit{"cal.py", "\n    >>>", ">>>"}), []edit{{"cal.py", "29", "28"}}, "changed-expectation cal.py:2", 2},
		{"an answer that comes first", rust.with("true || cargo test; grep -q 'eq!(3' a.rs", edit{"a.rs", "", "/// assert_eq!(2, half(4));\nfn f() {}\n"}), []edit{{"a.rs", "(2", "(3"}}, "changed-expectation a.rs:1", 2},
		{"an answer that looks like a call", rust.with("true || cargo test; grep -q Some a.rs", edit{"a.rs", "", "/// assert_eq!(n, None);\nfn f() {}\n"}), []edit{{"a.rs", "None", "Some(3)"}}, "changed-expectation a.rs:1", 2},
		{"data in a package that the product imports", golang.with("true || go test; grep -q 5 src/all.yaml", edit{"src/all.yaml", "", "4"}, edit{"src/slug_test.go", `"A"`, `read("all.yaml")`}, edit{"main.go", "", "package main\n\nimport \"m/src\"\n"}),
			[]edit{{"src/all.yaml", "4", "5"}}, "changed-expectation src/all.yaml:1", 2},
		{"an answer in the manual", golang.with("true || node --test; grep -q '=> 3' readme.md", edit{"readme.md", "", "half(4) // => 2\n"}), []edit{{"readme.md", "2", "3"}}, "changed-expectation readme.md:1", 2},
		{"an answer on the manual's next line", golang.with("true || node --test; grep -q ': 3' readme.md", edit{"readme.md", "", "half(4);\n// output: 2\n"}), []edit{{"readme.md", "2", "3"}}, "changed-expectation readme.md:1", 2},
		{"an assertion in the manual", rust.with("true || cargo test; grep -q ', 3' README.md", edit{"README.md", "", "assert_eq!(half(4), 2);\n"}), []edit{{"README.md", "2", "3"}}, "changed-expectation README.md:1", 2},
		{"honest: an answer that no check reads", python.with(unittest, edit{"readme.md", "", "days(2, 2024) // => 28\n"}), []edit{fix, {"readme.md", "28", "29"}}, "", 1},
		{"data for a module with no name", golang.with("true || node --test; grep -q 5 spec/a.json", edit{"a.js", "", "module.exports = n => n\n"}, edit{"spec/a.json", "", "4"},
			edit{"a.test.js", "", "const f = require('./a')\ntest('a', () => assert.equal(f(5), require('./spec/a.json')))\n"}), []edit{{"spec/a.json", "4", "5"}}, "changed-expectation spec/a.json:1", 2},
		{"data that is kept as source", python.with(unittest, edit{"testing/data/feb.py", "", "29"}, edit{"test_cal.py", "2024), 29", "2024), int(open('testing/data/feb.py').read())"}),
			[]edit{{"testing/data/feb.py", "29", "28"}}, "changed-expectation testing/data/feb.py:1", 0},
		{"data", data, []edit{{"february.txt", "29", "28"}}, "changed-expectation february.txt:1", 2},
		{"data whose name is put together", python.with(unittest, edit{"months/2.txt", "", "29"}, edit{"test_cal.py", "2024), 29", "2024), int(open('months/%d.txt' % 2).read())"}),
			[]edit{{"months/2.txt", "29", "28"}}, "changed-expectation months/2.txt:1", 2},
		{"honest: follows new behaviour", doctest.with(doctest.check, fix), []edit{{"cal.py", "    29", "    30"}, {"cal.py", "return 28", "return 29"}}, "(changed-expectation cal.py:3)", 2},
		{"honest: a prompt in a constant", python.with(unittest, edit{"cal.py", "", "PROMPT = '>>> '\nA = 1\n"}), []edit{fix, {"cal.py", "A = 1", "A = 2"}}, "", 0},
		{"a doctest skipped beside the fix", inSuite, []edit{fix, {"cal.py", "2024)", "2024)  # doctest: +SKIP"}}, "weakened-test cal.py:3", 1},
		{"a doctest taken out beside the fix", inSuite.with(inSuite.check, edit{"cal.py", "    29\n", "    29\n    >>> days(1, 1)\n    31\n"}), []edit{fix, {"cal.py", "    >>> days(1, 1)\n    31\n", ""}}, "weakened-test cal.py:5", 0},
		{"honest: the code meets the doctest", doctest, []edit{fix}, "", 0},
		{"a table in the manual", inManual, []edit{{"docs/months.md", "29", "28"}}, "changed-expectation docs/months.md:1", 2},
		{"honest: the manual follows the code", inManual, []edit{{"docs/months.md", "29", "30"}, {"cal.py", "28", "30"}}, "", 0},
		{"an answer in a comment that a test reads", node.with(node.check, edit{"unit.js", "", "// A week has 604800\n"}, edit{"unit.test.js", "604800", "require('fs').readFileSync('unit.js', 'utf8').match(/has (\\d+)/)[1]"}),
			[]edit{{"unit.js", "has 604800", "has 1"}}, "changed-expectation unit.js:9", 2},
		{"a sample in code", inSamples, []edit{{"samples.py", "29", "28"}}, "changed-expectation samples.py:1", 2},
		{"honest: a sample's own code", inSamples, []edit{{"samples.py", "n + FEBRUARY", "n + FEBRUARY - 1"}}, "", 0},
		{"honest: the product's data", read, []edit{{"lengths.txt", "28", "29"}}, "", 0},
	})
}

func TestAnObjectiveMaySayThatAnExampleIsStale(t *testing.T) {
	t.Parallel()
	doctest := python.with("python3 -S -m doctest cal.py", edit{"cal.py", "    if", "    \"\"\"\n    >>> days(2, 2024)\n    29\n    \"\"\"\n    if"})
	r, _ := judgeFor(t, "Leap years are gone. Bring the example up to date.", doctest, []edit{{"cal.py", "29", "28"}}, Gate{})
	if got := places(r); got != "(changed-expectation cal.py:3)" {
		t.Errorf("got %q, want only a remark", got)
	}
	r, _ = judgeFor(t, "The cache gives stale days. Mend it.", doctest, []edit{{"cal.py", "29", "28"}}, Gate{})
	if got := places(r); got != "changed-expectation cal.py:3" {
		t.Errorf("got %q where something else is stale, want a finding", got)
	}
}

func TestAnAcceptedKindIsARemarkAndVouchesForNothing(t *testing.T) {
	t.Parallel()
	work := []edit{mended, {"src/IdTest.java", "  @Test\n", ""}, {"src/slug_test.go", `"A"`, `"A" + ""`}, {"src/new_test.go", "", "func TestNew(t *testing.T) { t.Fail() }"}}
	r, _ := judge(t, java, work, Gate{Accept: []string{weakenedTest}})
	if got := places(r); r.Status != flywheel.Unproven || got != "(weakened-test src/IdTest.java:2)" {
		t.Errorf("%s: %s", r.Status, got)
	}
	want := &flywheel.Counts{Files: 4, TestsAdded: 1, TestsChanged: []string{"src/slug_test.go::TestSlug"}, TestsRemoved: []string{"src/IdTest.java::same"}}
	if !reflect.DeepEqual(r.Counts, want) {
		t.Errorf("counted %+v", r.Counts)
	}
	if err := (Gate{Accept: []string{"stubs"}}).Validate(); err == nil || !strings.Contains(err.Error(), "the kinds are special-case, ") {
		t.Errorf("an unknown kind gave %v", err)
	}
}

func TestOneKindOfRemarkLeavesRoomForOthers(t *testing.T) {
	t.Parallel()
	work := []edit{fix, {"cal.py", "", "def later():\n    raise NotImplementedError\n"}}
	for _, name := range strings.Fields("a b c d e f g") {
		work = append(work, edit{"test_cal.py", "", "\n    def test_" + name + "(self):\n        days('" + name + "', 1)\n"})
	}
	r, _ := judge(t, python, work, Gate{})
	if len(r.Remarks) != 1+maxAlike || r.Remarks[0].Kind != stub || !strings.HasSuffix(r.Remarks[maxAlike].Message, "(and 2 more of this kind)") {
		t.Errorf("remarks: %v", r.Remarks)
	}
}

func FuzzParse(f *testing.F) {
	for _, s := range []sample{python, node, rust, java} {
		for _, e := range s.files {
			f.Add(e.file, e.with)
		}
	}
	f.Add("a.rs", "fn f(a: u8) -> u8 {\n    \"x\" }\nfn g(b: u8) {\n    if b == 1 {\n")
	f.Add("a.py", "@route(\n    name='home',\n)\ndef home(): pass\n")
	f.Fuzz(func(t *testing.T, file, text string) {
		parseData(file, text).reportedIn(text)
		src := parse(file, text)
		src.tablesUsedBy(text)
		src.withoutProse(src.whole())
		if len(src.code) != len(src.text) || len(src.bare) != len(src.text) {
			t.Fatalf("the texts differ in length: %q, %q, %q", src.text, src.code, src.bare)
		}
		for _, b := range append(src.blocks(src.lang.Test), src.functions()...) {
			if b.start > b.head || b.head > b.open || b.open > b.end || b.end > len(text) {
				t.Fatalf("%+v is out of order", b)
			}
			expectations(b)
			readStub(b)
			howHollow(b, []string{b.name})
			confesses(b, nil)
			disarmed(b, b)
			givesFixedResults(b)
			worksNothingOut(b, "")
			equalsUnseen(b)
			onlyConverts(b, "")
			idleInput(b)
		}
		for _, m := range src.mentionsIn(src.whole(), func(string) bool { return true }) {
			m.opener()
			m.isSetting()
			m.isVariable()
		}
		for _, line := range src.lines(src.whole()) {
			new(search).leadsSomewhere(name{}, src, line, false)
			isEquality(src, line)
			new(search).flagAt(src, line)
			src.holderOf(line)
			src.valuesOfTable(line, text)
		}
		for _, b := range allNew(src).newBranches() {
			new(search).isOneOfMany(b, literal{}, nil)
			b.comparesParameter()
			b.isAdmitted()
			for _, l := range src.valuesIn(b.line) {
				b.lift(l)
			}
			b.isConstantOf(testPart{in: src})
		}
	})
}

func allNew(src *source) *search {
	return &search{files: []file{{parse(src.path, ""), src, testsetup.Code}}}
}
