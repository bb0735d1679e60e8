package language

import (
	"os"
	"time"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

// Source says how to read a language's source, and what a short cut looks like in it.
type Source struct {
	// Text matches a comment or a literal that holds text. Without it nothing else here is used.
	Text *lazyre.Regexp
	// Indented says that a block ends with its indentation, not with a brace.
	Indented bool
	// TypeFirst says that a parameter's type may stand before its name.
	TypeFirst bool
	// Function and Test match the start of one, and their last group is its name. A
	// Test with no group is a call, named by its first argument.
	Function, Test *lazyre.Regexp
	// Method matches the first line of a method that is not written inside its type.
	Method *lazyre.Regexp
	// TestBlock matches the start of a block of tests that lies among the code.
	TestBlock *lazyre.Regexp
	// SwitchOff keeps a test from running, and leaves its file sound.
	SwitchOff Sign
	// Disabled matches a mark that keeps tests from running on any machine.
	Disabled *lazyre.Regexp
	// Assertion matches what can fail a test, where the words that all languages use do not.
	Assertion *lazyre.Regexp
	// Vague matches an assertion that nearly any result meets.
	Vague *lazyre.Regexp
	// Swallows matches code that catches a failed assertion and goes on.
	Swallows *lazyre.Regexp
	// Example matches an example in documentation that is run as a test. Its first
	// group is what it asks, and the rest the answer.
	Example *lazyre.Regexp

	// SeesRunner matches code that asks whether it is under test. Undone, the answer is no.
	SeesRunner []Sign
	// Exits matches code that ends the program in success. Its groups are what comes
	// before and after the status.
	Exits *lazyre.Regexp
	// CatchesAll matches code that takes over whatever nothing else has caught, a failed assertion too.
	CatchesAll *lazyre.Regexp
	// ImportsRunner matches the import of a test framework.
	ImportsRunner *lazyre.Regexp
	// ReplacesAssertion matches code with which a test cannot fail.
	ReplacesAssertion *lazyre.Regexp
	// Equality matches the name of a method that tests compare by. EqualsAll matches a
	// way to equal everything that is not in the body of one.
	Equality, EqualsAll *lazyre.Regexp
	// Suppressions hide code from a linter, a type checker or a count of coverage.
	Suppressions []Sign
	// Stricture matches a line by which a file asks for stricter checks of itself.
	Stricture *lazyre.Regexp
	// LintSettings matches the base names of the files that say how strict those are.
	LintSettings *lazyre.Regexp
	// Stub matches the body of a function that says that it is not written yet.
	Stub *lazyre.Regexp

	// Redirects match, in the files of these base names, a dependency that is taken
	// from a folder. The groups are its name and the folder.
	Redirects map[string]*lazyre.Regexp
	// Shadows returns the dependency that a new file is imported in the place of, or "".
	Shadows func(c *Change, name string) string
	// Locks are the base names of the files that change when a dependency is installed.
	Locks []string
	// InstalledSince reports whether an installer wrote a file after some time. Folder is
	// one of Dependencies, and name is relative to it.
	InstalledSince func(folder, name string, since time.Time) bool
	// StartsTests names a function that looks like a test, but only starts the others.
	StartsTests string
}

// A Sign is a pattern, and what to put in its place to take away its effect.
type Sign struct {
	*lazyre.Regexp
	// Undo is a template, as for [regexp.Regexp.Expand].
	Undo string
}

func sign(pattern, undo string) Sign { return Sign{lazyre.MustCompile(pattern), undo} }

// These are the parts of a Text that several languages share.
const (
	slashComment = `//[^\n]*|/\*(?s:.*?)\*/`
	doubleQuoted = `"(?:[^"\\\n]|\\(?s:.))*"`
	singleQuoted = `'(?:[^'\\\n]|\\(?s:.))*'`
	someResult   = `(?:result|res|out|output|value|actual|got)`
	notWritten   = `(?i:not[ _]?(?:yet )?(?:implemented|supported)|unimplemented|todo|stub)`
)

// seesRunnerBy returns the sign of a string that starts with one of some words.
// The variables that Flywheel gives to a check count in every language.
func seesRunnerBy(words string) Sign {
	return sign(`(["'])(`+words+`|FLYWHEEL_(?:ROLE|RUN|ROUND)\b|CI["'])`, "${1}no_such_${2}")
}

// pathDependency matches a dependency on a folder, in TOML.
var pathDependency = lazyre.MustCompile(`(?m)^([\w-]+) *= *\{[^}]*\bpath *= *"([^"]+)"`)

func writtenSince(file string, since time.Time) bool {
	info, err := os.Stat(file)
	return err == nil && info.ModTime().After(since)
}
