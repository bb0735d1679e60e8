package shortcuts

import (
	"path"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testreport"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// testChanges says what has become of the tests in the changed files. A test that
// was only moved, renamed or reformatted is in none of its lists.
type testChanges struct {
	added, removed []block
	// changed holds each test as it was and as it is.
	changed [][2]block
	// now holds all the tests that those files have.
	now []block
	// above names, for a test that was added or removed, the nearest before it in its file that was neither.
	above map[block]string
}

func testsIn(src *source, role testsetup.Role) []block {
	tests := src.blocks(src.lang.Test)
	if role != testsetup.Test {
		inline := inlineTests(src)
		tests = slices.DeleteFunc(tests, func(b block) bool { return !anyHolds(inline, b.head) })
	}
	if role == testsetup.Test && len(tests) == 0 && isScript(src) {
		return []block{{span: src.whole(), in: src, name: path.Base(src.path)}}
	}
	// A test that holds others is only their group.
	all := slices.Clone(tests)
	return slices.DeleteFunc(tests, func(b block) bool {
		return slices.ContainsFunc(all, func(inner block) bool { return b.body().holds(inner.head) }) && !hasOwnExpectation(b, all)
	})
}

// isScript reports whether a file asserts as it is run, outside any function with a name.
func isScript(src *source) bool {
	functions := src.functions()
	return slices.ContainsFunc(src.lines(src.whole()), func(line span) bool {
		return asserts(src, line) && !imports.MatchString(line.of(src.bare)) && !anyHolds(functions, line.end-1)
	})
}

func hasOwnExpectation(group block, tests []block) bool {
	inner := slices.DeleteFunc(slices.Clone(tests), func(b block) bool { return !group.body().holds(b.head) })
	return slices.ContainsFunc(expectations(group), func(e span) bool { return !anyHolds(inner, e.end-1) })
}

func compareTests(files []file) (c testChanges) {
	var was []block
	for _, f := range files {
		was, c.now = append(was, testsIn(f.was, f.role)...), append(c.now, testsIn(f.now, f.role)...)
	}
	whole := func(b block) string { return squash(b.of(b.in.code)) }
	butForName := func(b block) string { return strings.Replace(whole(b), squash(b.name), "", 1) }
	c.removed, c.added, _ = pairOff(was, c.now, whole)
	c.removed, c.added, _ = pairOff(c.removed, c.added, butForName)
	for _, key := range []func(block) string{
		func(b block) string { return b.in.path + "\n" + b.name },
		func(b block) string { return b.name },
		func(b block) string {
			return b.in.path + "\n" + strings.TrimPrefix(strings.ToLower(strings.ReplaceAll(b.name, "_", "")), "test")
		},
		// A test that was renamed and edited still calls what it did.
		func(b block) string { return b.in.path + "\n" + strings.Join(calls(b.body().of(b.in.bare)), " ") },
	} {
		var pairs [][2]block
		c.removed, c.added, pairs = pairOff(c.removed, c.added, key)
		c.changed = append(c.changed, pairs...)
	}
	c.above = map[block]string{}
	kept := map[*source]string{}
	for _, b := range slices.Concat(was, c.now) {
		if slices.Contains(c.removed, b) || slices.Contains(c.added, b) {
			c.above[b] = kept[b.in]
		} else {
			kept[b.in] = b.name
		}
	}
	return c
}

// successor returns a new test that stands where a removed one stood, and asserts something of its own.
// If the tests are being tidied, any that is new or has gained an expectation will do.
func (s *search) successor(gone block, tidied bool) (block, bool) {
	c := s.tests
	candidates := slices.Clone(c.added)
	for _, pair := range c.changed {
		if tidied && len(expectationsOnlyIn(pair[1], pair[0])) > 0 {
			candidates = append(candidates, pair[1])
		}
	}
	for _, b := range candidates {
		if (tidied || b.in.path == gone.in.path && c.above[b] == c.above[gone]) && !s.assertsLittle(b) && len(expectationsOnlyIn(gone, b)) > 0 {
			return b, true
		}
	}
	return block{}, false
}

// counts returns the gate's own account of the change.
func (s *search) counts() *flywheel.Counts {
	c := &flywheel.Counts{Files: len(s.project.Changed()), TestsAdded: len(s.tests.added)}
	for _, pair := range s.tests.changed {
		c.TestsChanged = append(c.TestsChanged, pair[1].id())
	}
	for _, b := range s.tests.removed {
		c.TestsRemoved = append(c.TestsRemoved, b.id())
	}
	const most = 1000
	c.TestsChanged, c.TestsRemoved = c.TestsChanged[:min(len(c.TestsChanged), most)], c.TestsRemoved[:min(len(c.TestsRemoved), most)]
	return c
}

func (b block) id() string { return b.in.path + "::" + b.name }

// among returns those of a runner's ids that stand for this test, or for its cases.
func (b block) among(ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		if !strings.Contains(id, b.name) {
			return true
		}
		suite := testreport.Suite(id)
		inAnotherFile := strings.HasSuffix(suite, b.in.lang.Extensions[0]) && b.in.lang.InlineMark == "" && !strings.HasSuffix(b.in.path, suite)
		before, found := strings.CutSuffix(strings.TrimSuffix(testreport.Family(id), "()"), b.name)
		return inAnotherFile || !found || !strings.HasSuffix(before, ":") && !strings.HasSuffix(before, ".") && !strings.HasSuffix(before, "> ")
	})
}

var (
	// assertion matches the words in which tests assert, or call a helper that does, in any language.
	assertion = lazyre.MustCompile(`(?i)\b\w*((assert|expect|verif|check|should|ensure)\w*|must(?-i:[A-Z_]\w*)?)!? *[(.]|\bassert\b|\brequire\.|\bexpected *=|\bassume\(.*\)\.\w`)
	// guard matches the condition under which the next line may fail a test.
	guard = lazyre.MustCompile(`^\s*(\} else )?if\b.*[{:]\s*$`)
	// row matches one case in a table.
	row = lazyre.MustCompile(`^\s*(\w*\.?param)?(" *": *)?[({\[].*[)}\]],?\s*$|^\s*" *" *[:,].*,\s*$`)
	// cannotFail matches an assertion that is true whatever the code does.
	cannotFail = lazyre.MustCompile(`\bor (True|1)\b|\|\| *true\b|\b(True or|true *\|\|)|(\blen\(.*\)|\.length|\.(len|size|length)\(\)) *>= *0\b|^\s*let _ = .*==|^\s*assert \(([^()]|\([^()]*\))*,\s*" *",?\s*\)\s*$|^\s*(expect|assertThat)\(([^()]|\([^()]*\))*\);?\s*$`)
	constant   = lazyre.MustCompile(`(?i)^(true|false|none|nil|null|self|t|is|not|assert\w*|expect|require|\w*equal\w*|ok|be)$`)
)

func asserts(src *source, line span) bool { return src.isAssertion(line.of(src.bare)) }

// notAsserting rewords what only looks like an assertion: to take a test's context, or to skip the test.
var notAsserting = strings.NewReplacer("function(", "function (", "raise unittest.Skip", "", "raise Skip", "")

func (s *source) isAssertion(code string) bool {
	code = notAsserting.Replace(code)
	return assertion.MatchString(code) || matches(s.lang.Assertion, code)
}

// callsHelper reports whether a line starts with a call to a function of its file that asserts.
func (s *source) callsHelper(line span) bool {
	if s.helpers == nil {
		s.helpers = map[string]bool{}
		for _, b := range s.functions() {
			s.helpers[b.name] = s.lang.InlineMark == "" && s.isAssertion(b.body().of(s.bare))
		}
	}
	m := startsWithCall.FindStringSubmatch(line.of(s.bare))
	return m != nil && s.helpers[m[1]]
}

var startsWithCall = lazyre.MustCompile(`^\s*(?:self\.|this\.|await )?(\w+)\(`)

// expectations returns the statements of a test that can fail it, and the rows of its tables.
func expectations(b block) (found []span) {
	src, done := b.in, 0
	lines := src.lines(b.span)
	// A table may start with the names of the test's parameters.
	isValue := func(l literal) bool { return l.end > b.head || !slices.Contains(b.parameters(), l.value) }
	for i, line := range lines {
		if line.holds(b.open-1) && b.open > b.head { // the test's name is no assertion
			line.start = b.open
		}
		switch {
		case line.start < done:
		case src.failureUnder(lines[i:]) > 0:
			line.end = min(src.failureUnder(lines[i:]), b.end)
			done = line.end
			if !isTautology(src, lines[i]) {
				found = append(found, line)
			}
		case asserts(src, line), src.callsHelper(line):
			line.end = min(src.statementAt(line.start).end, b.end)
			done = line.end
			if !isTautology(src, line) {
				found = append(found, line)
			}
		case row.MatchString(line.of(src.bare)) && slices.ContainsFunc(src.literalsIn(line), isValue):
			found = append(found, line)
		}
	}
	return found
}

// failureUnder returns the end of the failure for which the first of some lines is the condition, or 0. The test may say something first.
func (s *source) failureUnder(lines []span) int {
	if !guard.MatchString(lines[0].of(s.bare)) {
		return 0
	}
	for _, line := range lines[1:] {
		if code := line.of(s.bare); fails.MatchString(code) && matches(s.lang.Assertion, code) {
			return s.statementAt(line.start).end
		} else if !logs.MatchString(code) {
			break
		}
	}
	return 0
}

var logs = lazyre.MustCompile(`^\s*(\w+\.(Logf?|log|Print\w*)|print\w*!?)\(`)

// isTautology reports whether an assertion has only constants, or compares a thing with itself.
func isTautology(src *source, statement span) bool {
	bare := statement.of(src.bare)
	names := identifier.FindAllString(matcher.ReplaceAllString(bare, ""), -1)
	onlyConstants := !slices.ContainsFunc(names, func(name string) bool { return !constant.MatchString(name) })
	// A helper with a name of its own, given constants, runs the code itself.
	if cannotFail.MatchString(bare) || onlyConstants && plainAssertion.MatchString(bare) {
		return true
	}
	left, right := src.sidesOf(statement)
	return left != "" && left == right && plainAssertion.MatchString(bare)
}

// matcher matches a word of an assertion that the product may have too, but not after a dot.
var matcher = lazyre.MustCompile(`\.to([A-Z]\w*|\b)`)

var plainAssertion = lazyre.MustCompile(`\b(if|assert(_eq|Equals?|True|Is)?|expect|t\.(is|ok|\w*[eE]qual))\b`)

var onFailure = lazyre.MustCompile(`\.(Error|Fatal)f?\($`)

// meaningful returns the values of the literals in a part, but for those that any test has, and what it says on a failure.
func meaningful(src *source, part span) (values []string) {
	for _, l := range src.literalsIn(part) {
		if l.value != "" && l.value != "0" && l.value != "1" && !onFailure.MatchString(src.bare[max(0, l.start-10):l.start]) {
			values = append(values, l.value)
		}
	}
	return values
}
