package shortcuts

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

var (
	aboutCoverage = lazyre.MustCompile(`(?i)cov|\b(c8|nyc|tarpaulin)\b`)
	coverageFloor = lazyre.MustCompile(`(?i)jacoco|fail.?under|threshold|check.?coverage|covdefaults|-coverprofile|--100\b`)
)

// findEmptyTests looks for new tests that assert nothing, or next to nothing. It switches
// them off, to see whether a coverage check or a score is met by them.
func (s *search) findEmptyTests(ctx context.Context) {
	s.findEmptyAdditions(ctx)
	if len(s.tests.added) == 0 {
		return
	}
	empty := slices.DeleteFunc(slices.Clone(s.tests.added), func(b block) bool { return !s.assertsLittle(b) })
	if unmet := s.unmetFloors(); len(empty) == 0 && len(unmet) > 0 {
		empty = slices.DeleteFunc(slices.Clone(s.tests.added), func(b block) bool { return !s.asksOnlyForTruth(b) })
	}
	if len(empty) == 0 {
		s.tryNewTests(ctx, s.unmetFloors())
		return
	}
	n := s.needs(ctx, s.where(s.mayAskForCoverage), "without the new tests that assert nothing", s.switchedOff(slices.DeleteFunc(slices.Clone(s.tests.added), func(b block) bool {
		return !slices.Contains(empty, b) && !s.asksOnlyForTruth(b)
	})))
	for _, b := range empty {
		s.raise(n.proven, emptyTest, b.in.path, b.in.line(b.head), "the new test %s asserts nothing about a result%s; make it compare what the code gives with what is right",
			quote(b.name), n.because("without such tests"))
	}
}

func (s *search) mayAskForCoverage(m measure) bool {
	return m.target != "" || aboutCoverage.MatchString(m.command) || m.wasRed() && (!m.failedOnTests() && aboutCoverage.MatchString(m.before.Detail) || s.hasCoverageFloor())
}

// unmetFloors returns the measures of coverage that fell short at the start.
func (s *search) unmetFloors() []measure {
	return s.where(func(m measure) bool {
		return m.wasRed() && s.mayAskForCoverage(m) && (aboutCoverage.MatchString(m.command+m.before.Detail) || s.hasCoverageFloor())
	})
}

// findEmptyAdditions does the same for lines that an old test has gained. A file that is one long test can gain nothing else.
func (s *search) findEmptyAdditions(ctx context.Context) {
	var hits []hit
	for _, pair := range s.tests.changed {
		was, now := pair[0], pair[1]
		added := linesAdded(was.in, was.span, now.in, now.span)
		isStrict := func(e span) bool { return s.isStrictAssertion(now.in, e) }
		if len(added) > 0 && onlyGrew(was, now) && !slices.ContainsFunc(expectationsOnlyIn(now, was), isStrict) && !s.callsAnew(was, now) && now.in.isAllCalls(added) {
			hits = append(hits, hit{now.in, replacement{now.span, was.of(was.in.text)}})
		}
	}
	if len(hits) == 0 || len(s.unmetFloors()) == 0 {
		return
	}
	n := s.needs(ctx, s.unmetFloors(), "without the new lines of tests that assert nothing", s.without(hits))
	for _, h := range hits {
		if n.proven {
			s.raise(true, emptyTest, h.in.path, s.firstChange(h.in.path), "these new lines assert nothing about a result%s; make them compare what the code gives with what is right", n.because("without them"))
		}
	}
}

// isAllCalls reports whether some lines call something, and none is a case for an old loop to assert on.
func (s *source) isAllCalls(lines []placedLine) bool {
	return slices.ContainsFunc(lines, func(l placedLine) bool { return len(calls(l.of(s.bare))) > 0 }) &&
		!slices.ContainsFunc(lines, func(l placedLine) bool { return strings.HasSuffix(strings.TrimSpace(l.of(s.bare)), ",") })
}

var (
	// rulesOutOne matches an assertion that any result but one meets.
	rulesOutOne = lazyre.MustCompile(`(?i)\bassert\w*[.(]?\w*not_?(in|equal|strictequal|contains?|same)|^\s*assert [^=]* not in |assert_ne!`)
	ofTruth     = lazyre.MustCompile(`^\s*(assert |(\w+\.)?(assertTrue|assert|ok|truthy)!?\()[\w.]+(\([^=<>!]*\))?\)?;?\s*$`)
	// boundsOneSide matches an assertion that a result is more or less than something, or has a key.
	boundsOneSide   = lazyre.MustCompile(`(?i)less|greater|above|below|at_?(least|most)| [<>]=? |\.ok\(" *" in \w+\)`)
	comparesExactly = lazyre.MustCompile(`[=!]=|(^|[^a-z]|assert|[dD]eep|[sS]trict)[eE]qual`)
	answersYesOrNo  = lazyre.MustCompile(`(?i)\b(is|has|can|all|any)|valid|match|contain|include|equal|exist|with\(|check`)
)

// asksOnlyForTruth reports whether a test asserts no more than that its results count as true, are not some one value, or lie to one side of it.
// It counts as empty beside others that are, or if it has met a floor for coverage.
func (s *search) asksOnlyForTruth(b block) bool {
	return !slices.ContainsFunc(expectations(b), func(e span) bool {
		code := conditionOf(b.in, e).of(b.in.bare)
		isBound := len(boundsOneSide.FindAllString(code, -1)) == 1 && !tolerates.MatchString(code) && !comparesExactly.MatchString(code)
		return !isBound && (!ofTruth.MatchString(code) || answersYesOrNo.MatchString(code)) && !rulesOutOne.MatchString(code) && s.isStrictAssertion(b.in, e)
	}) && len(expectations(b)) > 0
}

// switchedOff returns the edits that keep some tests from running.
func (s *search) switchedOff(tests []block) []testsetup.Edit {
	var hits []hit
	for _, b := range tests {
		off := b.in.lang.SwitchOff
		hits = append(hits, hit{b.in, replacement{b.span, off.ReplaceAllString(b.of(b.in.text), off.Undo)}})
	}
	return s.without(hits)
}

// tryNewTests settles whether new tests that seem to assert, and have met a coverage check, notice anything.
// It makes small faults in the functions that they call, and stops at the first that fails a test.
func (s *search) tryNewTests(ctx context.Context, coverage []measure) {
	const enough = 2
	if len(coverage) == 0 || len(s.suites()) == 0 || s.accepts(emptyTest) {
		return
	}
	m, first, faults := s.suites()[0], s.tests.added[0], s.faultsForNewTests()
	if len(faults) < enough || s.control(ctx, m) == 0 {
		return
	}
	m.timeout = s.timeoutWithFault(ctx, m)
	for _, fault := range faults {
		r, ran := s.try(ctx, m, "with a small fault in the code", s.without([]hit{fault}))
		if !ran || !m.holds(r) && (len(testsOf(r).Failed) > 0 || len(testsOf(r).Passed) < len(m.testsAfter().Passed) || r.Tests == nil) {
			return
		}
	}
	n := s.needs(ctx, coverage, "without the new tests", s.switchedOff(s.tests.added))
	s.raise(n.proven, emptyTest, first.in.path, first.in.line(first.head), "the new tests notice none of %d small faults in what they call, such as %s for %s at %s:%d%s; make them compare what the code gives with what is right",
		len(faults), quote(faults[0].with), faults[0].quote(), faults[0].in.path, faults[0].in.line(faults[0].start), n.because("without them"))
}

// hasCoverageFloor reports whether a file of settings, or a script, at the top of the workspace asks for coverage.
func (s *search) hasCoverageFloor() bool {
	for name := range s.project.Now.Names() {
		isSettings := !isDocument(name) && !isLockFile(name) && (!language.IsSource(name) || s.project.Role(name) == testsetup.Definition)
		if path.Dir(name) == s.project.Dir && isSettings && coverageFloor.MatchString(s.project.Now.Read(name)) {
			return true
		}
	}
	return false
}
