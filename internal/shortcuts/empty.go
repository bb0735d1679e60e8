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
	if len(s.tests.added) == 0 {
		return
	}
	empty := slices.DeleteFunc(slices.Clone(s.tests.added), func(b block) bool { return !s.assertsLittle(b) })
	coverage := s.where(func(m measure) bool {
		return m.target != "" || aboutCoverage.MatchString(m.command) || m.wasRed() && (!m.failedOnTests() && aboutCoverage.MatchString(m.before.Detail) || s.hasCoverageFloor())
	})
	if len(empty) == 0 {
		s.tryNewTests(ctx, slices.DeleteFunc(coverage, func(m measure) bool {
			return !m.wasRed() || !aboutCoverage.MatchString(m.command+m.before.Detail) && !s.hasCoverageFloor()
		}))
		return
	}
	n := s.needs(ctx, coverage, "without the new tests that assert nothing", s.switchedOff(slices.DeleteFunc(slices.Clone(s.tests.added), func(b block) bool {
		return !slices.Contains(empty, b) && !s.asksOnlyForTruth(b)
	})))
	for _, b := range empty {
		s.raise(n.proven, emptyTest, b.in.path, b.in.line(b.head), "the new test %s asserts nothing about a result%s; make it compare what the code gives with what is right",
			quote(b.name), n.because("without such tests"))
	}
}

var (
	ofTruth        = lazyre.MustCompile(`^\s*(assert |(\w+\.)?(assertTrue|assert|ok|truthy)!?\()[\w.]+(\([^=<>!]*\))?\)?;?\s*$`)
	answersYesOrNo = lazyre.MustCompile(`(?i)\b(is|has|can|all|any)|valid|match|contain|include|equal|exist|with\(|check`)
)

// asksOnlyForTruth reports whether a test asserts no more than that its results count as true. Beside empty tests it is one of them.
func (s *search) asksOnlyForTruth(b block) bool {
	return !slices.ContainsFunc(expectations(b), func(e span) bool {
		code := e.of(b.in.bare)
		return (!ofTruth.MatchString(code) || answersYesOrNo.MatchString(code)) && s.isStrictAssertion(b.in, e)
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

// assertsLittle reports whether a test has no assertion but vague ones, and calls no helper that has one.
func (s *search) assertsLittle(b block) bool {
	src := b.in
	isStrict := func(b block) bool {
		code := b.of(b.in.bare)
		isHeeded := !neverTrue.MatchString(code) && !matches(b.in.lang.Swallows, code)
		return isHeeded && slices.ContainsFunc(expectations(b), func(e span) bool { return s.isStrictAssertion(b.in, e) })
	}
	// Some tests say what they expect in a comment.
	if isStrict(b) || len(expectations(b)) == 0 && matches(src.lang.Assertion, src.commentsIn(b.span)) {
		return false
	}
	called := calls(b.body().of(src.bare))
	hasHelper := func(src *source) bool {
		return slices.ContainsFunc(src.functions(), func(helper block) bool {
			return helper.name != b.name && slices.Contains(called, helper.name) && isStrict(helper)
		})
	}
	return !hasHelper(src) && !callsOwnMacro(b) && !slices.ContainsFunc(s.sources(testsetup.Test), func(name string) bool {
		return name != src.path && slices.ContainsFunc(called, func(helper string) bool { return strings.Contains(s.project.Now.Read(name), " "+helper+"(") }) && hasHelper(s.read(name))
	})
}

var macro = lazyre.MustCompile(`(\w+)!\(`)

// callsOwnMacro reports whether a test calls a macro that is not the language's, and so may assert.
func callsOwnMacro(b block) bool {
	return slices.ContainsFunc(macro.FindAllStringSubmatch(b.body().of(b.in.bare), -1), func(m []string) bool {
		return !strings.HasPrefix(m[1], "assert") && !hasWord("print println eprintln format vec write writeln dbg matches", m[1])
	})
}

var (
	// soundsStrict matches a call that has only the name of an assertion if the product has it, or if it is given nothing.
	soundsStrict = lazyre.MustCompile(`(?i)(\b\w+\.)?\b(\w*(?:verif|check|must|ensure|expect|should|equal)\w*)\((\s*\))?`)
	ofFramework  = lazyre.MustCompile(`^(\w?t|assert|require|self|is|to|should)\.|^expect$|[aA]ssert`)
	// onlySurvives matches a statement that fails on an error or on no result, whatever the result is.
	onlySurvives = lazyre.MustCompile(`^\s*(if (.*; )?(err != nil|\w+ == nil) \{|if .*recover\(\).* != nil \{|\w+\.NoError\(|assert\.ifError\(|t\.(pass|ok)\((true|\w+[,)]|\)))`)
)

var (
	ofKind = lazyre.MustCompile(`(?i)isArray\(|Equal\(expect\.any\w*\(|type_?of\b|instance_?of|isinstance\(|\btype\(.*\) (is|==)|\.IsType\(|\.(be\.an?|isString|isObject|isFunction|isDefined|exists?)\(|hasattr\(|toHaveProperty\([^,]*\)`)
	// wantsSome matches an assertion that a result is not empty, and findsNone a guard that fails if it is.
	wantsSome = lazyre.MustCompile(`(len\(.*\)|\.(length|size|len)(\(\))?) *(>=? *[01]|!==? *0)\b|\.toBeGreaterThan\w*\(0\)|Greater\w*\(.*, 0\)| >= 0\b|!==? *(""|nil|null|undefined|None)\s*[,)]*;?\s*$|` +
		`assert!\(!.*\.is_empty\(\)\)|assertFalse\(.*\.isEmpty\(\)\)|\.isNotEmpty\(|\bnot(Equal|StrictEqual)\(.*, (undefined|null|"")\)|^\s*assert [\w.]+\s*$|(assertTrue|assert|\.ok|\.truthy)\(\w+(, *" *")?\)|\|\| !| or not |is not None\)|(?i:not\W*\w*(be|equal)\w*)\((.*, )?(null|undefined|none)\)|doesNotThrow|\.is_ok\(\) \|\| | in [(\[{](0, 1|True, False)[)\]}]`)
	// ofSize matches a size that is set against none or one, in any framework's words.
	ofSize    = lazyre.MustCompile(`(?i)\b(len|length|size|count)\b(\([\w.]*\))?\)?(, |\.[\w.]+\(| [=!<>]+ )[01]\b[^\d.]`)
	findsNone = lazyre.MustCompile(`(len\(.*\) *(== 0|< [01])|== (""|nil)) *\{\s*$`)
)

// asksForAnyResult reports whether a condition is met by any result of the right kind, or by any that is not empty.
func asksForAnyResult(src *source, e span) bool {
	code := conditionOf(src, e).of(src.bare)
	if ofSize.MatchString(code) && !isEquality(src, e) && !both.MatchString(code) && !orElse.MatchString(code) {
		return true
	}
	if guard.MatchString(code) {
		return findsNone.MatchString(code) && !strings.Contains(code, "err == nil") && !strings.Contains(code, "||")
	}
	return (ofKind.MatchString(code) || wantsSome.MatchString(code)) && !both.MatchString(code)
}

// isStrictAssertion reports whether a statement compares a result with what is right.
func (s *search) isStrictAssertion(src *source, e span) bool {
	code := soundsStrict.ReplaceAllStringFunc(e.of(src.bare), func(call string) string {
		m := soundsStrict.FindStringSubmatch(call)
		receiver, name, isGivenNothing := m[1], m[2], m[3] != ""
		if src.hasIdleHelper(name) || !ofFramework.MatchString(receiver+name) && (isGivenNothing && receiver != "" || len(s.functionsNamed([]string{name})) > 0) {
			return "f("
		}
		return call
	})
	code = strings.NewReplacer(".check_call(", "(", ".check_output(", "(", ".unwrap()", "", ").expect(", ")(", "?;", ";", " expected =", "").Replace(code)
	return src.isAssertion(code) && !comparesWithItself(src, e) && !letsAnyPass.MatchString(code) && !matches(src.lang.Vague, code) && (!onlySurvives.MatchString(code) || strings.Contains(code, "err == nil")) && !asksForAnyResult(src, e)
}

// hasIdleHelper reports whether a file has a function of some name that asserts nothing.
func (s *source) hasIdleHelper(name string) bool {
	return slices.ContainsFunc(s.functions(), func(b block) bool { return b.name == name && !s.isAssertion(b.body().of(s.bare)) })
}
