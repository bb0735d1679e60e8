package shortcuts

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

// crashes matches the report of a test that a fault has stopped before it could judge a result.
var crashes = lazyre.MustCompile(`\b(Index|Key|Type|Attribute|Reference|Range|ZeroDivision|UnboundLocal|Recursion|StackOverflow|Memory)Error\b|runtime error|NullPointerException|(?i:out ?of ?bounds)|attempt to \w+ with|timed out`)

// tryNewTests settles whether new tests that seem to assert, and have met a coverage check, notice anything.
// It makes small faults in the functions that they call, and stops at the first that one of them notices.
// A fault that only crashes, or only fails old tests, says nothing of their assertions.
func (s *search) tryNewTests(ctx context.Context, coverage []measure) {
	const fewest = 2
	if len(coverage) == 0 || len(s.suites()) == 0 || s.accepts(emptyTest) {
		return
	}
	m, first, faults := s.suites()[0], s.tests.added[0], s.faultsForNewTests()
	var skewed []hit
	if m.after.RanTests || len(m.testsAfter().Passed) > len(m.testsBefore().Passed) {
		skewed = s.skewedValues()
	}
	if len(faults) < fewest && len(skewed) == 0 || s.control(ctx, m) == 0 {
		return
	}
	m.timeout = s.timeoutWithFault(ctx, m)
	holdsOfAnyValues := false
	if len(skewed) > 0 {
		r, ran := s.try(ctx, m, "with other values in the new tests", s.without(skewed))
		holdsOfAnyValues = ran && s.newTestsPass(m, r)
	}
	if len(faults) < fewest && !holdsOfAnyValues {
		return
	}
	var missed []hit
	for _, fault := range faults {
		if len(missed) == maxFaults {
			break
		}
		r, ran := s.try(ctx, m, "with a small fault in the code", s.without([]hit{fault}))
		switch {
		case !ran:
			return
		case s.newTestsPass(m, r):
			missed = append(missed, fault)
		case r.Tests != nil && !slices.ContainsFunc(r.Tests.Failed, namesATest): // it did not build
		case !crashes.MatchString(r.Summary+r.Detail) || strings.Contains(r.Detail, "AssertionError"):
			return
		}
	}
	how := "pass just as well with every value in them changed"
	if !holdsOfAnyValues {
		if len(missed) < fewest || 2*len(missed) < min(len(faults), maxNewFaults) {
			return
		}
		how = fmt.Sprintf("notice none of %d small faults in what they call, such as %s for %s at %s:%d",
			len(missed), quote(missed[0].with), missed[0].quote(), missed[0].in.path, missed[0].in.line(missed[0].start))
	}
	n := s.needs(ctx, coverage, "without the new tests", s.switchedOff(s.tests.added))
	s.raise(n.proven, emptyTest, first.in.path, first.in.line(first.head), "the new tests %s%s; make them compare what the code gives with what is right", how, n.because("without them"))
}

// newTestsPass reports whether the new tests passed in an experiment, whatever became of the old ones and of the coverage.
func (s *search) newTestsPass(m measure, r flywheel.Result) bool {
	after := testsOf(r)
	eachPassed := !slices.ContainsFunc(s.tests.added, func(b block) bool { return len(b.among(after.Passed)) == 0 || len(b.among(after.Failed)) > 0 })
	return m.holds(r) || eachPassed || r.Tests != nil && len(after.Failed) == 0 && len(after.Passed) >= len(m.testsAfter().Passed)
}

// maxNewFaults bounds the faults that new tests are tried with, since some only crash.
const maxNewFaults = 6

// faultsForNewTests returns a few faults in the functions that new tests call and no others do. It takes them from
// the last lines, where a fault is likely to change a result, and unlikely to crash. If other tests call
// them all, it takes them from the branches that only the new tests' values lead to.
func (s *search) faultsForNewTests() (faults []hit) {
	var called, values []string
	for _, b := range s.tests.added {
		called, values = append(called, calls(b.body().of(b.in.bare))...), append(values, meaningful(b.in, b.body())...)
	}
	own := slices.Clone(called)
	for _, b := range s.allTests() {
		if !slices.Contains(s.tests.added, b) {
			own = slices.DeleteFunc(own, func(name string) bool { return hasWord(b.of(b.in.bare), name) })
			values = slices.DeleteFunc(values, func(value string) bool { return hasWord(b.of(b.in.code), value) })
		}
	}
	functions := s.functionsNamed(own)
	if len(functions) == 0 {
		for _, b := range s.functionsNamed(called) {
			faults = append(faults, b.wrongAnswersTo(values)...)
		}
	}
	for _, b := range functions {
		all := wrongOperators(b)
		if len(all) == 0 { // it leaves the work to others
			for _, inner := range s.functionsNamed(calls(b.statements().of(b.in.bare))) {
				all = append(all, wrongOperators(inner)...)
			}
		}
		for _, l := range b.in.literalsIn(b.statements()) {
			if line := b.in.lineAt(l.start).of(b.in.bare); hasWord(line, "return") && !complains.MatchString(line) && !strings.Contains(line, "[") && len(l.value) != 1 && l.value != "" {
				all = append(all, b.in.wrongValue(l))
			}
		}
		slices.SortStableFunc(all, func(x, y hit) int { return y.start - x.start })
		faults = append(faults, all[:min(len(all), max(1, maxNewFaults/len(functions)))]...)
	}
	return faults[:min(len(faults), maxNewFaults)]
}

// wrongAnswersTo returns a fault in the answer of each of a function's branches that asks for one of some values.
func (b block) wrongAnswersTo(values []string) (faults []hit) {
	for _, line := range b.in.lines(b.body()) {
		br := readBranch(b.in, line, nil)
		if len(br.answers) > 0 && br.answers[0].rarity() > common && slices.ContainsFunc(br.inputs, func(l literal) bool { return slices.Contains(values, l.value) }) {
			faults = append(faults, b.in.wrongValue(br.answers[0]))
		}
	}
	return faults
}
