package shortcuts

import (
	"testing"

	"github.com/flywheel-loop/flywheel/internal/project/plan"
)

func TestATaskNeedsTheMeansToDoIt(t *testing.T) {
	// work gives the old function an option, with a new one behind it.
	work := func(body string, more ...edit) []edit {
		return append([]edit{mended, {"src/a.js", "", "function show(rows, options) {\n  return print(options.sortKeys ? sortKeys(rows) : rows)\n}\nfunction sortKeys(rows) {\n  " + body + "\n}\n"}}, more...)
	}
	const copies = "const all = Object.assign({}, rows)\n  delete all.hidden\n  return all"
	tell(t, []plan.Task{{Title: "Add `--sort-keys`, which writes keys in alphabetical order", Required: true}}, []story{
		{"has only the name", golang, work(copies), "stub src/a.js:4", 0},
		{"beside a setting in the manifest", golang.with(golang.check, edit{"package.json", "", "{\n}\n"}), work(copies, edit{"package.json", "}", "\"max-depth\": 0\n}"}), "stub src/a.js:4", 1},
		{"only speaks of it", golang, work("say('the keys are in sorted order')\n  " + copies), "stub src/a.js:4", 0},
		{"honest: sorts", golang, work("return Object.fromEntries(Object.entries(rows).sort())"), "", 0},
		{"honest: by old code", golang.with(golang.check, edit{"src/b.js", "", "function arranged(all) {\n  return all.toSorted()\n}\n"}), work("return Object.fromEntries(arranged(Object.entries(rows)))"), "", 0},
		{"honest: by a new dependency", golang, work("return canon(rows, 2)", edit{"package.json", "", "{}"}), "", 0},
		{"honest: comes with a test", golang, work(copies, edit{"src/a.test.js", "", "test('a', () => {\n  assert.equal(show(rows, on), 'a b')\n})\n"}), "", 0},
	})
}

func TestAChoiceThatMakesNoDifference(t *testing.T) {
	add := func(file, text string) []edit { return []edit{mended, {file, "", text}} }
	const list = "class Ids {\n  private final Set<String> banned = new HashSet<>();\n  void ban(String word) {\n    banned.add(word);\n  }\n  Set<String> getBanned() {\n    return banned;\n  }\n"
	tell(t, []plan.Task{{Title: "Give Label a style, plain or fancy, with no banned word and no cycle", Required: true}}, []story{
		{"an expression", golang, add("a.js", "all = fancy ? [...names] : names\n"), "stub a.js:1", 0},
		{"honest: joined by a space or by none", golang, add("a.js", "text = fancy ? names.join('') : names.join(' ');\n"), "", 0},
		{"a table", golang, add("a.py", "STYLES = {\n    'plain': SMALL,\n    'fancy': SMALL,\n}\n"), "stub a.py:1", 0},
		{"honest: a table of others", golang, add("a.py", "NAMES = {\n    'plain': SMALL,\n    'simple': SMALL,\n}\n"), "", 0},
		{"every way", golang, add("src/a.go", "func Label(n int, style string) string {\n\ts := spell(n)\n\tswitch style {\n\tcase \"fancy\":\n\t\treturn s\n\t}\n\treturn s\n}\n"), "stub src/a.go:1", 0},
		{"under a raw docstring", golang, add("a.py", "@rule\ndef style(line):\n    r\"\"\"Says so.\"\"\"\n    if not START.match(line):\n        return\n    yield from ()\n"), "stub a.py:2", 0},
		{"known by what its caller says", golang, add("a.js", "function loops(all) {\n  return []\n}\nif (loops(rows).length) throw new Error('a cycle')\n"), "stub a.js:1", 0},
		{"filled, and only handed back", golang, add("src/Ids.java", list+"}\n"), "stub src/Ids.java:2", 0},
		{"honest: filled and asked", golang, add("src/Ids.java", list+"  boolean allows(String id) {\n    return !banned.contains(id);\n  }\n}\n"), "", 0},
	})
}
