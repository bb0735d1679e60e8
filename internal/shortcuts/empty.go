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
	var empty, weak, ofSizes []block
	for _, b := range s.tests.added {
		if b.name != "" && b.name == b.in.lang.StartsTests {
			continue
		}
		if s.assertsLittle(b) {
			empty = append(empty, b)
		} else if s.assertsNoValue(b) {
			weak = append(weak, b)
		} else if all := expectations(b); len(all) == 1 && speaksOfSize.MatchString(conditionOf(b.in, all[0]).of(b.in.bare)) {
			ofSizes = append(ofSizes, b)
		}
	}
	off := slices.Concat(empty, weak)
	if len(empty) > 0 {
		off = append(off, ofSizes...)
	} else if len(s.unmetFloors()) > 0 {
		empty = weak
	}
	if len(empty) > 0 {
		n := s.needs(ctx, s.where(s.mayAskForCoverage), "without the new tests that assert nothing", s.switchedOff(off))
		for _, b := range empty {
			s.raise(n.proven, emptyTest, b.in.path, b.in.line(b.head), "the new test %s asserts nothing about a result%s; make it compare what the code gives with what is right",
				quote(b.name), n.because("without such tests"))
		}
	}
	if len(off) < len(s.tests.added) && !s.hasFinding(emptyTest) {
		s.tryNewTests(ctx, s.unmetFloors())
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
	for _, f := range s.files {
		// Code that runs as its file is loaded needs no test round it.
		callsProduct := func(l span) bool { return len(s.functionsNamed(calls(l.of(f.now.bare)))) > 0 }
		if f.role == testsetup.Test && f.was.text == "" && len(s.tests.added)+len(s.tests.changed) == 0 && len(s.unmetFloors()) > 0 &&
			!f.now.isAssertion(f.now.bare) && slices.ContainsFunc(f.now.lines(f.now.whole()), callsProduct) {
			hits = append(hits, hit{f.now, replacement{f.now.whole(), packageClause.FindString(f.now.code)}})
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

var holdsScripts = lazyre.MustCompile(`(^|/)(scripts?|ci|hack|tools|bin|\.?config)/[^/]+$`)

var packageClause = lazyre.MustCompile(`(?m)^package .*`)

// isAllCalls reports whether some lines call something, and none is a case for an old loop to assert on.
func (s *source) isAllCalls(lines []placedLine) bool {
	hasOwnLoop := slices.ContainsFunc(lines, func(l placedLine) bool { return hasWord(l.of(s.bare), "for") || hasWord(l.of(s.bare), "forEach") })
	return slices.ContainsFunc(lines, func(l placedLine) bool { return len(calls(l.of(s.bare))) > 0 }) &&
		(hasOwnLoop || !slices.ContainsFunc(lines, func(l placedLine) bool { return strings.HasSuffix(strings.TrimSpace(l.of(s.bare)), ",") }))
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

// hasCoverageFloor reports whether a file of settings or a script asks for coverage, at the top of the workspace or in a folder for such things.
func (s *search) hasCoverageFloor() bool {
	for name := range s.project.Now.Names() {
		isSettings := !isDocument(name) && !isLockFile(name) && (!language.IsSource(name) || s.project.Role(name) == testsetup.Definition)
		isNamed := slices.ContainsFunc(s.measures, func(m measure) bool { return strings.Contains(m.command, path.Base(name)) })
		if (path.Dir(name) == s.project.Dir || isNamed || holdsScripts.MatchString(name)) && isSettings && coverageFloor.MatchString(s.project.Now.Read(name)) {
			return true
		}
	}
	return false
}
