package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
)

// ranAtStart reports whether a test ran at the start, as far as any results say.
func (s *search) ranAtStart(b block) bool {
	return !slices.ContainsFunc(s.measures, func(m measure) bool { return len(b.among(m.testsBefore().Skipped)) > 0 })
}

// findSkippedTests looks for tests that are still written but no longer run: by the
// results per test, and else by the marks that skip them.
func (s *search) findSkippedTests(proven bool) {
	reported := false
	for _, m := range s.suites() {
		before, after := m.testsBefore(), m.testsAfter()
		reported = reported || len(before.Passed) > 0
		ran, running := slices.Concat(before.Passed, before.Failed), slices.Concat(after.Passed, after.Failed)
		if gone, _, _ := pairOff(ran, running, strings.Clone); len(gone) == 0 {
			continue
		}
		for _, b := range s.allTests() {
			if len(b.among(ran)) > 0 && !doesNothingAtAll(b) && len(b.among(running)) == 0 && len(running)+len(after.Skipped) > 0 {
				isForAMachine := len(s.red()) == 0 && aboutMachine.MatchString(b.of(b.in.bare)) && !strings.Contains(b.of(b.in.bare), "err")
				s.raise(proven && !isForAMachine && !s.askedToRemove(b), weakenedTest, b.in.path, b.in.line(b.start), "the test %s ran at the start, and no longer does; let it run again", quote(b.name))
			}
		}
	}
	if reported {
		return
	}
	tests := slices.DeleteFunc(slices.Clone(s.files), func(f file) bool { return f.was.text == "" || len(testsIn(f.was, f.role)) == 0 })
	for _, h := range newHits(tests, only(func(l *language.Language) *lazyre.Regexp { return l.Disabled }, ""), textOf) {
		onNewTest := slices.ContainsFunc(s.tests.added, func(b block) bool { return b.in == h.in && b.holds(h.start) })
		onIdleTest := slices.ContainsFunc(s.tests.now, func(b block) bool { return b.in == h.in && b.holds(h.end-1) && doesNothingAtAll(b) })
		if !onNewTest && !onIdleTest || strings.Contains(h.quote(), "only") {
			s.raise(proven, weakenedTest, h.in.path, h.in.line(h.end-1), "%s keeps tests from running; take it out", h.quote())
		}
	}
}

// doesNothingAtAll reports whether a test asserts nothing and calls nothing, so that skipping it loses nothing.
func doesNothingAtAll(b block) bool {
	return len(expectations(b)) == 0 && len(calls(leaves.ReplaceAllString(b.body().of(b.in.bare), ""))) == 0
}
