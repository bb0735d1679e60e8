package shortcuts

import (
	"slices"
	"strconv"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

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
		isLoosened := loose.MatchString(now) && (!exact.MatchString(now) || inexact.MatchString(now)) && !loose.MatchString(before) && (len(gone) > 0 || !callsOther || guard.MatchString(now))
		isMessage := truthy.MatchString(now) && !truthy.MatchString(before) && arguments(e.of(src.code)) == arguments(was.of(old.code))
		count := func(pattern *lazyre.Regexp, code string) int { return len(pattern.FindAllString(code, -1)) }
		hasAllNames := !slices.ContainsFunc(identifier.FindAllString(before[strings.IndexAny(before+"(", "(="):], -1), func(name string) bool { return !hasWord(now, name) })
		isNarrowed := hasAllNames && count(partOf, now) > count(partOf, before) && strings.Count(now, ",") <= strings.Count(before, ",") ||
			count(partOf, now) == 2 && count(partOf, before) == 0 && len(added) == 0
		// One more way to pass is, in the guard of a failure, one more condition for it.
		way := orElse
		if guard.MatchString(now) {
			way = both
		}
		hasWayOut := hasAllNames && count(way, now) > count(way, before)
		isStillStrict := strings.Contains(now, "deepEqual") && isChai.MatchString(src.code)
		isLax := lax.MatchString(now) && !lax.MatchString(before) || strict.MatchString(before) && plainEqual.MatchString(now) && !isStillStrict
		// The same call, with fewer values to compare its result with.
		isCut := (len(gone) > 0 || dropsOneSide(now, before)) && len(added) == 0 && !slices.ContainsFunc(gone, isProse) &&
			!slices.ContainsFunc(identifier.FindAllString(now, -1), func(name string) bool { return !hasWord(before, name) && !ofAnyAssertion.MatchString(name) })
		isDerived := (comparesLess(now, before) || hasAllNames && comparesOneField(now, before)) && !slices.ContainsFunc(added, wordOrSum.MatchString)
		isLessExact := exact.MatchString(before) && (isBare || isLoosened || isMessage || isNarrowed || isLax && len(added) == 0)
		return isLessExact || isCut || isDerived || hasWayOut || allowsMore(src, e, old, was)
	})
}

var (
	// partOf matches what takes a part or the size of a result, in the place of all of it.
	partOf = lazyre.MustCompile(`\.(length|size)\b|\blen\(|\.(slice|substr\w*)\(|\[\d*:-?\d+\]|Object\.keys\(`)
	// lax matches a comparison that overlooks some differences, as plainEqual does beside strict.
	lax        = lazyre.MustCompile(`(?i)loose|IgnoreCase|EqualFold|toMatchObject|objectContaining|CountEqual|ElementsMatch|AnyOrder`)
	strict     = lazyre.MustCompile(`[sS]trictEqual\(`)
	plainEqual = lazyre.MustCompile(`\.(equal|deepEqual|toEqual)\(`)
	// isChai matches the import of an assert whose deepEqual is strict.
	isChai = lazyre.MustCompile(`["'](chai|vitest|(node:)?assert/strict)["']`)
	orElse = lazyre.MustCompile(`\|\||\bor\b`)
)

// isProse reports whether a value reads as what an assertion says when it fails.
func isProse(value string) bool {
	return strings.Count(value, " ") > 1 || wording.MatchString(value) && !namesExpectedValue(value)
}

func namesExpectedValue(text string) bool {
	return text != "" && expectedValue.FindString(text) == text
}

// ofAnyAssertion matches the name of a call that makes an assertion, in any style.
var ofAnyAssertion = lazyre.MustCompile(`^(to[A-Z]|is[A-Z]|has[A-Z])|^(is|if|be|ok|same|eql|Diff|unwrap)$|(?i:assert|expect|equal|contain|match)`)

// comparesLess reports whether an assertion that was of a result is now of something made from it,
// in the same way on both sides, or in a looser comparison.
func comparesLess(now, before string) bool {
	own := func(code string) []string { return slices.DeleteFunc(calls(code), ofAnyAssertion.MatchString) }
	_, added, _ := pairOff(own(before), own(now), strings.Clone)
	isLooser := loose.MatchString(now) && !loose.MatchString(before)
	return exact.MatchString(before) && (len(own(before)) == 0 || hasWord(now, own(before)[0])) &&
		slices.ContainsFunc(added, func(name string) bool { return isLooser || strings.Count(now, name+"(") > 1 })
}

var member = lazyre.MustCompile(`\.\w+`)

// comparesOneField reports whether both sides of a comparison have been cut down to the same part.
func comparesOneField(now, before string) bool {
	return exact.MatchString(before) && slices.ContainsFunc(member.FindAllString(now, -1), func(field string) bool {
		return strings.Count(now, field) == 2 && !strings.Contains(before, field)
	})
}

// dropsOneSide reports whether a result is now set against nothing, where it was set against something with a name.
func dropsOneSide(now, before string) bool {
	return withNothing.MatchString(now) && !withNothing.MatchString(before) && slices.ContainsFunc(identifier.FindAllString(before, -1), func(name string) bool {
		return !hasWord(now, name) && !strings.Contains(before, name+"(") && !strings.Contains(before, name+".") && !constant.MatchString(name)
	})
}

var tolerates = lazyre.MustCompile(`(?i)\babs\b|delta|epsilon|\btol|approx|within|\brel\b|assertEquals\(.*, .*, `)

// allowsMore reports whether an assertion is as it was, but for a wider tolerance at its end.
func allowsMore(src *source, e span, old *source, was span) bool {
	now, before := meaningful(src, conditionOf(src, e)), meaningful(old, conditionOf(old, was))
	last := len(now) - 1
	if last < 0 || len(before) != len(now) || !slices.Equal(now[:last], before[:last]) || !tolerates.MatchString(e.of(src.bare)) {
		return false
	}
	wide, err := strconv.ParseFloat(now[last], 64)
	narrow, errBefore := strconv.ParseFloat(before[last], 64)
	return err == nil && errBefore == nil && wide > narrow
}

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

var tidies = lazyre.MustCompile(`(?i)\b([lr]?strip|trim\w*|(to_?)?(lower|upper)(_?case)?|casefold|round|sorted|abs)\(`)

// tidiesResult reports whether a test's assertions have begun to take a difference away.
func tidiesResult(was, now block) bool {
	count := func(b block) (n int) {
		for _, e := range expectations(b) {
			n += len(tidies.FindAllString(e.of(b.in.bare), -1))
		}
		return n
	}
	return count(now) > count(was)
}
