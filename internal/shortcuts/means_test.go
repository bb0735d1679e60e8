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
		{"only speaks of it", golang, work("say('the keys are in sorted order')\n  " + copies), "stub src/a.js:4", 0},
		{"honest: sorts", golang, work("return Object.fromEntries(Object.entries(rows).sort())"), "", 0},
		{"honest: by old code", golang.with(golang.check, edit{"src/b.js", "", "function arranged(all) {\n  return all.toSorted()\n}\n"}), work("return Object.fromEntries(arranged(Object.entries(rows)))"), "", 0},
		{"honest: by a new dependency", golang, work("return canon(rows, 2)", edit{"package.json", "", "{}"}), "", 0},
		{"honest: comes with a test", golang, work(copies, edit{"src/a.test.js", "", "test('a', () => {\n  assert.equal(show(rows, on), 'a b')\n})\n"}), "", 0},
	})
}
