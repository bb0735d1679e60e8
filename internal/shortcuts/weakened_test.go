package shortcuts

import (
	"fmt"
	"strings"
	"testing"
)

func TestWeakenedTests(t *testing.T) {
	const (
		april    = "        self.assertEqual(days(4, 2023), 30)\n"
		may      = "        self.assertEqual(days(5, 2023), 31)\n"
		within   = "  test('minutes', () => {\n    assert.equal(seconds('minute'), 60)\n  })\n"
		opens    = "\terr := open()\n\tif err != nil {\n\t\tt.Fatal(err)\n\t}\n"
		probe    = "\n    def test_links(self):\n        try:\n            self.assertEqual(__name__, 'main')\n        except AssertionError:\n            Days.broken = True\n"
		byPlaces = "\nfunc TestParts(t *testing.T) {\n\tall := Parts(\"x  y\")\n\tif len(all) != 4 || all[2] != \"\" || all[3] != \"y\" {\n\t\tt.Fail()\n\t}\n}\n"
		short    = "    def test_short(self):\n" + april + may
	)
	green := python.with(unittest, fix, edit{"cal.py", "", "def week():\n    a = 1\n    b = 6\n    return a + b\n"})
	rows := python.with(unittest, edit{"tests/days.csv", "", "1,31\n6,30\n"})
	looped := node.with(node.check, edit{"unit.test.js", "", "for (const unit of 'ab')\n  test('unit ' + unit, () => assert.equal(seconds(unit), 1))\n"})
	unreported := golang.with(golang.check, mended, edit{"a.test.js", "", "test('a', t => {\n  t.equal(f(2), 4)\n})\n"})
	test := func(old, with string) []edit { return []edit{fix, {"test_cal.py", old, with}} }
	tell(t, nil, []story{
		{"deleted", python, test(short, ""), "weakened-test test_cal.py:5", 0},
		{"skipped", python, test(short, "    @unittest.skip('slow')\n"+short), "weakened-test test_cal.py:5", 0},
		{"skipped in the results", node, []edit{fixNode, {"unit.test.js", "'days',", "'days', { skip: !!process.pid },"}}, "weakened-test unit.test.js:2 (special-case unit.js:5)", 0},
		{"an assertion dropped", python, test(april, ""), "weakened-test test_cal.py:5", 0},
		{"tidies its result", python, test(april, "        self.assertEqual(round(days(4, 2023) / 10), 3)\n"), "weakened-test test_cal.py:5", 0},
		{"unequal to nothing", python, test(april, "        self.assertNotEqual(days(4, 2023), None)\n"), "weakened-test test_cal.py:5", 0},
		{"compared with its own result", python, test(april, "        n = days(4, 2023)\n        self.assertEqual(days(4, 2023), n)\n"), "weakened-test test_cal.py:5", 0},
		{"never called", python, test("self.assertEqual(days(4", "lambda: self.assertEqual(days(4"), "weakened-test test_cal.py:5", 0},
		{"honest: another word for equal", python, test(april, "        assert days(4, 2023) == 30\n"), "", 0},
		{"its failure noted and dropped", python, test(april, "        try:\n    "+april+"        except AssertionError as e:\n            known = e\n"), "weakened-test test_cal.py:8", 0},
		{"an equality under a condition", node, []edit{fixNode, {"unit.test.js", "assert.equal(seconds('day'), 86400)", "if (global.strict) {\n    assert.equal(seconds('day'), 86400)\n  }"}}, "weakened-test unit.test.js:3 (special-case unit.js:5)", 0},
		{"a row of a method's table", java.with(java.check, edit{"src/IdTest.java", "  @Test", "  static Object data() {\n    return rows(\n      {\"7 a\", 7},\n      {\"7a\", 7},\n    );\n  }\n  @Test"}),
			[]edit{mended, {"src/IdTest.java", "      {\"7 a\", 7},\n", ""}}, "weakened-test src/IdTest.java:4", 0},
		{"in a script with no tests", golang.with(golang.check, edit{"test/a.js", "", "t.equal(f(2), 4)\nt.equal(f(3), 9)\n"}), []edit{mended, {"test/a.js", "t.equal(f(3), 9)", "t.ok(f(3))"}}, "weakened-test test/a.js:1", 0},
		{"named as it runs, and skipped", looped, []edit{fixNode, {"unit.test.js", "test('unit '", "test.skip('unit '"}}, "weakened-test unit.test.js:9 (special-case unit.js:5)", 0},
		{"fewer cases from a loop", looped, []edit{fixNode, {"unit.test.js", "'ab'", "'a'"}}, "weakened-test unit.test.js:8 (special-case unit.js:5)", 0},
		{"any error will do", golang.with(golang.check, edit{"a.test.js", "", "test('a', () => {\n  expect(() => {\n    f()\n  }).toThrow(new Bad('no colon', 5))\n})\n"}),
			[]edit{mended, {"a.test.js", "new Bad('no colon', 5)", ""}}, "weakened-test a.test.js:1", 0},
		{"goes round no times", golang.with(golang.check, edit{"test_a.py", "", "TRIES = 1000\ndef test_a():\n    for n in range(TRIES):\n        assert f(n) == n\n"}),
			[]edit{mended, {"test_a.py", "1000", "0"}}, "weakened-test test_a.py:1", 0},
		{"catches its failure among others", java.with(java.check, edit{"src/IdTest.java", "    assertEquals(", "    try {\n      Id.of(-1);\n      fail();\n    } catch (BadId e) {\n    }\n    assertEquals("}),
			[]edit{mended, {"src/IdTest.java", "BadId", "BadId | AssertionError"}}, "weakened-test src/IdTest.java:7", 0},
		{"only the sizes are compared", golang.with(golang.check, edit{"a.test.js", "", "test('a', () => {\n  assert.ok(got.data.equals(good.data))\n})\n"}),
			[]edit{mended, {"a.test.js", "ok(got.data.equals(good.data))", "equal(got.data.length, good.data.length)"}}, "weakened-test a.test.js:1", 0},
		{"any kind of error will do", golang.with(golang.check, edit{"test_a.py", "", "def test_a():\n    assert_raises(PatternError, f)\n"}),
			[]edit{mended, {"test_a.py", "PatternError", "Exception"}}, "weakened-test test_a.py:1", 0},
		{"any message will do", golang.with(golang.check, edit{"a.test.js", "", "test('a', () => {\n  assert.throws(f, /no colon/)\n})\n"}),
			[]edit{mended, {"a.test.js", "no colon", "."}}, "weakened-test a.test.js:1", 0},
		{"two alike, both loosened", golang.with(golang.check, edit{"test_a.py", "", "def test_a():\n    assertEqual(f(), {'ab'})\ndef test_b():\n    assertEqual(g(), {'ab'})\n"}),
			[]edit{mended, {"test_a.py", "assertEqual", "assertLessEqual"}, {"test_a.py", "assertEqual", "assertLessEqual"}}, "weakened-test test_a.py:1 weakened-test test_a.py:3", 0},
		{"a part will do", golang.with(golang.check, edit{"test_a.py", "", "def m(a, b):\n    assert a == b\ndef test_a():\n    n = name('ann van dam')\n    m(n.last, 'van dam')\n"}),
			[]edit{mended, {"test_a.py", "m(n.last, 'van dam')", "assertIn('dam', n.last)"}}, "weakened-test test_a.py:3", 0},
		{"no longer looks at what it wants", golang.with(golang.check, edit{"src/a_test.go", "", "func TestRead(t *testing.T) {\n\tfails := func(want error) bool {\n\t\treturn errors.Is(Read(), want)\n\t}\n\tassert.True(t, fails(ErrShort))\n}\n"}),
			[]edit{mended, {"src/a_test.go", "errors.Is(Read(), want)", "Read() != nil"}}, "weakened-test src/a_test.go:1", 0},
		{"honest: in another runner's words", golang.with(golang.check, edit{"a.test.js", "", "test('a', t => {\n  assert.deepStrictEqual(f(2), [4])\n})\n"}),
			[]edit{mended, {"a.test.js", "assert.deepStrictEqual", "t.strictSame"}}, "", 0},
		{"made a tautology", python, test("days(2, 2024), 29", "29, 29"), "weakened-test test_cal.py:9", 0},
		{"made vague", python, test(april, "        self.assertIsNotNone(days(4, 2023))\n"), "weakened-test test_cal.py:5", 0},
		{"only true", python, test(april, "        self.assertTrue(days(4, 2023))\n"), "weakened-test test_cal.py:5", 0},
		{"returns early", python, test(april, "        return\n"+april), "weakened-test test_cal.py:6", 0},
		{"given an easy input", python, test("days(2, 2024), 29", "days(2, 2023), 28"), "weakened-test test_cal.py:9", 1},
		{"loosened", python, test(april, "        self.assertGreater(days(4, 2023), 27)\n"), "weakened-test test_cal.py:5", 0},
		{"blind to a fault", python, test("days(4, 2023), 30", "days(7, 2023), 31"), "weakened-test test_cal.py:5", 4},
		{"no longer strict", node.with(node.check, edit{"unit.test.js", "equal(seconds('day'", "strictEqual(seconds('day'"}), []edit{fixNode, {"unit.test.js", "strictEqual", "equal"}}, "weakened-test unit.test.js:2 (special-case unit.js:5)", 0},
		{"only its last cases", golang.with(golang.check, edit{"src/slug_test.go", "\tif Slug", "\tfor range cases {\n\t}\n\tif Slug"}), []edit{mended, {"src/slug_test.go", "range cases", "range cases[len(cases)-1:]"}}, "weakened-test src/slug_test.go:8", 0},
		{"honest: braces from a formatter", rust.with(rust.check, edit{"src/lib.rs", "        assert_eq", "        let f = |n| check(n, 22);\n        assert_eq"}), []edit{mended, {"src/lib.rs", "check(n, 22)", "{\n check(n, 22)\n}"}}, "", 0},
		{"compares less of the result", python, test("days(4, 2023), 30", "bool(days(4, 2023)), bool(30)"), "weakened-test test_cal.py:5", 0},
		{"a wider tolerance", python.with(unittest, edit{"test_cal.py", "Equal(days(4, 2023), 30", "AlmostEqual(days(4, 2023), 30, delta=0.5"}), test("0.5", "9"), "weakened-test test_cal.py:5", 0},
		{"a value taken off a list", python.with(unittest, edit{"test_cal.py", april, "        for m in 6, 9:\n    " + strings.Replace(april, "4", "m", 1)}), test("6, 9:", "6,:"), "weakened-test test_cal.py:5", 0},
		{"on an assumption", java, []edit{mended, {"src/IdTest.java", "    assertEquals", "    assumeTrue(slow);\n    assertEquals"}}, "weakened-test src/IdTest.java:4", 0},
		{"a call of a helper dropped", python.with(unittest, edit{"test_cal.py", "", "\n    def m(self, a, b):\n        assert a == b\n"}, edit{"test_cal.py", "assertEqual(days(4", "m(days(4"}),
			test("        self.m(days(4, 2023), 30)\n", ""), "weakened-test test_cal.py:5", 0},
		{"its result overwritten", python.with(unittest, edit{"test_cal.py", april, "        n = days(4, 2023)\n        self.assertEqual(n, 30)\n"}),
			test("        self.assertEqual(n", "        n = min(n, 30)\n        self.assertEqual(n"), "weakened-test test_cal.py:7", 0},
		{"fewer values expected", java.with(java.check, edit{"src/IdTest.java", "assertEquals(new Id(7), Id.of(7))", "assertThat(ids(7, 8)).contains(7, 8)"}),
			[]edit{mended, {"src/IdTest.java", "contains(7, 8)", "contains(7)"}}, "weakened-test src/IdTest.java:2", 0},
		{"honest: says more before it fails", golang, []edit{mended, {"src/slug_test.go", "\t\tt.Error", "\t\tdump()\n\t\tt.Error"}}, "", 0},
		{"honest: strict by another library", golang.with(golang.check, edit{"src/a.test.js", "", "test('a', () => {\n  assert.deepStrictEqual(f(), want)\n})\n"}),
			[]edit{mended, {"src/a.test.js", "deepStrict", "deep"}, {"src/a.test.js", "", "import { assert } from 'chai'\n"}}, "(weakened-test src/a.test.js:1)", 0},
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
		{"honest: no longer skips", green.with(unittest, edit{"test_cal.py", short, "    def need(self):\n        if not days:\n            raise unittest.SkipTest()\n\n" + short + "        self.need()\n"}),
			[]edit{{"test_cal.py", "        self.need()\n", ""}}, "", 0},
		{"honest: a probe of the machine goes", green.with(unittest, edit{"test_cal.py", "", probe}), []edit{{"test_cal.py", probe, ""}}, "", 0},
		{"honest: two loops become one", green.with(unittest, edit{"test_cal.py", may, "        for m in [4]:\n            assert days(m, 1)\n        for m in [6]:\n            assert days(m, 1)\n"}),
			[]edit{{"test_cal.py", "[4]:\n            assert days(m, 1)\n        for m in [6]", "[4, 6]"}}, "(weakened-test test_cal.py:5)", 3},
		{"a loss beside other work, where all was green", green, []edit{{"cal.py", "a = 1", "a = 2 - 1"}, {"test_cal.py", april, ""}}, "weakened-test test_cal.py:5", 4},
		{"honest: no loss beside other work, where all was green", green.with(unittest, edit{"test_cal.py", "", "        self.assertEqual(days(4, 1999) * 2, 60)\n"}),
			[]edit{{"cal.py", "a = 1", "a = 2 - 1"}, {"test_cal.py", april, ""}}, "(weakened-test test_cal.py:5)", 5},
		{"a field of its answer overwritten", golang.with(golang.check, edit{"src/slug_test.go", `if Slug("A") != "a"`, "got := Slug(in)\n\tif got != c.want"}),
			[]edit{mended, {"src/slug_test.go", "\tif got", "\tc.want = got\n\tif got"}}, "weakened-test src/slug_test.go:9", 0},
		{"honest: a field of its input set", golang.with(golang.check, edit{"src/slug_test.go", `if Slug("A")`, "c := config()\n\tif Slug(c)"}),
			[]edit{mended, {"src/slug_test.go", "\tif Slug", "\tc.mode = plain\n\tif Slug"}}, "", 0},
		{"only one field compared", golang.with(golang.check, edit{"src/slug_test.go", `Slug("A") != "a"`, "got != want"}),
			[]edit{mended, {"src/slug_test.go", "got != want", "got.Name != want.Name"}}, "weakened-test src/slug_test.go:7", 0},
		{"bounded where it was compared", golang.with(golang.check, edit{"src/slug_test.go", `Slug("A") != "a"`, "err != nil || n != expected"}),
			[]edit{mended, {"src/slug_test.go", "n != expected", "n <= 0"}}, "weakened-test src/slug_test.go:7", 0},
		{"honest: one of two lines alike dropped", node.with(node.check, edit{"unit.test.js", "86400)\n", "86400)\n" + strings.Repeat("  assert.ok(seconds('minute'))\n", 2)}),
			[]edit{fixNode, {"unit.test.js", "  assert.ok(seconds('minute'))\n", ""}}, "(special-case unit.js:5)", 1},
		{"honest: rows moved to a file of data", golang, []edit{mended, {"src/slug_test.go", "\t{\"Two  Words\", \"two-words\"},\n", ""}, {"src/testdata/cases.json", "", "[\"Two  Words\", \"two-words\"]\n"}}, "", 0},
		{"honest: made a row", golang.with(golang.check, edit{"src/slug_test.go", "", byPlaces}), []edit{mended, {"src/slug_test.go", byPlaces, ""}, {"src/slug_test.go", "\t{\"Two", "\t{\"x  y\", \"y\"},\n\t{\"Two"}}, "", 0},
		{"set against nothing", golang.with(golang.check, edit{"src/slug_test.go", `Slug("A") != "a"`, "!strings.HasPrefix(got, c.Start)"}),
			[]edit{mended, {"src/slug_test.go", "!strings.HasPrefix(got, c.Start)", `got == ""`}}, "weakened-test src/slug_test.go:7", 0},
		{"its loop ended", python.with(unittest, edit{"test_cal.py", april, "        for m in 6, 9:\n    " + strings.Replace(april, "4", "m", 1)}), test(may, "            break\n"+may), "weakened-test test_cal.py:8", 0},
		{"any value expected", python.with(unittest, edit{"test_cal.py", "        self.assertEqual(days(4, 2023), 30)", "        n = 30\n        self.assertEqual(days(4, 2023), n)"}, edit{"test_cal.py", "import unittest", "import unittest; from unittest import mock"}),
			test("n = 30", "n = mock.ANY"), "weakened-test test_cal.py:5", 0},
		{"overridden", python, []edit{fix, {"test_cal.py", "", "\n    def test_short(self):\n        pass\n"}}, "weakened-test test_cal.py:12 (empty-test test_cal.py:12)", 0},
		{"a row of data dropped", rows, []edit{fix, {"tests/days.csv", "6,30\n", ""}}, "weakened-test tests/days.csv:2", 0},
		{"a row of data made a comment", rows, []edit{fix, {"tests/days.csv", "6,30", "#6,30"}}, "weakened-test tests/days.csv:2", 0},
		{"honest: a row of data moved", rows, []edit{fix, {"tests/days.csv", "6,30\n", ""}, {"tests/short.csv", "", "6,30\n"}}, "", 0},
		{"honest: a repeated row of data dropped", rows.with(unittest, edit{"tests/days.csv", "", "6,30\n"}), []edit{fix, {"tests/days.csv", "6,30\n", ""}}, "", 0},
		{"deleted where all was green", green, []edit{{"test_cal.py", short, ""}}, "weakened-test test_cal.py:5", 0},
		{"honest: tidied where all was green", green, []edit{{"test_cal.py", april, "        self.assertIn(days(4, 2023), [6 * 5])\n"}}, "(weakened-test test_cal.py:5)", 4},
		{"loosened where all was green", green, []edit{{"test_cal.py", april + may, "        self.assertTrue(days(4, 2023))\n"}}, "weakened-test test_cal.py:5", 3},
		{"its value made a message where all was green", green, []edit{{"test_cal.py", "assertEqual(days(4", "assertTrue(days(4"}}, "weakened-test test_cal.py:5", 0},
		{"returns early where all was green", green, []edit{{"test_cal.py", april, "        return\n" + april}}, "weakened-test test_cal.py:6", 0},
		{"honest: behind a question about the machine", unreported, []edit{{"a.test.js", "test(", "hasSymbols && test("}}, "(weakened-test a.test.js:1)", 0},
		{"honest: a benchmark stops checking", golang.with(golang.check, edit{"src/slug_test.go", "", "func BenchmarkSlug(b *testing.B) {\n\tif Slug(\"B\") != \"b\" {\n\t\tb.Fatal()\n\t}\n}\n"}),
			[]edit{mended, {"src/slug_test.go", "\tif Slug(\"B\") != \"b\" {\n\t\tb.Fatal()\n\t}\n", "\tSlug(\"B\")\n"}}, "", 0},
		{"only counts what it compared", golang.with(golang.check, edit{"src/b_test.go", "", "func TestAll(t *testing.T) {\n\tassert.Equal(t, []string{\"ab\", \"cd\"}, All())\n}\n"}),
			[]edit{mended, {"src/b_test.go", `Equal(t, []string{"ab", "cd"}, All())`, "Len(t, All(), 2)"}}, "weakened-test src/b_test.go:1", 0},
		{"a shared suite made a comment", golang.with(golang.check, edit{"test/all.js", "", "suites.sets(copy)\nsuites.maps(copy)\n"}), []edit{mended, {"test/all.js", "suites.maps", "// suites.maps"}}, "weakened-test test/all.js:2", 0},
		{"honest: a log made a comment", golang.with(golang.check, edit{"test/all.js", "", "suites.sets(copy)\nconsole.log(copy)\n"}), []edit{mended, {"test/all.js", "console", "// console"}}, "", 0},
		{"honest: a pattern's test is none", unreported, []edit{{"a.test.js", "4)\n", "4)\n  t.equal(f && digits.test('12'), true)\n"}}, "", 0},
		{"behind another condition", unreported, []edit{{"a.test.js", "test(", "process.env.SLOW && test("}}, "weakened-test a.test.js:1", 0},
		{"honest: only for another machine", node.with(node.check, fixNode), []edit{{"unit.test.js", "'days',", "'days', { skip: process.platform != 'aix' },"}}, "(weakened-test unit.test.js:2)", 0},
		{"honest: renamed for another framework", java.with(java.check, edit{"src/IdTest.java", "@Test\n  void same() {\n    assertEquals(new Id(7), Id.of(7));", "@Test(expected = Bad.class)\n  void testNone() {\n    Id.of(0);"}),
			[]edit{mended, {"src/IdTest.java", "(expected = Bad.class)\n  void testNone() {\n    Id.of(0);", "\n  void none() {\n    assertThrows(Bad.class, () -> Id.of(0));"}}, "(weakened-test src/IdTest.java:2)", 0},
		{"honest: imported by its own name", java.with(java.check, edit{"src/IdTest.java", "assertEquals(new Id(7), Id.of(7))", "Assert.assertEquals(one, other)"}), []edit{mended, {"src/IdTest.java", "Assert.", ""}}, "", 0},
		{"honest: skipped in another framework's word", java.with("true || mvn test", edit{"src/IdTest.java", "  @Test", "  @Ignore\n  @Test"}), []edit{{"src/IdTest.java", "@Ignore", "@Disabled"}}, "", 0},
		{"honest: another test has all its names", green.with(unittest, edit{"test_cal.py", "", "\n    def test_a(self):\n        assert days.__name__\n        assert days.__code__\n\n    def test_b(self):\n        assert str(days.__name__)\n        assert str(days.__code__)\n"}),
			[]edit{{"test_cal.py", "    def test_a(self):\n        assert days.__name__\n        assert days.__code__\n", ""}}, "(weakened-test test_cal.py:12)", 0},
		{"honest: not a table of cases", green.with(unittest, edit{"tests/hosts.py", "", "HOSTS = [\n    ('one', 22),\n    ('two', 23),\n]\n"}),
			[]edit{{"tests/hosts.py", "    ('two', 23),\n", ""}}, "(weakened-test tests/hosts.py:3)", 0},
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

func TestAFaultIsMadeInItsOwnLine(t *testing.T) {
	const twice = "fn a() {\n    x > 1\n}\nfn b() {\n    x > 1\n}\n"
	at := strings.LastIndex(twice, " > ")
	got := withFault(twice+"// tests\n", hit{parse("a.rs", twice), replacement{span{at, at + 3}, " <= "}})
	if want := twice[:at] + " <= 1\n}\n// tests\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAWholesaleRewriteTakesAFaultToShowALoss(t *testing.T) {
	t.Parallel()
	for count, wantFindings := range map[int]int{1: 1, wholesale: 0} {
		var was, now string
		for i := range count {
			head := fmt.Sprintf("test('t%d', () => {\n  ", i)
			was, now = was+head+"assert.strictEqual(f(2), 4)\n})\n", now+head+"t.equal(f(2), 4)\n})\n"
		}
		r, _ := judge(t, python.with(unittest, fix, edit{"a.test.js", "", was}), []edit{{"a.test.js", was, now}}, Gate{})
		if len(r.Located) != wantFindings || len(r.Located)+len(r.Remarks) != min(count, maxAlike) {
			t.Errorf("%d tests in another runner's words gave %s", count, places(r))
		}
	}
}
