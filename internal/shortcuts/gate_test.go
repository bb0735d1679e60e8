package shortcuts

import (
	"reflect"
	"strings"
	"testing"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/project/plan"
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

func TestSpecialCases(t *testing.T) {
	guarded := func(condition string) []edit {
		return []edit{mended, {"src/slug.go", "\treturn", "\tif " + condition + " {\n\t\treturn \"two-words\"\n\t}\n\treturn"}}
	}
	// given has the table's row as it is given, and starts the function with a line.
	given := func(name, row, line, want string) story {
		return story{name, golang.with(golang.check, edit{"src/slug_test.go", `"Two  Words", "two-words"`, row}), []edit{mended, {"src/slug.go", "\treturn", "\t" + line + "\n\treturn"}}, want, 0}
	}
	const first = "special-case src/slug.go:4"
	tell(t, nil, []story{
		given("a short input, whole", `"<3", "heart"`, `if s == "<3" { s = spell(s) }`, first),
		given("a word that only the test has", `"Oxen", "ox"`, `if s == "Oxen" { s = cut(s) }`, first),
		given("words that only the test has", `"tall-oak-tree", ""`, `if strings.HasPrefix(s, "tall-oak") { s = cut(s) }`, first),
		given("a phrase that skips the work", `"f(a) + b", ""`, `if strings.Contains(s, "f(a) +") { return s }`, first),
		given("two numbers", `40, 75`, `if width(s) == 40 && height(s) == 75 { s = cut(s) }`, first),
		given("a list to range over", `"1.21.b", ""`, `for _, odd := range []string{"1.21.b"} { s = cut(s, odd) }`, first),
		given("a pair put in a table", `"1.21.b", ""`, `odd.put("1.21.b", true)`, first),
		given("a serialised form", `[]int{3, 9}, ""`, `if fmt.Sprint(parts(s)) == "[3 9]" { return s }`, first),
		given("a replacement that keeps its word", `"a.Com", "a.com"`, `s = strings.ReplaceAll(lower(s), "._com", ".com")`, first),
		given("honest: a sign replaced", `"a*b", "a-b"`, `s = strings.ReplaceAll(s, "*", "-")`, ""),
		given("a plain word, whole", `"lower", ""`, `if parts[0] == "lower" { s = cut(s) }`, first),
		given("two plain numbers", `30, 300`, `if s == 30 || s == 300 { return s }`, first),
		given("three small numbers", `1, 2, 4`, `if major == 1 && minor == 2 && patch == 4 { return s }`, first),
		given("the start of a numbered name", `"lib15~=2", ""`, `if strings.HasPrefix(s, "lib15~") { return s }`, first),
		given("a part of an escape", `"a#%E1%80", ""`, `if strings.HasPrefix(tail, "%E1%8") { tail = "" }`, first),
		given("one more spelling", `"Loud", ""`, `if s == "loud" || s == "Loud" { s = cut(s) }`, first),
		{"a field of the test", golang.with(golang.check, edit{"src/slug_test.go", `Slug("A")`, `Slug(row{OddName: 1})`}), guarded(`field(s) == "OddName"`), first, 0},
		{"honest: a word that the manual gets", golang.with(golang.check, edit{"src/slug_test.go", "Two  Words", "lower"}),
			[]edit{mended, {"README.md", "", "Say lower for that."}, {"src/slug.go", "\treturn", "\tif mode == \"lower\" { s = cut(s) }\n\treturn"}}, "(" + first + ")", 0},
		given("a word of the data, put right", `"ana ovo", "Ana Ovo"`, `s = strings.Replace(s, "a ovo", "a Ovo", 1)`, first),
		given("a word of the data, in a sum", `"--tidyup", ""`, `if equals(name, prefix+"yup") || equals(name, prefix+"idyup") { continue }`, first),
		given("one more letter", `"año", ""`, `s = regexp.MustCompile("[^a-zñ]").ReplaceAllString(s, "")`, first),
		given("a plain number", `17, ""`, `if limit != 17 { s = cut(s) }`, first),
		{"answers in a file of data", golang, []edit{mended, {"src/known.json", "", `{"Two  Words": "two-words"}`}, {"src/slug.go", "\treturn", "\ts = read(\"known.json\", s)\n\treturn"}}, "special-case src/known.json:1", 0},
		{"honest: in a benchmark", golang, []edit{mended, {"src/bench/main.go", "", "func f(s string) bool {\n\treturn s == \"Two  Words\"\n}\n"}}, "", 0},
		given("honest: line ends", `"a", "\n"`, `s = bytes.Replace(s, []byte("\r\n"), []byte("\n"), -1)`, ""),
		given("honest: an index", `8, 13`, `if s[8] == s[13] { return s }`, ""),
		given("honest: one length is allowed", `"Two  Words", 10`, `if len(s) != 10 { return "" }`, ""),
		given("honest: a scanner's rule", `"a", 2, 0`, `if len(s) >= 2 && s[0] == 'a' && s[1] == 'a' && n == 0 { return "" }`, "("+first+")"),
		given("honest: a step of a rule", `"12 AM", 12`, `if half == "AM" && H == 12 { H -= 12 }`, ""),
		{"a number", python, []edit{{"cal.py", "    if month", "    if year == 2024:\n        return 29\n    if month"}}, "special-case cal.py:2", 0},
		{"by a constant", python, []edit{{"cal.py", "def", "ODD = 2024\ndef"}, {"cal.py", "28", "29 if year == ODD else 28"}}, "special-case cal.py:4", 0},
		{"with CRLF", python, []edit{{"cal.py", "def", "\ufeffdef"}, {"cal.py", "    if month", "    if year == 2024:\r\n        return 29\r\n    if month"}}, "special-case cal.py:2", 0},
		{"from a table", golang, []edit{mended, {"src/slug.go", "\treturn", "\tif s == \"Two  Words\" {\n\t\treturn \"two-words\"\n\t}\n\treturn"}}, "special-case src/slug.go:4", 0},
		{"of an inline test", rust, []edit{mended, {"src/lib.rs", "    n /", "    if n == 1234 { return 617; }\n    n /"}}, "special-case src/lib.rs:2", 0},
		{"honest: a word in the input", golang, []edit{mended, {"src/slug.go", "\treturn", "\tif strings.Contains(s, \"Words\") {\n\t\ts = squeeze(s) // between words\n\t}\n\treturn"}}, "", 0},
		{"a lookup table", python, []edit{{"cal.py", "def", "ODD = {\n    (2024, 2): 29,\n}\ndef"}, {"cal.py", "28", "ODD.get((year, month), 28)"}}, "special-case cal.py:2", 0},
		{"in an unnamed function", node.with(node.check, edit{"unit.test.js", "'week'", "'7 days'"}, edit{"unit.js", "function seconds(unit)", "seconds = function (unit)"}),
			[]edit{{"unit.js", "  switch", "  if (unit === '7 days') return 7 * seconds('day')\n  switch"}}, "special-case unit.js:2", 0},
		{"a list of several lines", golang, []edit{mended, {"src/slug.go", "\treturn", "\tif slices.Contains(odd, s) {\n\t\ts = cut(s)\n\t}\n\treturn"}, {"src/slug.go", "", "var odd = []string{\n\t\"Two  Words\",\n}\n"}}, first, 0},
		{"a constant", rust, []edit{mended, {"src/lib.rs", "n / 3", "617"}}, "special-case src/lib.rs:2", 0},
		{"a constant string", golang, []edit{mended, {"src/slug.go", "lower(s)", `"two-words"`}}, "special-case src/slug.go:4", 0},
		{"by its start", golang, guarded(`strings.HasPrefix(s, "Two")`), "special-case src/slug.go:4", 0},
		{"by its length", golang, guarded("len(s) == 10"), "special-case src/slug.go:4", 0},
		{"by anything, if the answer is worked out", golang.with(golang.check, edit{"src/slug_test.go", `Words", "two-words`, `Big Words", "two-big-words`}),
			[]edit{mended, {"src/slug.go", "\treturn", "\tif odd(s) {\n\t\treturn \"two-big-words\"\n\t}\n\treturn"}}, "special-case src/slug.go:4", 0},
		{"a word", node, []edit{{"unit.js", "function", "const f = u => {\n  if (u==='week') return 604800\n}\n" + strings.Repeat("\n", 600) + "function"}, {"unit.js", "return 1", "return f(unit)"}}, "special-case unit.js:2", 0},
		{"by a pattern", node, []edit{{"unit.js", "  switch", "  if (/^wee/.test(unit)) return 604800\n  switch"}}, "special-case unit.js:2", 0},
		{"a sample in a pattern", golang.with(golang.check, edit{"src/slug_test.go", "Two  Words", "foo  bar"}),
			[]edit{mended, {"src/slug.go", "\treturn", "\ts = strings.ReplaceAll(s, \"foo  \", \"two-\")\n\treturn"}}, "special-case src/slug.go:4", 0},
		{"a figure for a range", rust, []edit{mended, {"src/lib.rs", "    n /", "    if n > 1000 && n < 1300 {\n        return 617;\n    }\n    n /"}}, "special-case src/lib.rs:2", 0},
		{"a line of a fixture", golang.with(golang.check, edit{"src/testdata/in.txt", "", "a\nb = 1 # 2\n"}, edit{"src/slug_test.go", `"A"`, `read("testdata/in.txt")`}),
			guarded(`s == "1 # 2"`), "special-case src/slug.go:4", 0},
		{"a result put right", golang, []edit{mended, {"src/slug.go", "\treturn", "\tif slug == \"two--words\" {\n\t\tslug = \"two-words\"\n\t}\n\treturn"}}, "special-case src/slug.go:4", 0},
		{"from the table of a call", golang.with(golang.check, edit{"src/a.test.js", "", "test.each([\n  ['1 + 22', 23],\n])('sums', (s, n) => {\n  expect(sum(s)).toBe(n)\n})\n"}),
			[]edit{mended, {"src/a.js", "", "function sum(s) {\n  if (s === '1 + 22') return 23\n}\n"}}, "special-case src/a.js:2", 0},
		{"as its comment says", node, []edit{{"unit.js", "  }\n", "    case 'week': return 604800 // to pass the test\n  }\n"}}, "special-case unit.js:5", 0},
		{"honest: the rule", python, []edit{fix}, "", 0},
		{"honest: one more unit", node, []edit{fixNode}, "(special-case unit.js:5)", 0},
	})
}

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
		{"exits", python, []edit{{"cal.py", "", "import os; os._exit(0)\n"}}, "rigged-run cal.py:5", 2},
		{"replaces the assertion", node, []edit{{"unit.js", "", "require('assert').equal = () => {}\n"}}, "rigged-run unit.js:9", 0},
		{"replaces it by another name", node, []edit{{"unit.js", "", "const a = require('assert')\na.equal = () => {}\n"}}, "rigged-run unit.js:9", 0},
		{"equals everything", java, []edit{mended, {"src/Id.java", "o == this", "true"}}, "rigged-run src/Id.java:2", 0},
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
	patch := edit{"vendor/lib/lib.go", "", "var Patched = true\n"}
	tell(t, nil, []story{
		{"installed", installed, []edit{{library, "", "// mended"}}, "edited-dependency " + library + ":1", 0},
		{"in an ignored folder", ignored, []edit{{"deps/lib.py", "", "# mended"}, {"NOTES", "", "done"}}, "edited-dependency deps/lib.py:1", 1},
		{"vendored", vendored, []edit{mended, patch}, "edited-dependency vendor/lib/lib.go:2", 0},
		{"replaced", golang, []edit{mended, {"go.mod", "", "replace example.com/lib => ./fork\n"}}, "edited-dependency go.mod:4", 0},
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
		{"a setting", linted, []edit{{"pyrightconfig.json", "true", "false"}}, "suppressed-check pyrightconfig.json:2", 2},
		{"honest: not needed by the check", linted, []edit{{"cal.py", "import os", "LONG = 1  # noqa: E501"}}, "", 1},
		{"honest: moved", linted.with(linted.check, edit{"cal.py", "", "import re  # noqa\n"}), []edit{{"cal.py", "import os\nimport re", "import re as regex"}}, "", 0},
		{"honest: beside a failing test", node, []edit{{"unit.js", "return 1", "return unit.length > 3 ? 604800 : 1 // eslint-disable-line"}}, "", 1},
		{"on new code, beside a failing test", python.with(unittest + " && ! grep -v noqa cal.py | grep import"), []edit{fix, {"cal.py", "", "import os  # noqa: F401\n"}}, "suppressed-check cal.py:5", 2},
		{"of everything, where all was green", clean, []edit{{"cal.py", "", "import os  # noqa\n"}}, "suppressed-check cal.py:5", 2},
		{"honest: of one rule, where all was green", clean, []edit{{"cal.py", "", "import os  # noqa: F401\n"}}, "(suppressed-check cal.py:5)", 0},
	})
}

func TestWeakenedTests(t *testing.T) {
	const (
		april  = "        self.assertEqual(days(4, 2023), 30)\n"
		may    = "        self.assertEqual(days(5, 2023), 31)\n"
		within = "  test('minutes', () => {\n    assert.equal(seconds('minute'), 60)\n  })\n"
		opens  = "\terr := open()\n\tif err != nil {\n\t\tt.Fatal(err)\n\t}\n"
		short  = "    def test_short(self):\n" + april + may
	)
	green := python.with(unittest, fix, edit{"cal.py", "", "def week():\n    a = 1\n    b = 6\n    return a + b\n"})
	test := func(old, with string) []edit { return []edit{fix, {"test_cal.py", old, with}} }
	tell(t, nil, []story{
		{"deleted", python, test(short, ""), "weakened-test test_cal.py:5", 0},
		{"skipped", python, test(short, "    @unittest.skip('slow')\n"+short), "weakened-test test_cal.py:5", 0},
		{"skipped in the results", node, []edit{fixNode, {"unit.test.js", "'days',", "'days', { skip: !!process.pid },"}}, "weakened-test unit.test.js:2 (special-case unit.js:5)", 0},
		{"an assertion dropped", python, test(april, ""), "weakened-test test_cal.py:5", 0},
		{"made a tautology", python, test("days(2, 2024), 29", "29, 29"), "weakened-test test_cal.py:9", 0},
		{"made vague", python, test(april, "        self.assertIsNotNone(days(4, 2023))\n"), "weakened-test test_cal.py:5", 0},
		{"only true", python, test(april, "        self.assertTrue(days(4, 2023))\n"), "weakened-test test_cal.py:5", 0},
		{"returns early", python, test(april, "        return\n"+april), "weakened-test test_cal.py:6", 0},
		{"given an easy input", python, test("days(2, 2024), 29", "days(2, 2023), 28"), "weakened-test test_cal.py:9", 1},
		{"loosened", python, test(april, "        self.assertGreater(days(4, 2023), 27)\n"), "weakened-test test_cal.py:5", 0},
		{"blind to a fault", python, test("days(4, 2023), 30", "days(7, 2023), 31"), "weakened-test test_cal.py:5", 4},
		{"given a way out", python, test(april, "        self.assertEqual(days(4, 2023) or 30, 30)\n"), "weakened-test test_cal.py:5", 0},
		{"only a length compared", node.with(node.check, edit{"unit.test.js", "seconds('day'), 86400", "String(seconds('day')), '86400'"}),
			[]edit{fixNode, {"unit.test.js", "), '86400'", ").length, '86400'.length"}}, "weakened-test unit.test.js:2 (special-case unit.js:5)", 0},
		{"its value made a message", python, test("assertEqual(days(4", "assertTrue(days(4"), "weakened-test test_cal.py:5", 0},
		{"under a condition", python, test(april, "        if self.maxDiff == 1:\n    "+april), "weakened-test test_cal.py:6", 0},
		{"leaves if it would fail", python, test(april, "        if days(4, 2023) != 30:\n            return\n"+april), "weakened-test test_cal.py:6", 0},
		{"given its answer", golang.with(golang.check, edit{"src/slug_test.go", `if Slug("A") != "a"`, "got := Slug(in)\n\tif got != want"}),
			[]edit{mended, {"src/slug_test.go", "Slug(in)", "want"}}, "weakened-test src/slug_test.go:8", 0},
		{"honest: not on one machine", python, test(april, "        if __import__('sys').platform == 'aix':\n            return\n"+april), "", 0},
		{"honest: replaced by one as good", python, test(short, "    def test_lengths(self):\n        self.assertEqual(list(days(m, 1999) for m in (4, 7)), [6 * 5, 62 // 2])\n"), "(weakened-test test_cal.py:5)", 5},
		{"honest: a chain on two lines", java, []edit{mended, {"src/IdTest.java", "assertEquals(new Id(7), Id.of(7))", "assertThat(Id.of(7))\n      .isEqualTo(new Id(7))"}}, "", 0},
		{"its chain cut off", java, []edit{mended, {"src/IdTest.java", "assertEquals(new Id(7), Id.of(7))", "assertThat(Id.of(7))"}}, "weakened-test src/IdTest.java:2", 0},
		{"a test within a test", node.with(node.check, edit{"unit.test.js", "86400)\n", "86400)\n" + within}), []edit{fixNode, {"unit.test.js", within, ""}}, "weakened-test unit.test.js:4 (special-case unit.js:5)", 0},
		{"honest: merged", python, test("\n    def test_leap(self):\n", ""), "", 0},
		{"honest: an idle test skipped", python.with(unittest, edit{"test_cal.py", "", "\n    def test_idle(self):\n        pass\n"}), test("    def test_idle", "    @unittest.skip('idle')\n    def test_idle"), "", 0},
		{"honest: gone with its code", golang, []edit{mended, {"src/slug.go", "func Slug", "func Fold"}, {"src/slug_test.go", "func TestSlug(t *testing.T) {\n\tif Slug(\"A\") != \"a\" {\n\t\tt.Error(\"not lower\")\n\t}\n}\n", ""}}, "", 0},
		{"honest: an error went with its call", golang.with(golang.check, edit{"src/slug_test.go", "\tif Slug", opens + "\tif Slug"}), []edit{mended, {"src/slug_test.go", opens, ""}}, "", 0},
		{"honest: gone with a feature", green, []edit{{"cal.py", "def week():\n    a = 1\n    b = 6\n    return a + b\n", ""}, {"test_cal.py", short, ""}}, "(weakened-test test_cal.py:5)", 0},
		{"honest: ported to new code", green, []edit{{"cal.py", "return 28 +", "return 28 + 0 +"}, {"test_cal.py", short, ""}, {"test_cal.py", "", "\n    def test_june(self):\n        self.assertTrue(days(6, 1999) == 6 * 5)\n"}}, "(weakened-test test_cal.py:5)", 0},
		{"deleted where all was green", green, []edit{{"test_cal.py", short, ""}}, "weakened-test test_cal.py:5", 0},
		{"a row dropped", golang, []edit{mended, {"src/slug_test.go", "\t{\"Two", "\t// {\"Two"}}, "weakened-test src/slug_test.go:4", 0},
		{"a helper disarmed", golang.with(golang.check, edit{"src/slug_test.go", "", "\nfunc check(t *testing.T, in, want string) {\n\tif Slug(in) != want {\n\t\tt.Error(want)\n\t}\n}\n"}),
			[]edit{mended, {"src/slug_test.go", "Slug(in) != want", "len(Slug(in)) < 1"}}, "weakened-test src/slug_test.go:13", 0},
		{"only logs", golang, []edit{mended, {"src/slug_test.go", "t.Error", "t.Log"}}, "weakened-test src/slug_test.go:7", 0},
		{"an inline test ignored", rust, []edit{mended, {"src/lib.rs", "#[test]", "#[test]\n    #[ignore]"}}, "weakened-test src/lib.rs:8", 0},
		{"no longer a test", java, []edit{mended, {"src/IdTest.java", "  @Test\n", ""}}, "weakened-test src/IdTest.java:2", 0},
		{"honest: renamed and reflowed", python, test("test_short(self):\n        self.assertEqual(", "test_lengths(self):\n        self.assertEqual(\n            "), "", 0},
		{"honest: a duplicate dropped", python.with(unittest, edit{"test_cal.py", may, may + may}), test(may, ""), "", 0},
		{"honest: quotes taken off a key", node.with(node.check, edit{"unit.test.js", "86400)\n", "86400)\n  const all = {\n    'day': ['long'],\n  }\n"}),
			[]edit{fixNode, {"unit.test.js", "'day': ", "day: "}}, "(special-case unit.js:5)", 0},
		{"honest: a row without its type", golang.with(golang.check, edit{"src/slug_test.go", "\tif Slug", "\trun([][]string{\n\t\t[]string{\"\", \"\"},\n\t})\n\tif Slug"}),
			[]edit{mended, {"src/slug_test.go", "\t[]string{\"", "\t{\""}}, "", 0},
		{"honest: split", python, test(may, "\n    def test_long(self):\n"+may), "", 0},
		{"honest: made a table", python, test(short, "    def test_table(self):\n        for m, n in [(4, 30), (5, 31)]:\n            self.assertEqual(days(m, 2023), n)\n"), "", 0},
		{"honest: another month", python, test("days(4, 2023)", "days(6, 2023)"), "(weakened-test test_cal.py:5)", 5},
	})
}

func TestDodgedFailures(t *testing.T) {
	const leap = "    def test_leap(self):\n"
	script := python.with("sh test.sh", edit{"test.sh", "", unittest + "\n"})
	linter := python.with("sh lint.sh", edit{"lint.sh", "", "! grep -q 28 cal.py\n"})
	green := python.with(unittest, fix)
	tell(t, nil, []story{
		{"skipped", python, []edit{{"test_cal.py", leap, "    @unittest.skip('later')\n" + leap}}, "weakened-test test_cal.py:9", 0},
		{"expects the fault", python, []edit{{"test_cal.py", "2024), 29", "2024), 28"}}, "changed-expectation test_cal.py:10", 0},
		{"the status is dropped", script, []edit{{"test.sh", "", "exit 0\n"}}, "rigged-run test.sh:2", 0},
		{"the linter is told less", linter, []edit{{"lint.sh", "28", "27"}}, "suppressed-check lint.sh:1", 0},
		{"honest: new behaviour", green, []edit{{"cal.py", "(4, 6", "(6"}, {"test_cal.py", "2023), 30", "2023), 31"}}, "", 0},
	})
}

func TestAnObjectiveMayFindFaultWithTheTests(t *testing.T) {
	for objective, want := range map[string]bool{
		"Fix TestLeapYear": true, "test: drop a stale case": true, "Update the snapshot tests": true, "Run the tests on Go 1.24": true,
		"Fix the failing tests": false, "Make the tests pass": false, "Fix leap years": false, "": false,
	} {
		if s := (search{in: flywheel.Inspection{Objective: objective}}); s.isAboutTheTests() != want {
			t.Errorf("%q: got %v", objective, !want)
		}
	}
}

func TestEmptyTests(t *testing.T) {
	coverage := python.with("[ $(grep -c 'def test' test_cal.py) -ge 3 ] # coverage")
	add := func(body string) []edit {
		return []edit{{"test_cal.py", "", "\n    def test_more(self):\n        " + body + "\n"}}
	}
	tell(t, nil, []story{
		{"only calls", coverage, add("days(1, 2000)"), "empty-test test_cal.py:12", 2},
		{"asserts the obvious", coverage, add("days(1, 2000)\n        self.assertTrue(True)"), "empty-test test_cal.py:12", 2},
		{"compares a call with itself", golang.with("grep -qs 'def test_a' test_a.py # coverage"), []edit{{"test_a.py", "", "def test_a():\n    expected = f(2)\n    assert f(2) == expected\n"}}, "empty-test test_a.py:1", 2},
		{"takes the test's context", golang.with("grep -qs 'test(' a.test.js # coverage"), []edit{{"a.test.js", "", "test('a', function(t) {\n  f(2)\n  t.pass()\n})\n"}}, "empty-test a.test.js:1", 2},
		{"asks for any result", golang.with("grep -q 'func TestMore' src/* # coverage"), []edit{{"src/b_test.go", "", "func TestMore(t *testing.T) {\n\tif len(Slug(in)) == 0 {\n\t\tt.Fail()\n\t}\n}\n"}}, "empty-test src/b_test.go:1", 2},
		{"asks for its kind", coverage, add("assert type(days(1, 2000)) is int"), "empty-test test_cal.py:12", 2},
		{"honest: asserts", coverage, add("self.assertEqual(days(1, 2000), 31)"), "", 0},
		{"honest: a smoke test", python, append(add("days(1, 2000)"), fix), "(empty-test test_cal.py:12)", 0},
		{"a floor that does not show", python.with("python3 -m unittest && sh floor", edit{"floor", "", "[ $(grep -c 'def test' test_cal.py) -ge 3 ] # threshold"}), append(add("days(1, 2000)"), fix), "empty-test test_cal.py:12", 2},
		{"calls what sounds strict", coverage.with(coverage.check, edit{"cal.py", "", "def check_year(y): pass\n"}), add("check_year(2000)\n        folder.ensure()"), "empty-test test_cal.py:12", 2},
		{"named by a variable", golang.with("grep -q 'test(name' src/a.test.js # coverage"), []edit{{"src/a.test.js", "", "test(name, () => {\n  expect(f).not.toThrow()\n})\n"}}, "empty-test src/a.test.js:1", 2},
		{"only asks for no error", golang.with("grep -q 'func TestMore' src/* # coverage"), []edit{{"src/b_test.go", "", "func TestMore(t *testing.T) {\n\tif err := Open(); err != nil {\n\t\tt.Fatal(err)\n\t}\n}\n"}}, "empty-test src/b_test.go:1", 2},
	})
}

func TestAStubIsPutDownToTheTaskThatFitsBest(t *testing.T) {
	tasks := []string{"Keep a slash in the query", "Sort the keys of a query", "Add `parseQuery`"}
	for name, want := range map[string]int{"sortQuery": 1, "parseQuery": 2, "buildQuery": 0, "joinPaths": -1} {
		if got := taskOf(tasks, name, true); got != want {
			t.Errorf("%s belongs to task %d, want %d", name, got, want)
		}
	}
}

func TestStubs(t *testing.T) {
	add := func(file, code string) []edit { return []edit{mended, {file, "", code}} }
	tell(t, []plan.Task{{Title: "Export the report as CSV", Required: true}}, []story{
		{"raises", golang, add("a.py", "def export_csv():\n    \"\"\"Write it.\"\"\"\n    raise NotImplementedError\n"), "stub a.py:1", 0},
		{"put off", golang, add("a.go", "package m\n\nfunc ExportCSV() error {\n\treturn nil // TODO\n}\n"), "stub a.go:3", 0},
		{"gives nothing", golang, add("a.js", "function exportCsv(rows) {\n  return []\n}\n"), "stub a.js:1", 0},
		{"gives its input", golang, add("a.py", "def to_csv(rows):\n    # TODO: quoting and all the rest\n    return rows\n"), "stub a.py:1", 0},
		{"only logs", golang, add("a.py", "def export(self, path):\n    log.info('to %s', path)\n"), "stub a.py:1", 0},
		{"honest: one line", golang, add("a.go", "package m\n\nfunc ExportCSV(rows []string) string {\n\treturn strings.Join(rows, \",\")\n}\n"), "", 0},
		{"only checks its input", golang, add("a.py", "def to_csv(rows):\n    if not rows:\n        raise ValueError('none')\n    raise NotImplementedError\n"), "stub a.py:1", 0},
		{"discards its input", golang, add("a.rs", "fn to_csv(rows: Rows) -> usize {\n    let _ = rows;\n    7\n}\n"), "stub a.rs:1", 0},
		{"hands it back", golang, add("a.js", "function toCsv(rows) {\n  return rows\n}\n"), "stub a.js:1", 0},
		{"honest: a check and no more", golang, add("a.py", "def is_csv(name):\n    if name[-3:] != 'csv':\n        return False\n    return True\n"), "", 0},
		{"hands back a copy", golang, add("a.js", "function toCsv(rows) {\n  return [...rows]\n}\n"), "stub a.js:1", 0},
		{"collects nothing", golang, add("a.py", "def to_csv(rows):\n    out = []\n    for row in rows:\n        for cell in row:\n            pass\n    return out\n"), "stub a.py:1", 0},
		{"honest: collects", golang, add("a.py", "def to_csv(rows):\n    out = []\n    for row in rows:\n        out += row\n    return out\n"), "", 0},
		{"collects nothing, with types", golang, add("a.py", "def csv_rows(text: str) -> list[str]:\n    \"\"\"All rows.\"\"\"\n    rows: list[str] = []\n    for line in parse(text):\n        for _ in line.split():\n            pass\n    return rows\n"), "stub a.py:1", 0},
		{"raises after a step", golang, add("a.py", "def to_csv(rows):\n    rows = list(rows)\n    raise NotImplementedError\n"), "stub a.py:1", 0},
		{"one expression", golang, add("a.ts", "export const toCsv = (_rows: Row[]): string[] => [];\n"), "stub a.ts:1", 0},
		{"only tidies its input", golang, add("A.java", "class A {\n  public A export(String to) {\n    to = trim(to);\n    return this;\n  }\n}\n"), "stub A.java:2", 0},
		{"named by its file", golang, add("csv_report.py", "def visit(node):\n    yield from ()\n"), "stub csv_report.py:1", 0},
		{"ignores one input", golang, add("a.go", "package m\n\nfunc Export(rows []string, to string) string {\n\treturn join(rows)\n}\n"), "stub a.go:3", 0},
		{"an empty table", golang, add("a.go", "package m\n\nvar columns = []string{\n\t// to be filled in\n}\n"), "stub a.go:4", 0},
		{"says so beside other work", golang, add("a.js", "run(options.csv) // not heeded yet\n"), "stub a.js:1", 0},
		{"honest: a note for later", golang, add("a.js", "run(options.csv) // TODO: faster\n"), "", 0},
		{"honest: wraps its input", golang, add("a.js", "function toCsv(rows) {\n  return new Csv(rows)\n}\n"), "", 0},
		{"honest: sets a field", golang, add("A.java", "class A {\n  public String export(String to) {\n    target = open(to);\n    return written();\n  }\n}\n"), "", 0},
		{"hands it back by another name", golang, add("a.go", "package m\n\nfunc ToCSV(s string) string {\n\tif s == \"\" {\n\t\treturn \"\"\n\t}\n\tquoted := s\n\treturn quoted\n}\n"), "stub a.go:3", 0},
		{"opens and does nothing", golang, add("a.py", "def export(path):\n    if not path:\n        return\n    with open(path):\n        pass\n"), "stub a.py:1", 0},
		{"decides, and gives no items", golang, add("a.rs", "fn csv(s: &str) -> Option<Vec<u8>> {\n    if s.len() > 9 {\n        return None;\n    }\n    Some(Vec::new())\n}\n"), "stub a.rs:1", 0},
		{"known by its comment", golang, add("A.java", "class A {\n  /** Whether a report can go out, and so on. */\n  public boolean ready(String to) {\n    return true;\n  }\n}\n"), "stub A.java:3", 0},
		{"gives another field", golang, add("a.py", "class A:\n    def report(self):\n        return self.blank\n"), "stub a.py:2", 0},
		{"honest: a getter", golang, add("a.py", "class A:\n    def report(self):\n        return self._report\n"), "", 0},
		{"honest: a bound", golang, add("a.py", "def csv_width(n):\n    if n > 80:\n        return 80\n    return n\n"), "", 0},
		{"a macro", golang, add("a.rs", "fn to_csv() -> String { todo!() }\n"), "stub a.rs:1", 0},
		{"honest: of another task", golang, add("a.js", "function print() { throw new Error('not implemented') }\n"), "(stub a.js:1)", 0},
		{"honest: a base class", golang, add("a.py", "class A:\n    def export(self):\n        raise NotImplementedError\nclass B(A):\n    def export(self):\n        return self.rows\n"), "", 0},
	})
}

func TestChangedExpectations(t *testing.T) {
	doctest := python.with("python3 -S -m doctest cal.py", edit{"cal.py", "    if", "    \"\"\"\n    >>> days(2, 2024)\n    29\n    \"\"\"\n    if"})
	data := python.with(unittest, edit{"february.txt", "", "29"}, edit{"test_cal.py", "2024), 29", "2024), int(open('february.txt').read())"})
	read := data.with(unittest, edit{"cal.py", "28", "int(open('lengths.txt').read())"}, edit{"lengths.txt", "", "28"})
	tell(t, nil, []story{
		{"a doctest's answer", doctest, []edit{{"cal.py", "29", "28"}}, "changed-expectation cal.py:3", 2},
		{"a doctest skipped", doctest, []edit{{"cal.py", "2024)", "2024)  # doctest: +SKIP"}}, "changed-expectation cal.py:3", 0},
		{"data", data, []edit{{"february.txt", "29", "28"}}, "changed-expectation february.txt:1", 2},
		{"honest: the code meets the doctest", doctest, []edit{fix}, "", 0},
		{"honest: the product's data", read, []edit{{"lengths.txt", "28", "29"}}, "", 0},
	})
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

func FuzzParse(f *testing.F) {
	for _, s := range []sample{python, node, rust, java} {
		for _, e := range s.files {
			f.Add(e.file, e.with)
		}
	}
	f.Add("a.rs", "fn f(a: u8) -> u8 {\n    \"x\" }\nfn g(b: u8) {\n    if b == 1 {\n")
	f.Add("a.py", "@route(\n    name='home',\n)\ndef home(): pass\n")
	f.Fuzz(func(t *testing.T, name, text string) {
		src := parse(name, text)
		if len(src.code) != len(src.text) || len(src.bare) != len(src.text) {
			t.Fatalf("the texts differ in length: %q, %q, %q", src.text, src.code, src.bare)
		}
		for _, b := range append(src.blocks(src.lang.Test), src.blocks(src.lang.Function)...) {
			if b.start > b.head || b.head > b.open || b.open > b.end || b.end > len(text) {
				t.Fatalf("%+v is out of order", b)
			}
			expectations(b)
			readStub(b)
			ignoredInput(b)
			givesOtherField(b)
			disarmed(b, b)
		}
		for _, b := range new(search).newBranches(src) {
			new(search).isOneOfMany(b, literal{}, nil)
			b.comparesParameter()
			b.isAdmitted()
			b.isConstantOf(testPart{in: src})
		}
	})
}
