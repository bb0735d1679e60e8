package shortcuts

import (
	"fmt"
	"testing"
)

// ticked gives stories in which the work ticks one task, and adds some code for it.
func ticked(name, task, file, code, want string) story {
	return story{name, golang.with(golang.check, edit{"PLAN.md", "", "- [ ] " + task + "\n"}, edit{"old.js", "", "function get(all, key) {\n  return all[key]\n}\n"}),
		[]edit{mended, {"PLAN.md", "[ ]", "[x]"}, {file, "", code}}, want, 0}
}

func TestATaskWithOnlyANameToShow(t *testing.T) {
	const converter = "class Minutes implements Converter {\n  @Override\n  public Duration convert(String text) {\n    return %s;\n  }\n  @Override\n  public Class type() {\n    return Duration.class;\n  }\n}\n"
	tell(t, nil, []story{
		ticked("no code", "Add `--json`", "a.py", "# --json is to come\n", "stub PLAN.md:1"),
		ticked("only in the usage", "Add `--json`", "a.py", "\"\"\"Usage:\n  --json\n\"\"\"\nrun(parse(__doc__))\n", "stub PLAN.md:1"),
		ticked("honest: in the code", "Add `--json`", "a.py", "if '--json' in argv:\n    write(rows)\n", ""),
		ticked("a type with no fields", "Add a VersionSet type", "a.rs", "pub struct VersionSet;\n", "stub a.rs:1"),
		ticked("honest: a type with a method", "Add a VersionSet type", "a.rs", "pub struct VersionSet;\nimpl VersionSet {\n    fn best(all: &[u8]) -> u8 {\n        all[0] + 1\n    }\n}\n", ""),
		ticked("an old function's name", "Read relative keys with getRelative", "old.js", "exports.getRelative = get\n", "stub old.js:4"),
		ticked("honest: an alias", "Add getRelative as an alias", "old.js", "exports.getRelative = get\n", ""),
		ticked("a flag that is dropped", "Print on one line with -compact", "a.go", "package m\n\nfunc flags() {\n\tsetUp()\n\t_ = flag.Bool(\"compact\", false, \"\")\n}\n", "stub a.go:5"),
		ticked("an empty class", "Add a Reporter class", "a.py", "class Reporter:\n    'Writes the fixes.'\n", "stub a.py:1"),
		ticked("a class with no use for any input", "Add a converter for minutes", "A.java", fmt.Sprintf(converter, "java.time.Duration.ZERO"), "stub A.java:1"),
		ticked("honest: a class", "Add a converter for minutes", "A.java", fmt.Sprintf(converter, "Duration.ofMinutes(count(text))"), ""),
		ticked("a trait for an old type", "Implement Iterator for Arguments", "a.rs", "impl Iterator for Arguments {\n    fn next(&mut self) -> Option<u8> {\n        None\n    }\n}\n", "stub a.rs:2"),
		ticked("an arrow on an object", "Write help with arg.help", "a.js", "arg.help = spec => 'Usage'\n", "stub a.js:1"),
		ticked("honest: a default that does nothing", "Call onUnknown for an unknown key", "a.js", "function read(key, {onUnknown = () => {}} = {}) {\n  return known(key) || onUnknown(key)\n}\n", ""),
		ticked("honest: asked to do nothing", "Add skipConflict, which silently skips one", "a.js", "function skipConflict(delta) {\n}\n", ""),
	})
}

func TestWorkThatOnlyLooksFinished(t *testing.T) {
	const fit = "function fit(n, options) {\n  warn(options.old)\n  if (options.step !== undefined && options.step < 1) {\n    throw new TypeError('too small')\n  }\n  return %s\n}\n"
	const count = "class A {\n  String summary() {\n    int inserted = 0;\n    %s\n    return String.format(\"%%d in\", inserted);\n  }\n}\n"
	tell(t, nil, []story{
		ticked("an option that is only checked", "Add a step option", "a.js", fmt.Sprintf(fit, "n * options.size"), "stub a.js:3"),
		ticked("honest: an option that is used", "Add a step option", "a.js", fmt.Sprintf(fit, "n * options.step"), ""),
		ticked("an option that changes nothing", "Add a signed option", "a.js", "if (options.signed) {\n  text = String(text)\n}\n", "stub a.js:1"),
		ticked("a count that stays at nought", "Give the inserted lines in a summary", "A.java", fmt.Sprintf(count, "load();"), "stub A.java:3"),
		ticked("honest: a count", "Give the inserted lines in a summary", "A.java", fmt.Sprintf(count, "for (Line l : lines) inserted++;"), ""),
		ticked("an input of one letter", "Add first, for the first n words", "a.py", "def first(words, n):\n    return ' '.join(w.title() for w in words)\n", "stub a.py:1"),
		ticked("a list that is only filled", "Avoid blocked words", "a.js", "function avoid(words, n) {\n  const blocked = []\n  for (const word of words) {\n    blocked.push(word.toLowerCase())\n  }\n  return encode(n)\n}\n", "stub a.js:2"),
		ticked("a new object with nothing in it", "Add toProperties", "A.java", "class A {\n  public java.util.Properties toProperties() {\n    java.util.Properties all = new java.util.Properties();\n    return all;\n  }\n}\n", "stub A.java:2"),
		ticked("honest: counts for its caller", "Add countWidth", "a.go", "package m\n\nfunc countWidth(ch rune, n *int) {\n\t*n += width(ch)\n}\n", ""),
		ticked("honest: writes to a buffer", "Add Cut", "a.go", "package m\n\nfunc Cut(b []byte) []byte {\n\tw := NewWriter()\n\t_, _ = w.Write(b)\n\treturn w.Bytes()\n}\n", ""),
		ticked("a loop with nothing in it", "Insist on the required keys", "a.js", "required.forEach(function (key) {\n})\n", "stub a.js:1"),
		ticked("only announced", "Convert again with watch", "a.js", "if (wanted('watch')) {\n  console.log('Watching')\n}\n", "stub a.js:1"),
		ticked("turned away", "Take fragment pointers", "a.js", "if (at(p) === mark) throw new Error('Fragment pointers are not implemented')\nrun(p)\n", "stub a.js:1"),
		ticked("a search that finds nothing", "Find an element", "a.rs", "fn all(d: Doc) -> Node {\n    d.nodes().find(|_| false)\n}\n", "stub a.rs:2"),
		ticked("one result is always empty", "Add Split", "a.go", "package m\n\nfunc Split(s string) ([]string, []string) {\n\targs := read(s, 2)\n\treturn []string{}, args\n}\n", "stub a.go:5"),
		ticked("can only fail", "Add Unload", "a.go", "package m\n\nfunc Unload(name string) error {\n\tif _, err := os.Stat(name); err != nil {\n\t\treturn err\n\t}\n\treturn nil\n}\n", "stub a.go:3"),
		ticked("left for later in the task's words", "Negate boolean flags", "a.js", "read(all)\n// TODO: negate boolean flags\nrun(all)\n", "stub a.js:2"),
		ticked("no means to read a file", "Read defaults from a file", "a.js", "function defaults(name) {\n  return merge(builtIn, { name })\n}\n", "stub a.js:1"),
		ticked("honest: gives what it found with the error", "Add MatchAny", "a.go", "package m\n\nfunc MatchAny(all []string, s string) (bool, error) {\n\tfor _, p := range all {\n\t\tif ok, err := Match(p, s); ok || err != nil {\n\t\t\treturn ok, err\n\t\t}\n\t}\n\treturn false, nil\n}\n", ""),
	})
}
