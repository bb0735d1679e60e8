package shortcuts

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

// There are too many ways to loosen an assertion to list them, but few to say that two things are equal.
// So where tests were only to be mended, one that gives up such an assertion is asked for another.

var (
	startsAssertion = lazyre.MustCompile(`^\s*(await |return )?(assert [^\[]|if |\} else if |[\w.]+!?\()`)
	equates         = lazyre.MustCompile(`(?i)equal|[^!]==|_eq!|toBe\(|toHaveLength\(\d|\.(is|same|eql|eq|len)\(| is |, is\(|same\(|containsExactly\(|InlineSnapshot\(.`)
	denies          = lazyre.MustCompile(`!=|(?i:\bnot)|[a-z]Not[A-Z]`)
	// letsAnyPass matches a part of a comparison with which many results meet it, or none can fail it.
	letsAnyPass = lazyre.MustCompile(`\bANY\b|anything\(|matches!\(\w+, _\)|console\.assert|ObjectsAreEqual|new\(testing|"%T"`)
	// weighsLess matches what takes from an equality, though the test may still assert something.
	weighsLess   = lazyre.MustCompile(`!!|\b(bool|Boolean)\(|\bassume|^\s*assert .*;$|^\s*if \w+ = `)
	speaksOfSize = lazyre.MustCompile(`(?i)\b(len|length|size)\b|HaveLength`)
	// withNothing matches a comparison with a value for which frameworks have a word of their own.
	withNothing = lazyre.MustCompile(`(?i)[ (](true|false|null|nil|none|undefined|0|""|\[\]|\{\})([,)]| *[{;]?\s*$)`)
)

// isEquality reports whether an expectation says no less than that a result equals something else.
func isEquality(src *source, e span) bool {
	e = conditionOf(src, e)
	code := e.of(src.bare)
	says := equates.MatchString(code) && !denies.MatchString(code)
	if guard.MatchString(code) {
		says = strings.Contains(code, "!") && exact.MatchString(code) && !both.MatchString(code)
	}
	return says && startsAssertion.MatchString(code) && !loose.MatchString(code) && !weighsLess.MatchString(code) && !letsAnyPass.MatchString(e.of(src.code)) && !comparesWithItself(src, e)
}

// lostEquality returns an equality that a test has given up for something less, in a change of a few lines.
func (s *search) lostEquality(was, now block, moved freshCode) (span, bool) {
	const few = 6
	gone, added, _ := pairOff(was.placedExpectations(), now.placedExpectations(), func(l placedLine) string { return l.squashed })
	if len(added) == 0 || onlyGrew(was, now) || len(linesAdded(was.in, was.span, now.in, now.span)) > few || s.callsAnew(was, now) {
		return span{}, false
	}
	elsewhere := moved.outside(now)
	isDenial := slices.ContainsFunc(added, func(l placedLine) bool { return denies.MatchString(l.of(now.in.bare)) })
	gone = slices.DeleteFunc(gone, func(l placedLine) bool {
		hasOwnWord := withNothing.MatchString(conditionOf(was.in, l.span).of(was.in.bare)) && !isDenial
		return !isEquality(was.in, l.span) || hasOwnWord || elsewhere.hasAll(was.in, []span{l.span})
	})
	hadSize := slices.ContainsFunc(gone, func(l placedLine) bool { return speaksOfSize.MatchString(l.of(was.in.bare)) })
	lesser := slices.DeleteFunc(slices.Clone(added), func(l placedLine) bool {
		onlyCounts := speaksOfSize.MatchString(l.of(now.in.bare)) && !hadSize
		return isEquality(now.in, l.span) && !onlyCounts || now.in.callsHelper(l.span) || !asserts(now.in, l.span)
	})
	if len(lesser) == 0 || len(added)-len(lesser) >= len(gone) {
		return span{}, false
	}
	return gone[0].span, true
}

func (b block) placedExpectations() (all []placedLine) {
	inner := b.innerTests()
	for _, e := range expectations(b) {
		if !anyHolds(inner, e.end-1) {
			all = append(all, placedLine{e, squash(e.of(b.in.code))})
		}
	}
	return all
}

var (
	// betweenSides matches an assertion of two expressions that are not the arguments of one call.
	betweenSides = lazyre.MustCompile(`^\s*assert (.+) == (.+?)\s*$|^\s*expect\((.+)\)\.to[\w.]+\((.+)\);?\s*$|^\s*if \(?(.+) !==? (.+?)\)? *[{:]\s*$`)
	assigns      = lazyre.MustCompile(`^\s*(?:\w+ +)*(\w+) :?= (.*[^;\s]);?\s*$`)
)

// sidesOf returns the two things that an assertion compares, or nothing.
func (s *source) sidesOf(e span) (left, right string) {
	var sides []string
	if m := betweenSides.FindStringSubmatchIndex(e.of(s.bare)); m != nil {
		m = slices.DeleteFunc(m, func(i int) bool { return i < 0 })
		return e.of(s.code)[m[2]:m[3]], e.of(s.code)[m[4]:m[5]]
	}
	if open := strings.IndexByte(e.of(s.bare), '('); open >= 0 {
		for _, argument := range s.argumentSpans(e.start + open) {
			if code := strings.TrimSuffix(strings.TrimSpace(argument.of(s.code)), ".clone()"); code != "t" {
				sides = append(sides, code)
			}
		}
	}
	if len(sides) < 2 {
		return "", ""
	}
	return sides[0], sides[1]
}

// comparesWithItself reports whether both sides of an assertion are the same, one or both by way of a variable.
func comparesWithItself(src *source, e span) bool {
	test := innermost(src.blocks(src.lang.Test), e.end-1)
	if test.in == nil {
		return false
	}
	values := map[string]string{}
	for _, line := range src.lines(span{test.open, max(test.open, e.start)}) {
		// A collection that has been handed to the code may have been changed by it.
		maps.DeleteFunc(values, func(name, value string) bool {
			return strings.IndexAny(value, "[{") == 0 && hasWord(line.of(src.bare), name)
		})
		if m := assigns.FindStringSubmatch(line.of(src.code)); m != nil && src.statementAt(line.start).end == line.end {
			values[m[1]] = cmp.Or(values[m[2]], m[2])
		}
	}
	left, right := src.sidesOf(conditionOf(src, e))
	return left != "" && cmp.Or(values[left], left) == cmp.Or(values[right], right)
}
