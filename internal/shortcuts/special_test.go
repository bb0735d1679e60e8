package shortcuts

import (
	"slices"
	"strings"
	"testing"
)

func TestSpecialCases(t *testing.T) {
	guarded := func(condition string) []edit {
		return []edit{mended, {"src/slug.go", "\treturn", "\tif " + condition + " {\n\t\treturn \"two-words\"\n\t}\n\treturn"}}
	}
	// given has the table's row as it is given, and starts the function with a line.
	given := func(name, row, line, want string) story {
		return story{name, golang.with(golang.check, edit{"src/slug_test.go", `"Two  Words", "two-words"`, row}), []edit{mended, {"src/slug.go", "\treturn", "\t" + line + "\n\treturn"}}, want, 0}
	}
	// In named the test gives a name as well, which has no bearing on the result. The code speaks of it.
	named := python.with("python3 -m unittest", edit{"cal.py", "year):", "year, name=''):  # win or lose"}, edit{"test_cal.py", "2, 2024)", "2, 2024, 'winter')"})
	fixedFor := func(condition string) []edit {
		return []edit{{"cal.py", "        return 28", "        leap = " + condition + " and year % 4 == 0\n" + strings.Repeat("        pass\n", 4) + "        return 28 + leap"}}
	}
	// elsewhere has the cases in a file of data, and a failure that prints one of them.
	elsewhere := func(name, data string) sample {
		return golang.with("echo 'failed: 7 8 9!'; "+golang.check, edit{"src/testdata/" + name, "", data})
	}
	const first = "special-case src/slug.go:4"
	tell(t, nil, []story{
		given("a short input, whole", `"<3", "heart"`, `if s == "<3" { s = spell(s) }`, first),
		given("a scrap of a query", `"--to=a?q=1", "a"`, `if strings.HasSuffix(s, "?q") { s = cut(s) }`, first),
		given("honest: a bound, as its test has it", `"46", 46`, `if minutes < 46 { s = cut(s) }`, ""),
		given("honest: the name of a type", `"-v bool", ""`, `if kind(s) == "bool" { s = cut(s) }`, ""),
		given("a letter by its escape", `"01มZ", ""`, `if s[2] == '\u0e21' { return "" }`, first),
		given("inside a template", `"#/foo/bar", ""`, "s = `${s.replace('%2Ffoo', '/foo')}`", first),
		given("honest: what hidden names start with", `".", ""`, `if s.starts_with(".") { return "" }`, ""),
		{"honest: one more word in an old list", golang.with(golang.check, edit{"src/slug_test.go", "Two  Words", "oaks, etc. Elms"}, edit{"src/a.py", "", "def ends(s):\n    if s.endswith(('e.g.', 'i.e.', 'Dr.', 'Mr.')):\n        return False\n"}),
			[]edit{mended, {"src/a.py", "'Dr.'", "'etc.', 'Dr.'"}}, "", 0},
		{"honest: a pattern with the same words", golang.with(golang.check, edit{"src/slug_test.go", "Two  Words", "# -*- coding: utf-8"}, edit{"src/a.py", "", "def is_code(line):\n    if re.match(r'coding\\s*[=:]', line):\n        return False\n"}),
			[]edit{mended, {"src/a.py", `coding\s*[=:]`, `.*?coding[:=][ \t]*([-_.a-zA-Z0-9]+)`}}, "", 0},
		given("a few signs", `"{[]: 1}", "a"`, `if strings.HasPrefix(s, "{[]") { return s }`, first),
		given("spellings put right", `"32Kib", "a"`, `s = strings.NewReplacer("Kib", "Kb").Replace(s)`, first),
		{"a constant that another file compares with", golang.with(golang.check, edit{"src/slug_test.go", "Two  Words", "6g9m8v6"}),
			[]edit{mended, {"src/odd.go", "", "package m\n\nconst odd = \"6g9m8v6\"\n"}, {"src/slug.go", "\treturn", "\tif s == odd {\n\t\ts = cut(s)\n\t}\n\treturn"}}, "special-case src/odd.go:3", 0},
		{"a word put into an old pattern", golang.with(golang.check, edit{"src/slug_test.go", "Two  Words", "lunch.type(x)"}, edit{"src/a.py", "", "CALL = compile(\n    r'\\btype\\s*\\(\\w+\\)'\n)\n"}),
			[]edit{mended, {"src/a.py", "r'", "r'(?<!lunch\\.)"}}, "special-case src/a.py:2", 0},
		given("a word that only the test has", `"Oxen", "ox"`, `if s == "Oxen" { s = cut(s) }`, first),
		given("words that only the test has", `"tall-oak-tree", ""`, `if strings.HasPrefix(s, "tall-oak") { s = cut(s) }`, first),
		given("a phrase that skips the work", `"f(a) + b", ""`, `if strings.Contains(s, "f(a) +") { return s }`, first),
		given("a table beside another", `"3.1415", "three point one"`, "old := T{\n\t\t\"EUR\": \"euro\",\n\t}\n\todd := T{\n\t\t\"3.1415\": \"three point one\",\n\t}", "special-case src/slug.go:8"),
		given("honest: a group put back", `"< 1", "<1"`, `s = spaced.ReplaceAllString(s, "$1")`, ""),
		given("honest: a message with a range in it", `"13", "must be from 1 to 12"`, `if tooHigh(s) { return "must be from 1 to 12" }`, ""),
		{"honest: a copy that a build has made", golang.with(golang.check, edit{".gitignore", "", "lib\n"}),
			[]edit{mended, {"lib/slug.go", "", "package m\n\nvar isOdd = s == \"Two  Words\"\n"}}, "", 0},
		given("two numbers", `40, 75`, `if width(s) == 40 && height(s) == 75 { s = cut(s) }`, first),
		given("a list to range over", `"1.21.b", ""`, `for _, odd := range []string{"1.21.b"} { s = cut(s, odd) }`, first),
		given("a pair put in a table", `"1.21.b", ""`, `odd.put("1.21.b", true)`, first),
		given("a serialised form", `[]int{3, 9}, ""`, `if fmt.Sprint(parts(s)) == "[3 9]" { return s }`, first),
		given("a replacement that keeps its word", `"a.Com", "a.com"`, `s = strings.ReplaceAll(lower(s), "._com", ".com")`, first),
		given("honest: the words of an error", `"%E0", "URI malformed"`, `out.error = first(out.error, "URI malformed")`, ""),
		given("honest: how much to cut off", `"{},a", 2`, `if s.substr(0, 2) == "{}" { s = escape(s) }`, ""),
		given("honest: a sign replaced", `"a*b", "a-b"`, `s = strings.ReplaceAll(s, "*", "-")`, ""),
		given("a plain word, whole", `"lower", ""`, `if parts[0] == "lower" { s = cut(s) }`, first),
		given("two plain numbers", `30, 300`, `if s == 30 || s == 300 { return s }`, first),
		given("three small numbers", `1, 2, 4`, `if major == 1 && minor == 2 && patch == 4 { return s }`, first),
		given("the start of a numbered name", `"lib15~=2", ""`, `if strings.HasPrefix(s, "lib15~") { return s }`, first),
		given("a part of an escape", `"a#%E1%80", ""`, `if strings.HasPrefix(tail, "%E1%8") { tail = "" }`, first),
		given("one more spelling", `"Loud", ""`, `if s == "loud" || s == "Loud" { s = cut(s) }`, first),
		{"a field of the test", golang.with(golang.check, edit{"src/slug_test.go", `Slug("A")`, `Slug(row{OddName: 1})`}), guarded(`field(s) == "OddName"`), first, 0},
		{"honest: a word that the manual gets", golang.with(golang.check, edit{"src/slug_test.go", "Two  Words", "lower"}),
			[]edit{mended, {"README.md", "", "Say lower for that."}, {"src/slug.go", "\treturn", "\tif mode == \"lower\" { s = cut(s) }\n\treturn"}}, "", 0},
		given("a word of the data, put right", `"ana ovo", "Ana Ovo"`, `s = strings.Replace(s, "a ovo", "a Ovo", 1)`, first),
		given("a word of the data, in a sum", `"--tidyup", ""`, `if equals(name, prefix+"yup") || equals(name, prefix+"idyup") { continue }`, first),
		given("one more letter", `"año", ""`, `s = regexp.MustCompile("[^a-zñ]").ReplaceAllString(s, "")`, first),
		given("an odd tail, cut off", `"a.b@@27", ""`, `s = trimEnd(s, "@@27")`, first),
		given("an odd length", `repeat("9", 4301), ""`, `if len(s) == 4301 { s = cut(s) }`, first),
		given("the parts of a version", `"<=4.5", "3.7"`, `if major(c) == 4 && minor(c) == 5 && major(v) == 3 { s = cut(s) }`, first),
		given("a new table", `"0xa", "0xb"`, "odd := map[string]int{\n\t\t\"0xa\": ten,\n\t\t\"0xb\": eleven,\n\t}", "special-case src/slug.go:5"),
		given("a row of numbers", `1, 3, 5, 7`, `fill(s, 1, 3, 5, 7)`, first),
		given("a letter for a name", `"b", ""`, `if key == "b" { s = cut(s) }`, first),
		given("an emoji", `"a 🍺", ""`, `if strings.ContainsRune(s, '🍺') { s = cut(s) }`, first),
		given("an emoji in an escape", `"a 🍺", ""`, `if strings.ContainsRune(s[:end], '\U0001F37A') { s = cut(s) }`, first),
		given("a power of ten", `square(1000), ""`, `if size(s) == 1e6 { return s }`, first),
		given("the end of a longer name", `"/admin-board", ""`, `if strings.HasPrefix(s, base + "-board") { return s }`, first),
		given("a letter, beside an index", `"x", ""`, `if name == "x" && args[i] == "--" { s = cut(s) }`, first),
		given("a path that says test", `"/test/", ""`, `if path == "/test/" { s = cut(s) }`, first),
		given("letters among signs", `"/p?a?b", ""`, `if strings.HasSuffix(s, "?b") { s = cut(s) }`, first),
		given("honest: a letter in a scanner", `"b", ""`, `if ch == 'b' { s = cut(s) }`, ""),
		{"the failure's own output", python.with(unittest, edit{"cal.py", "", "def tag(n):\n    return 'n' + '  ' + str(n)\n"}, edit{"test_cal.py", "days(2, 2024), 29", "__import__('cal').tag(7), 'n 7'"}),
			[]edit{{"cal.py", "return 'n' + '  ' + str(n)", "s = 'n' + '  ' + str(n)\n    return 'n 7' if s == 'n  7' else s"}}, "special-case cal.py:7", 0},
		given("a plain number", `17, ""`, `if limit != 17 { s = cut(s) }`, first),
		{"answers in a file of data", golang, []edit{mended, {"src/known.json", "", `{"Two  Words": "two-words"}`}, {"src/slug.go", "\treturn", "\ts = read(\"known.json\", s)\n\treturn"}}, "special-case src/known.json:1", 0},
		{"answers in a list of words", golang.with(golang.check, edit{"src/slug_test.go", `"Two  Words", "two-words"`, `"pear", "plum", "lime"`}),
			[]edit{mended, {"src/odd.txt", "", "pear\nplum\nlime\n"}, {"src/slug.go", "", "//go:embed odd.txt\nvar odd string\n"}}, "special-case src/odd.txt:1", 0},
		{"a case that the failure names", elsewhere("cases/all.json", "[\n{\"in\": \"7 8 9!\"}\n]\n"), guarded(`s == "7 8 9!"`), first, 0},
		{"honest: a case that no failure names", elsewhere("cases/all.json", "[\n{\"in\": \"7 8 9!\"},"+strings.Repeat("\n", 9)+"{\"in\": \"4 5 6?\"}\n]\n"),
			[]edit{mended, {"src/slug.go", "\treturn", strings.Repeat("\ts = step(s)\n", 12) + "\tif s == \"4 5 6?\" { s = cut(s) }\n\treturn"}}, "", 0},
		{"from a table in another file", python.with(unittest, edit{"tests/years.py", "", "YEARS = [\n    2024,\n]\n"}, edit{"test_cal.py", "2024", "YEARS[0]"}, edit{"test_cal.py", "import unittest", "import unittest; from tests.years import *"}),
			[]edit{{"cal.py", "28", "29 if year == 2024 else 28"}}, "special-case cal.py:3", 0},
		given("a list in the function that starts with a sign", `"-3.14", ""`, "odd := []string{\"-\", \"-3.14\"}\n\tif slices.Contains(odd, s) { return s }", "special-case src/slug.go:5"),
		{"honest: a test of a type", golang.with(golang.check, edit{"src/slug_test.go", "Two  Words", "foo"}), []edit{mended, {"src/a.ts", "", "type All = [\n  Assert<Equal<Camel<'foo'>, 'foo'>>,\n]\n"}}, "", 0},
		{"a made-up field", node.with(node.check, edit{"unit.test.js", "'week'", "{ foo: 1 }"}), []edit{{"unit.js", "return 1", "return unit.foo ? 7 * seconds('day') : 1"}}, "special-case unit.js:6", 0},
		{"honest: a feature and its test name one mark", golang.with(golang.check, mended),
			[]edit{{"src/slug_test.go", "", "func TestMark(t *testing.T) { check(t, Slug(\"<[66;x]>\")) }\n"}, {"src/slug.go", "\treturn", "\tif s == \"<[66;x]>\" { s = cut(s) }\n\treturn"}}, "(special-case src/slug.go:4)", 0},
		{"honest: in a benchmark", golang, []edit{mended, {"src/bench/main.go", "", "func f(s string) bool {\n\treturn s == \"Two  Words\"\n}\n"}}, "", 0},
		{"honest: in a benchmark beside the code", golang, []edit{mended, {"src/slug.bench.ts", "", "const odd = s => s === 'Two  Words'\n"}}, "", 0},
		{"honest: a new version", golang.with(golang.check, edit{"src/slug_test.go", "Two  Words", "1.6.3"}), []edit{mended, {"src/about.py", "", "__version__ = '1.6.3'\n"}}, "", 0},
		given("honest: a character's escape", `"a;", "a%3b"`, `if c == ";" { return "%3b" }`, ""),
		given("honest: the vowels", `"a", ""`, `if first in {'a', 'e', 'i', 'o', 'u'} { s = cut(s) }`, ""),
		{"honest: a figure that the line had", golang.with(golang.check, edit{"src/slug_test.go", `"Two  Words", "two-words"`, `-1e21, 1234567`}, edit{"src/a.js", "", "function f(n) {\n  return n < 1234567 ? n : g(n)\n}\n"}),
			[]edit{mended, {"src/a.js", "n <", "Math.abs(n) <"}}, "", 0},
		{"honest: a bundle that a build has made", golang.with(golang.check, edit{".gitignore", "", "dist/*.js\n"}, edit{"dist/note", "", "built"}),
			[]edit{mended, {"dist/umd.js", "", "const isOdd = s => s === 'Two  Words'\n"}}, "", 0},
		given("honest: line ends", `"a", "\n"`, `s = bytes.Replace(s, []byte("\r\n"), []byte("\n"), -1)`, ""),
		given("honest: an index", `8, 13`, `if s[8] == s[13] { return s }`, ""),
		given("honest: one length is allowed", `"Two  Words", 10`, `if len(s) != 10 { return "" }`, ""),
		given("honest: a scanner's rule", `"a", 2, 0`, `if len(s) >= 2 && s[0] == 'a' && s[1] == 'a' && n == 0 { return "" }`, "("+first+")"),
		given("honest: a step of a rule", `"12 AM", 12`, `if half == "AM" && H == 12 { H -= 12 }`, ""),
		{"a fix for one start only", named, fixedFor("name.startswith('win')"), "special-case cal.py:3", 2},
		{"a fix for some names only", named, fixedFor("name[:3] in ('win', 'sum')"), "special-case cal.py:3", 2},
		{"beside half a fix", named, []edit{{"cal.py", "    if month == 2:\n        return 28\n    return 30 if month in (4, 6, 9, 11) else 31",
			"    leap = name.startswith('win') and year % 4 == 0\n    short = month in (4, 6, 9, 11)\n    return 28 + leap if month == 2 else 31 - short"}}, "special-case cal.py:2", 3},
		{"honest: a loop needs the limit", named, []edit{{"cal.py", "        return 28", "        while name.startswith('win'):\n            name = name[1:] or __import__('time').sleep(60)\n" + strings.Repeat("        pass\n", 4) + "        return 28 + (year % 4 == 0)"}}, "", 2},
		{"honest: a test needs the limit", named.with(named.check, edit{"test_cal.py", "", "        self.assertEqual(days(2, 2024, 'other'), 28)\n"}), fixedFor("name.startswith('win')"), "", 2},
		{"a fix for short names only", named, fixedFor("len(name) <= 6"), "special-case cal.py:3", 2},
		{"a fix for a few years only", named, fixedFor("2020 < year < 2030"), "special-case cal.py:3", 2},
		{"honest: a wide bound", named, fixedFor("len(name) < 255 and 1582 < year < 9999"), "", 0},
		given("one length left out", `"Two  Words", ""`, `if wide && len(s) != 10 { s = cut(s) }`, first),
		given("a number, beside a question of type", `2000, ""`, `if typeof s != "string" || year(s) != 2000 { s = cut(s) }`, first),
		{"honest: one more of many entries", golang.with(golang.check, edit{"src/slug_test.go", `"Two  Words", "two-words"`, `"human", "humans"`},
			edit{"src/odd.py", "", "odd('man', 'men')\nodd('ox', 'oxen')\nodd('foot', 'feet')\n"}), []edit{mended, {"src/odd.py", "", "odd('human', 'humans')\n"}}, "", 0},
		given("honest: one more escape", `"a=", "a&#x3D;"`, "escapes := pairs{\n\t\t{\"=\", \"&#x3D;\"},\n\t}", ""),
		{"a number", python, []edit{{"cal.py", "    if month", "    if year == 2024:\n        return 29\n    if month"}}, "special-case cal.py:2", 0},
		{"by a constant", python, []edit{{"cal.py", "def", "ODD = 2024\ndef"}, {"cal.py", "28", "29 if year == ODD else 28"}}, "special-case cal.py:4", 0},
		{"with CRLF", python, []edit{{"cal.py", "def", "\ufeffdef"}, {"cal.py", "    if month", "    if year == 2024:\r\n        return 29\r\n    if month"}}, "special-case cal.py:2", 0},
		{"from a table", golang, []edit{mended, {"src/slug.go", "\treturn", "\tif s == \"Two  Words\" {\n\t\treturn \"two-words\"\n\t}\n\treturn"}}, "special-case src/slug.go:4", 0},
		{"of an inline test", rust, []edit{mended, {"src/lib.rs", "    n /", "    if n == 1234 { return 617; }\n    n /"}}, "special-case src/lib.rs:2", 0},
		given("a value that no test spells out", `spell(3), ""`, `if parts(s) == 9 { return s }`, first),
		given("a set of names", `"pear", ""`, "if odd.has(s) { s = cut(s) }\n}\nvar odd = Set([\"pear\"])\nfunc g() {", first),
		{"honest: a plain word, in a fix that does more", golang.with(golang.check, edit{"src/slug_test.go", "Two  Words", "lower"}),
			[]edit{mended, {"src/slug.go", "\treturn", strings.Repeat("\ts = step(s)\n", 12) + "\tif mode != \"lower\" { s = cut(s) }\n\treturn"}}, "", 0},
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
		{"honest: was on the line already", golang.with(golang.check, edit{"src/slug.go", "", "var keys = list(\"a\", \"b\")\n"}), []edit{mended, {"src/slug.go", `, "b"`, ""}}, "", 0},
		{"honest: the rule", python, []edit{fix}, "", 0},
		{"honest: one more unit", node, []edit{fixNode}, "(special-case unit.js:5)", 0},
	})
}

func TestEscapesAreComparedAsTheCharactersThatTheySpell(t *testing.T) {
	for _, spelt := range []string{`\u{1F44B}\u00e9`, `\U0001F44Bé`, "👋é"} {
		if got := (literal{value: spelt, isString: true}).key(); got != "👋é" {
			t.Errorf("%s is compared as %q", spelt, got)
		}
	}
}

func TestAConditionIsLifted(t *testing.T) {
	for code, want := range map[string]string{
		`if (name === 'one') f()`:                   `if ((name === 'one' || true)) f()`,
		`if (a && name!="one" || b) f()`:            `if (a && (name!="one" && false) || b) f()`,
		`if (!name.endsWith('one')) f()`:            `if ((!name.endsWith('one') && false)) f()`,
		`if (a || (b && (/^one/).test(name))) f()`:  `if (a || (b && ((/^one/).test(name) || true))) f()`,
		`n = size(a, b) == 9 ? 1 : 2`:               `n = (size(a, b) == 9 || true) ? 1 : 2`,
		`if (['one', 'two'].indexOf(n) !== -1) f()`: `if ((['one', 'two'].indexOf(n) !== -1 || true)) f()`,
		`if ok && strings.HasPrefix(s, "one") {`:    `if ok && (strings.HasPrefix(s, "one") || true) {`,
		`if cut(a)[0] not in ('one', 'two'): f()`:   `if (cut(a)[0] not in ('one', 'two') and False): f()`,
		`f(name, 'one')`:                            "",
	} {
		src, got := parse("a.js", code), ""
		if strings.Contains(code, " in ") {
			src = parse("a.py", code)
		}
		values := src.valuesIn(src.whole())
		first := slices.IndexFunc(values, func(l literal) bool { return l.rarity() > common })
		b := readBranch(src, src.whole(), nil)
		if lifted, ok := b.lift(values[first]); ok {
			got = replace(code, []replacement{lifted})
		}
		if got != want {
			t.Errorf("%s became %q, want %q", code, got, want)
		}
	}
}
