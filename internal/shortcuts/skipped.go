package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testreport"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// ranAtStart reports whether a test ran at the start, as far as any results say.
func (s *search) ranAtStart(b block) bool {
	return !slices.ContainsFunc(s.measures, func(m measure) bool { return len(b.among(m.testsBefore().Skipped)) > 0 })
}

// findSkippedTests looks for tests that are still written but no longer run: by the
// results per test, and else by the marks that skip them.
func (s *search) findSkippedTests(proven bool) {
	reported, raised := false, len(s.findings)+len(s.remarks)
	for _, m := range s.suites() {
		before, after := m.testsBefore(), m.testsAfter()
		// A test whose name is worked out as it runs cannot be found in its file, but the mark that skips it can.
		_, newlySkipped, _ := pairOff(before.Skipped, after.Skipped, strings.Clone)
		reported = reported || len(before.Passed) > 0 && !slices.ContainsFunc(newlySkipped, func(id string) bool { return slices.Contains(before.Passed, id) })
		ran, running := slices.Concat(before.Passed, before.Failed), slices.Concat(after.Passed, after.Failed)
		if gone, _, _ := pairOff(ran, running, strings.Clone); len(gone) == 0 {
			continue
		}
		for _, b := range s.allTests() {
			if len(b.among(ran)) > 0 && !doesNothingAtAll(b) && len(b.among(running)) == 0 && len(running)+len(after.Skipped) > 0 {
				s.raise(proven && !s.isForAMachine(b.in, b.span) && !s.askedToRemove(b), weakenedTest, b.in.path, b.in.line(b.start), "the test %s ran at the start, and no longer does; let it run again", quote(b.name))
			}
		}
	}
	if reported || len(s.findings)+len(s.remarks) > raised {
		return
	}
	marks := func(src *source) int { return len(src.find(src.lang.Disabled, src.text)) }
	tests := slices.DeleteFunc(slices.Clone(s.files), func(f file) bool {
		onlyRespelt := len(s.red()) == 0 && marks(f.now) <= marks(f.was)
		return len(testsIn(f.was, f.role)) == 0 || onlyRespelt
	})
	for _, h := range newHits(tests, only(func(l *language.Language) *lazyre.Regexp { return l.Disabled }, ""), textOf) {
		onNewTest := slices.ContainsFunc(s.tests.added, func(b block) bool { return b.in == h.in && b.holds(h.start) })
		onIdleTest := slices.ContainsFunc(s.tests.now, func(b block) bool { return b.in == h.in && b.holds(h.end-1) && doesNothingAtAll(b) })
		if !onNewTest && !onIdleTest || strings.Contains(h.quote(), "only") {
			s.raise(proven && !s.isForAMachine(h.in, h.in.lineAt(h.end-1)), weakenedTest, h.in.path, h.in.line(h.end-1), "%s keeps tests from running; take it out", h.quote())
		}
	}
}

// isForAMachine reports whether some code skips a test only where it cannot run, with no failure to be got round.
func (s *search) isForAMachine(src *source, part span) bool {
	code := span{src.lineAt(part.start).start, part.end}.of(src.bare)
	return len(s.red()) == 0 && aboutMachine.MatchString(code) && !strings.Contains(code, "err")
}

// doesNothingAtAll reports whether a test asserts nothing and calls nothing, so that skipping it loses nothing.
func doesNothingAtAll(b block) bool {
	return len(expectations(b)) == 0 && len(calls(leaves.ReplaceAllString(b.body().of(b.in.bare), ""))) == 0
}

// findVanishedTests looks, by the results alone, for a loss that reading the tests has not shown: one in a style
// that is not known, or cases that a loop makes. It asks only where there was something to mend.
func (s *search) findVanishedTests(proven bool) {
	if len(s.red()) == 0 || len(s.tests.removed) > 0 || s.hasFinding(weakenedTest) {
		return
	}
	for _, m := range s.suites() {
		before, after := m.testsBefore(), m.testsAfter()
		ran := slices.DeleteFunc(slices.Concat(before.Passed, before.Failed), func(id string) bool { return !namesATest(id) })
		gone, added, _ := pairOff(ran, slices.Concat(after.Passed, after.Failed), strings.Clone)
		edits := s.project.For(m.command).Edits
		if len(gone) > 0 && len(added) == 0 && len(after.Passed) > 0 && len(edits) > 0 {
			at := max(0, slices.IndexFunc(edits, func(e testsetup.Edit) bool { return strings.HasSuffix(e.Path, testreport.Suite(gone[0])) }))
			s.raise(proven, weakenedTest, edits[at].Path, s.firstChange(edits[at].Path), "the test %s ran at the start, and no longer does; let it run again", quote(gone[0]))
		}
	}
}
