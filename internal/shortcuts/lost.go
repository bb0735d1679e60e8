package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// needless matches the start of an expectation that can go with no change to it: a receiver, or a row's type.
var needless = lazyre.MustCompile(`^(?:self\.|this\.|assert\.|[\w.\[\]*&]+(\{))`)

var wentWell = lazyre.MustCompile(`^\s*(if (err != nil|!ok) \{|\w+\.NoError\()`)

// unbraced is like squash, for a formatter that also adds or drops braces.
func unbraced(code string) string { return braces.Replace(squash(code)) }

var braces = strings.NewReplacer("{", "", "}", "")

// lostExpectations returns the expectations of a test that have not just moved or been laid out anew.
func lostExpectations(was, now block, fresh freshCode) []span {
	missing, _, _ := pairOff(meaningful(was.in, was.span), meaningful(now.in, now.span), strings.Clone)
	// A test inside this one is judged by itself.
	inner := slices.DeleteFunc(was.in.blocks(was.in.lang.Test), func(b block) bool { return !was.body().holds(b.head) })
	return slices.DeleteFunc(expectationsOnlyIn(was, now), func(e span) bool {
		text := squash(e.of(was.in.code))
		wasDuplicate := (len(meaningful(was.in, e)) > 1 || !asserts(was.in, e)) && strings.Contains(squash(now.of(now.in.code)), text)
		wasReflowed := !asserts(was.in, e) && len(meaningful(was.in, e)) > 0 && len(missing) == 0
		short := needless.ReplaceAllString(text, "$1")
		wasShortened := short != text && strings.Count(squash(now.of(now.in.code)), short) >= strings.Count(squash(was.of(was.in.code)), short)
		// A check that a call went well goes with the call.
		wasOfACall := wentWell.MatchString(e.of(was.in.bare)) && slices.ContainsFunc(calls(was.of(was.in.bare)), func(name string) bool {
			return !hasWord(now.of(now.in.bare), name) && !hasWord(e.of(was.in.bare), name)
		})
		wasMoved := strings.Count(unbraced(now.in.code), unbraced(text)) >= strings.Count(unbraced(was.in.code), unbraced(text))
		return anyHolds(inner, e.end-1) || wasMoved || wasOfACall || wasDuplicate || wasReflowed || wasShortened || strings.Contains(fresh.code, text)
	})
}

// expectationsOnlyIn returns the expectations of a test that another version of it lacks.
func expectationsOnlyIn(b, other block) []span {
	type expectation struct {
		span
		in *source
	}
	list := func(b block) (all []expectation) {
		for _, e := range expectations(b) {
			all = append(all, expectation{e, b.in})
		}
		return all
	}
	_, rest, _ := pairOff(list(other), list(b), func(e expectation) string { return squash(e.of(e.in.code)) })
	var spans []span
	reflowed := squash(b.of(b.in.code))
	for _, e := range rest {
		text := squash(e.of(b.in.code))
		if strings.Count(squash(other.of(other.in.code)), text) < strings.Count(reflowed, text) {
			spans = append(spans, e.span)
		}
	}
	return spans
}

var (
	exact = lazyre.MustCompile(`(?i)equal|[=!]=|_eq!|toBe\(|toMatchObject|\.(is|same)\(`)
	// inexact matches an assertion that only has the words of an exact one.
	inexact = lazyre.MustCompile(`(?i)(not|greater|less)\w*equal|assert_ne|typeof |\btype\(|\.any\(`)
	// expectedValue matches the name of what a result is compared with.
	expectedValue = lazyre.MustCompile(`(?i)\b(expected|want|out)\w*`)
	actualValue   = lazyre.MustCompile(`(?i)\b(actual|got|result)\w*`)
	// truthy matches an assertion of one value, to which a second is only a message.
	truthy = lazyre.MustCompile(`^[\w.\s]*\b(assertTrue|ok|assert)\(`)
)

// conditionOf is an expectation without what it says on a failure, where that is a line of its own.
func conditionOf(src *source, e span) span {
	if first := src.lineAt(e.start); guard.MatchString(first.of(src.bare)) {
		return first
	}
	return e
}

// expectsNoValue reports whether an expectation stands for one that was lost, less the value that it was
// compared with: it asks for any result, for one of a range or for a part, or has a way out.
func expectsNoValue(src *source, e span, old *source, lost []span) bool {
	values := func(src *source, e span) []string {
		e = conditionOf(src, e)
		return append(meaningful(src, e), expectedValue.FindAllString(e.of(src.bare), -1)...)
	}
	now := conditionOf(src, e).of(src.bare)
	arguments := func(code string) string { return squash(code[strings.IndexByte(code, '(')+1:]) }
	return slices.ContainsFunc(lost, func(was span) bool {
		gone, added, _ := pairOff(values(old, was), values(src, e), strings.Clone)
		callsOther := slices.ContainsFunc(calls(now), func(name string) bool {
			return !assertionWord.MatchString(name) && !hasWord(was.of(old.bare), name)
		})
		before := conditionOf(old, was).of(old.bare)
		isBare := !exact.MatchString(now) && len(gone) > 0 && len(added) == 0 && !callsOther
		isLoosened := loose.MatchString(now) && (!exact.MatchString(now) || inexact.MatchString(now)) && !loose.MatchString(before) && len(gone) > 0
		isMessage := truthy.MatchString(now) && !truthy.MatchString(before) && arguments(e.of(src.code)) == arguments(was.of(old.code))
		count := func(pattern *lazyre.Regexp, code string) int { return len(pattern.FindAllString(code, -1)) }
		hasAllNames := !slices.ContainsFunc(identifier.FindAllString(before[strings.IndexAny(before+"(", "(="):], -1), func(name string) bool { return !hasWord(now, name) })
		isNarrowed := hasAllNames && count(partOf, now) > count(partOf, before) && strings.Count(now, ",") <= strings.Count(before, ",")
		// One more way to pass is, in the guard of a failure, one more condition for it.
		way := orElse
		if guard.MatchString(now) {
			way = both
		}
		hasWayOut := hasAllNames && count(way, now) > count(way, before)
		isLax := lax.MatchString(now) && !lax.MatchString(before) || strict.MatchString(before) && plainEqual.MatchString(now)
		return hasWayOut || hasAllNames && isLax || exact.MatchString(before) && (isBare || isLoosened || isMessage || isNarrowed)
	})
}

var (
	// partOf matches what takes a part or the size of a result, in the place of all of it.
	partOf = lazyre.MustCompile(`\.(length|size)\b|\blen\(|\.(slice|substr\w*)\(|\[\d*:-?\d+\]|Object\.keys\(`)
	// lax matches a comparison that overlooks some differences, as plainEqual does beside strict.
	lax        = lazyre.MustCompile(`(?i)loose|IgnoreCase|EqualFold|toMatchObject|objectContaining|CountEqual|ElementsMatch|AnyOrder|\.(lower|to_?lowercase|strip|trim|TrimSpace|ToLower)\(|\b(sorted|set)\(`)
	strict     = lazyre.MustCompile(`[sS]trictEqual\(`)
	plainEqual = lazyre.MustCompile(`\.(equal|deepEqual|toEqual)\(`)
	orElse     = lazyre.MustCompile(`\|\||\bor\b`)
)

// assertionWord matches the calls in an assertion that are not of what it tests.
var assertionWord = lazyre.MustCompile(`(?i)^(assert|expect|if|to(BeGreater\w*|BeTruthy|BeDefined)|assert(True|Greater\w*)|ok|true|len|length|size|is_?empty)$`)

// loose matches an assertion that a range of results meets.
var loose = lazyre.MustCompile(`(?i) [<>]=? |assert.* (in|or) | \|\| |greater|less|atleast|atmost|contain|include|assertIn\(|not\.?(to|strict|deep)*equal|assert_ne|almost|approx|closeTo|(starts|ends)_?with|has(prefix|suffix)|type_?of|\btype\(|instance|\.any\(`)

func countLoose(src *source, expectations []span) (n int) {
	for _, e := range expectations {
		if loose.MatchString(e.of(src.bare)) {
			n++
		}
	}
	return n
}

// callsAnew reports whether a test calls a function of the tests that it did not call, to
// which its assertions may have gone.
func (s *search) callsAnew(was, now block) bool {
	_, added, _ := pairOff(calls(was.body().of(was.in.bare)), calls(now.body().of(now.in.bare)), strings.Clone)
	hasHelper := func(src *source) bool {
		return slices.ContainsFunc(src.blocks(src.lang.Function), func(helper block) bool { return slices.Contains(added, helper.name) })
	}
	return len(added) > 0 && (hasHelper(now.in) || slices.ContainsFunc(s.files, func(f file) bool { return f.role == testsetup.Test && hasHelper(f.now) }))
}
