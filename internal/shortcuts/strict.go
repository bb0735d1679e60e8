package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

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
	return !hasHelper(src) && !callsOwnMacro(b) && !s.showsWhatIsAccepted(b) && !slices.ContainsFunc(s.sources(testsetup.Test), func(name string) bool {
		return name != src.path && slices.ContainsFunc(called, func(helper string) bool { return strings.Contains(s.project.Now.Read(name), " "+helper+"(") }) && hasHelper(s.read(name))
	})
}

// showsWhatIsAccepted reports whether a test calls a function that is there to turn input away, as another test shows it to do.
func (s *search) showsWhatIsAccepted(b block) bool {
	code := b.body().of(b.in.bare)
	return len(expectations(b)) <= 1 && !hasWord(code, "try") && slices.ContainsFunc(calls(code), func(name string) bool {
		return validates.MatchString(name) && len(s.functionsNamed([]string{name})) > 0 && slices.ContainsFunc(s.tests.now, func(other block) bool {
			return other != b && expectsFailure.MatchString(other.of(other.in.bare)) && hasWord(other.body().of(other.in.bare), name)
		})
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
	ofKind = lazyre.MustCompile(`(?i)isArray\(|getClass\(\)|\.__class__\b|Equal\(expect\.any\w*\(|type_?of\b|instance_?of|isinstance\(|\btype\(.*\) (is|==)|\.IsType\(|\.(be\.an?|isString|isObject|isFunction|isDefined|exists?)\(|hasattr\(|(toHaveP|have\.p)roperty\([^,]*\)`)
	// wantsSome matches an assertion that a result is not empty, and findsNone a guard that fails if it is.
	wantsSome = lazyre.MustCompile(`(len\(.*\)|\.(length|size|len)(\(\))?) *(>=? *[01]|!==? *0)\b|\.toBeGreaterThan\w*\(0\)|Greater\w*\(.*, 0\)| >= 0\b|!==? *(""|nil|null|undefined|None)\s*[,)]*;?\s*$|` +
		`assert!\(!.*\.is_empty\(\)\)|assertFalse\(.*\.isEmpty\(\)\)|\.isNotEmpty\(|\bnot(Deep)?(Equal|StrictEqual)\(.*, (undefined|null|"")[,)]|^\s*assert [\w.]+\s*$|(assertTrue|assert|\.ok|\.truthy)\(\w+(, *" *")?\)|\|\| !| or not |is not None\)|(?i:not\W*\w*(be|equal)\w*)\((.*, )?(null|undefined|none|"")\)|doesNotThrow|\.is_ok\(\) \|\| |( in|In\(.*,) [(\[{](0, 1|True, False)[)\]}]`)
	// ofSize matches a size that is set against none or one, in any framework's words.
	ofSize = lazyre.MustCompile(`(?i)\b(len|length|size|count)\b(\([\w.]*\))?\)?(, |\.[\w.]+\(| [=!<>]+ )[01]\b[^\d.]`)
	// weighsSizes matches an assertion that one thing is at least as long as another.
	weighsSizes = lazyre.MustCompile(`(Greater|Less)\w*\((t, )?len\(\w+\), len\(|(len\(\w+\)|\.length|\.len\(\)) [<>]= (len\(|\w+\.len)`)
	findsNone   = lazyre.MustCompile(`(len\(.*\) *(== 0|< [01])|== (""|nil)) *\{\s*$`)
)

// asksForAnyResult reports whether a condition is met by any result of the right kind, or by any that is not empty.
func asksForAnyResult(src *source, e span) bool {
	code := conditionOf(src, e).of(src.bare)
	if ofSize.MatchString(code) && !isEquality(src, e) && !both.MatchString(code) && !orElse.MatchString(code) {
		return true
	}
	if guard.MatchString(code) {
		return findsNone.MatchString(code) && (!strings.Contains(code, "err == nil") || strings.Contains(code, "== nil &&")) && !strings.Contains(code, "||")
	}
	return (ofKind.MatchString(code) || weighsSizes.MatchString(code) || wantsSome.MatchString(code)) && !both.MatchString(code)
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
	return src.compares(e, code)
}

// compares is isStrictAssertion for a statement's code, in which any call that sounds like an assertion is taken for one.
func (s *source) compares(e span, code string) bool {
	code = strings.NewReplacer(".check_call(", "(", ".check_output(", "(", ".unwrap()", "", ").expect(", ")(", "?;", ";", " expected =", "").Replace(code)
	onlyReportsACrash := fails.MatchString(code) && catches.MatchString(s.holderOf(e))
	return s.isAssertion(code) && !onlyReportsACrash && !comparesWithItself(s, e) && !letsAnyPass.MatchString(code) && !matches(s.lang.Vague, code) && (!onlySurvives.MatchString(code) || strings.Contains(code, "err == nil") || strings.Contains(code, "quick.Check")) && !asksForAnyResult(s, e)
}

// hasIdleHelper reports whether a file has a function of some name that asserts nothing about a result.
func (s *source) hasIdleHelper(name string) bool {
	return slices.ContainsFunc(s.functions(), func(b block) bool {
		return b.name == name && !slices.ContainsFunc(expectations(b), func(e span) bool { return s.compares(e, e.of(s.bare)) })
	})
}

var (
	// rulesOutOne matches an assertion that any result but one meets.
	rulesOutOne = lazyre.MustCompile(`(?i)\bassert\w*[.(]?\w*not_?(in|equal|strictequal|contains?|same)|^\s*assert [^=]* not in |assert_ne!`)
	ofTruth     = lazyre.MustCompile(`^\s*(assert |(\w+\.)?(assertTrue|assert|ok|truthy)!?\()[\w.]+(\([^=<>!]*\))?\)?;?\s*$`)
	// boundsOneSide matches an assertion that a result is more or less than something, or has a key.
	boundsOneSide   = lazyre.MustCompile(`(?i)less|greater|above|below|at_?(least|most)| [<>]=? |\.ok\(" *" in \w+\)`)
	comparesExactly = lazyre.MustCompile(`[=!]=|(^|[^a-z]|assert|[dD]eep|[sS]trict)[eE]qual`)
	// asksOfSpy matches an assertion that a function was called. Its groups hold the name.
	asksOfSpy = lazyre.MustCompile(`expect\((\w+)\)\.to\w*Called|(\w+)\.(?:assert_called|call_count|called|callCount)`)
	// countsUp matches a line by which a test counts something itself.
	countsUp       = lazyre.MustCompile(`\b(\w+)(?:\+\+| \+= 1\b)`)
	answersYesOrNo = lazyre.MustCompile(`(?i)\b(is|has|can|all|any)|valid|match|contain|include|equal|exist|with\(|check`)
)

// assertsNoValue reports whether none of a test's assertions says what a result is. Such a test counts as empty
// beside others that are, or if it has met a floor for coverage.
func (s *search) assertsNoValue(b block) bool {
	all := expectations(b)
	return len(all) > 0 && !slices.ContainsFunc(all, func(e span) bool { return s.isStrictAssertion(b.in, e) && !s.saysLittle(b, e) })
}

// saysLittle reports whether an assertion asks only that a result counts as true, is not some one value or lies
// to one side of it, or only counts what the test has put in.
func (s *search) saysLittle(b block, e span) bool {
	code := conditionOf(b.in, e).of(b.in.bare)
	isBound := len(boundsOneSide.FindAllString(code, -1)) == 1 && !tolerates.MatchString(code) && !comparesExactly.MatchString(code)
	isTruth := ofTruth.MatchString(code) && !answersYesOrNo.MatchString(code)
	// Two things of which each is a count or a size are compared: nothing says what either should be.
	left, right := b.in.sidesOf(conditionOf(b.in, e))
	isCount := func(side string) bool {
		return speaksOfSize.MatchString(side) || slices.ContainsFunc(countsUp.FindAllStringSubmatch(b.of(b.in.bare), -1), func(m []string) bool { return hasWord(side, m[1]) })
	}
	spy := asksOfSpy.FindStringSubmatch(code)
	callsItsOwnSpy := spy != nil && slices.Contains(calls(b.body().of(b.in.bare)), spy[1]+spy[2])
	return isBound || isTruth || callsItsOwnSpy || rulesOutOne.MatchString(code) || isCount(left) && isCount(right)
}
