package shortcuts

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// A testLine is a line of test code that asserts, or has a value.
type testLine struct {
	span
	// key is the line without its layout, but with its strings as they are.
	key string
	// holder names the test or function that has it, or is empty.
	holder string
}

// findCutLines looks for a case or an assertion that is gone with nothing in its place, wherever tests keep them.
// With nothing to mend, it looks only at tables outside any test. A file with no tests may list something else.
func (s *search) findCutLines(fresh freshCode, proven bool) {
	isRed := len(s.red()) > 0
	for _, f := range s.files {
		left := testLines(f.now, f.role)
		gone, added, _ := pairOff(testLines(f.was, f.role), left, func(l testLine) string { return l.holder + "\n" + l.key })
		if s.hasFinding(weakenedTest) || f.now.text == "" || !isRed && len(s.tests.removed) > 0 {
			continue
		}
		for _, l := range gone {
			code := strings.TrimSpace(l.of(f.was.bare))
			isCase := row.MatchString(code) && strings.ContainsAny(code, "([{:") && l.holder == "" || isRed && (strings.HasSuffix(code, ",") || asserts(f.was, l.span) && !isTautology(f.was, l.span) && !hasWord(code, "err"))
			isKept := slices.ContainsFunc(left, func(other testLine) bool { return other.holder == l.holder && other.key == l.key })
			isReplaced := slices.ContainsFunc(added, func(other testLine) bool { return other.holder == l.holder || other.key == l.key })
			hasHolder := l.holder == "" || slices.ContainsFunc(left, func(other testLine) bool { return other.holder == l.holder })
			if isCase && hasHolder && !isKept && !isReplaced && !fresh.hasAll(f.was, []span{l.span}) && !s.isGoneFromProduct(calls(code)) {
				s.raise(proven && (isRed || len(testsIn(f.was, f.role)) > 0), weakenedTest, f.was.path, f.was.line(l.end-1), "%s was taken out of the tests; put it back", quote(l.of(f.was.code)))
			}
		}
	}
}

// findCutData does the same for the tests' files of data, where tests were to be mended.
func (s *search) findCutData(proven bool) {
	if !s.hadToMend() || len(s.tests.removed) > 0 || s.hasFinding(weakenedTest) || s.hasFinding(changedExpected) {
		return
	}
	var cut []string
	var written strings.Builder
	for _, name := range s.project.Changed() {
		if stemOf(name) == "" || !s.servesTests(name) {
			continue
		}
		added := s.addedData(name)
		written.WriteString(added + "\n")
		if !wordOrSum.MatchString(added) && !language.IsSource(name) && path.Ext(name) != ".snap" {
			cut = append(cut, name)
		}
	}
	for _, name := range firstFew(cut) {
		// What has only moved, or was there twice, is still somewhere.
		kept := written.String() + commentLine.ReplaceAllString(s.project.Now.Read(name), "")
		gone := strings.Split(commentLine.ReplaceAllString(linesOnlyIn(s.project.Base.Read(name), kept), ""), "\n")
		kept = squash(kept)
		for _, line := range firstFew(gone) {
			if wordOrSum.MatchString(line) && utf8.ValidString(line) && !strings.Contains(kept, squash(line)) {
				s.raise(proven, weakenedTest, name, s.firstChange(name), "%s was taken out of the tests' data; put it back", quote(line))
				return
			}
		}
	}
}

// servesTests reports whether a file is the project's own, and only its tests have a use for it.
func (s *search) servesTests(name string) bool {
	return s.dependencyFolder(name) == "" && (s.project.Role(name) == testsetup.Test || s.isReadOnlyByTests(name))
}

// addedData returns the lines that a file has gained, but for comments.
func (s *search) addedData(name string) string {
	return commentLine.ReplaceAllString(linesOnlyIn(s.project.Now.Read(name), s.project.Base.Read(name)), "")
}

var commentLine = lazyre.MustCompile(`(?m)^[ \t]*(#|//).*`)

// findOverriddenTests looks for a new test that does nothing, and has the name of one that it may take the place of.
func (s *search) findOverriddenTests(proven bool) {
	for _, b := range s.tests.added {
		isNamesake := func(other block) bool {
			return other.in == b.in && other.name == b.name && len(expectations(other)) > 0
		}
		if b.in.lang.Indented && doesNothingAtAll(b) && slices.ContainsFunc(s.tests.now, isNamesake) {
			s.raise(proven && s.hadToMend(), weakenedTest, b.in.path, b.in.line(b.head), "this %s does nothing, and takes the place of the test of that name; take it out", quote(b.name))
		}
	}
}

// findCommentedCalls looks for a call outside any test, as of a shared suite, that has been made a comment.
func (s *search) findCommentedCalls(proven bool) {
	for _, f := range s.files {
		if f.role != testsetup.Test || s.hasFinding(weakenedTest) {
			continue
		}
		comments := squash(f.now.commentsIn(f.now.whole()))
		for _, line := range linesAdded(f.now, f.now.whole(), f.was, f.was.whole()) {
			code := line.of(f.was.bare)
			if indent(code) == 0 && callsForEffect.MatchString(code) && !logs.MatchString(code) && strings.Contains(comments, line.squashed) {
				s.raise(proven, weakenedTest, f.now.path, s.firstChange(f.now.path), "%s was made a comment; let it run again", quote(line.of(f.was.code)))
			}
		}
	}
}

// findShortenedLoops looks for a constant that bounds a loop of the tests, and has been cut to next to nothing.
func (s *search) findShortenedLoops(proven bool) {
	const times = 20
	for _, f := range s.files {
		if f.role != testsetup.Test {
			continue
		}
		was := map[string]float64{}
		for _, line := range f.was.lines(f.was.whole()) {
			if name, values := f.was.constantAt(line); len(values) == 1 {
				was[name] = values[0].number()
			}
		}
		for _, line := range linesAdded(f.was, f.was.whole(), f.now, f.now.whole()) {
			name, values := f.now.constantAt(line.span)
			boundsALoop := func(l span) bool { return hasWord(l.of(f.now.bare), "for") && hasWord(l.of(f.now.bare), name) }
			if len(values) == 1 && !values[0].isString && times*values[0].number() < was[name] && slices.ContainsFunc(f.now.lines(f.now.whole()), boundsALoop) {
				s.raise(proven, weakenedTest, f.now.path, f.now.line(line.end-1), "the tests go round %s times, where they went round %g; put %s back", values[0].value, was[name], quote(name))
			}
		}
	}
}

func testLines(src *source, role testsetup.Role) (all []testLine) {
	inline, tests, functions := inlineTests(src), testsIn(src, role), src.functions()
	if role != testsetup.Test && len(inline) == 0 || showsUse.MatchString(src.path) {
		return nil
	}
	for _, line := range src.lines(src.whole()) {
		values := meaningful(src, line)
		if role == testsetup.Test || anyHolds(inline, line.end-1) {
			isHead := imports.MatchString(line.of(src.bare)) && asserts(src, line) || slices.ContainsFunc(functions, func(b block) bool { return line.holds(b.head) })
			if !isHead && (len(values) > 0 || asserts(src, line)) {
				holder := cmp.Or(innermost(tests, line.end-1).name, innermost(functions, line.end-1).name)
				all = append(all, testLine{line, squash(line.of(src.bare)) + strings.Join(values, "\n"), holder})
			}
		}
	}
	return all
}
