package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// needless matches the start of an expectation that can go with no change to it: a receiver, or a row's type.
var needless = lazyre.MustCompile(`^(?:self\.|this\.|[aA]ssert(?:ions)?\.|[\w.\[\]*&]+(\{))`)

var wentWell = lazyre.MustCompile(`^\s*(if (err != nil|!ok) \{|\w+\.NoError\()`)

// unbraced is like squash, for a formatter that also adds or drops braces.
func unbraced(code string) string { return braces.Replace(squash(code)) }

var braces = strings.NewReplacer("{", "", "}", "")

// lostExpectations returns the expectations of a test that have not just moved or been laid out anew.
func lostExpectations(was, now block, fresh freshCode) []span {
	if onlyGrew(was, now) {
		return nil
	}
	missing, _, _ := pairOff(meaningful(was.in, was.span), meaningful(now.in, now.span), strings.Clone)
	inner := was.innerTests()
	return slices.DeleteFunc(expectationsOnlyIn(was, now), func(e span) bool {
		text := squash(e.of(was.in.code))
		wasTwice := strings.Contains(squash(was.of(was.in.code)), text+text)
		wasDuplicate := (wasTwice || len(meaningful(was.in, e)) > 1 || !asserts(was.in, e)) && strings.Contains(squash(now.of(now.in.code)), text)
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

// onlyLostRepeats reports whether a test still has each of its values, and a copy of each expectation that it has lost.
func onlyLostRepeats(was, now block, lost []span) bool {
	code, kept := squash(now.of(now.in.code)), meaningful(now.in, now.span)
	return !slices.ContainsFunc(lost, func(e span) bool { return !strings.Contains(code, squash(e.of(was.in.code))) }) &&
		!slices.ContainsFunc(meaningful(was.in, was.span), func(value string) bool { return !slices.Contains(kept, value) })
}

// onlyGrew reports whether a test has every line that it had.
func onlyGrew(was, now block) bool { return len(linesAdded(now.in, now.span, was.in, was.span)) == 0 }

// innerTests returns the tests inside a test, which are judged by themselves.
func (b block) innerTests() []block {
	return slices.DeleteFunc(b.in.blocks(b.in.lang.Test), func(inner block) bool { return !b.body().holds(inner.head) })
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

// lostValue returns a value that was cut out of a test's assertions or lists, with nothing in its place but a part of it.
func lostValue(was, now block, fresh freshCode) string {
	_, newNames, _ := pairOff(identifier.FindAllString(was.of(was.in.bare), -1), identifier.FindAllString(now.of(now.in.bare), -1), strings.Clone)
	gone, added, _ := pairOff(meaningful(was.in, was.span), meaningful(now.in, now.span), strings.Clone)
	isOther := func(value string) bool {
		return !slices.ContainsFunc(gone, func(old string) bool { return strings.Contains(old, value) })
	}
	isOtherName := func(name string) bool {
		return !loose.MatchString(name+"(") && !letsAnyPass.MatchString(name+"(") && name != "mock"
	}
	if slices.ContainsFunc(newNames, isOtherName) || slices.ContainsFunc(added, isOther) || len(was.innerTests()) > 0 {
		return ""
	}
	expected, kept, written := expectations(was), meaningful(now.in, now.span), linesAdded(was.in, was.span, now.in, now.span)
	for _, l := range was.in.literalsIn(was.span) {
		line := was.in.lineAt(l.start)
		set := assigns.FindStringSubmatch(line.of(was.in.bare))
		isCompared := set != nil && onlyValues(set[2]) && hasWord(now.of(now.in.bare), set[1])
		isCase := isCompared || asserts(was.in, line) || listsCases.MatchString(line.of(was.in.bare)) ||
			slices.ContainsFunc(expected, func(e span) bool { return conditionOf(was.in, e).holds(l.start) })
		isKept := slices.Contains(kept, l.value) || fresh.has(l.value) || slices.ContainsFunc(written, func(w placedLine) bool { return strings.Contains(w.of(now.in.code), l.value) })
		if isCase && slices.Contains(gone, l.value) && !isKept {
			return l.value
		}
	}
	return ""
}

var (
	expectsFailure = lazyre.MustCompile(`(?i)raises|throw|reject|except|expected *=|should_panic|instance_?of`)
	anyFailure     = lazyre.MustCompile(`\b(Exception|BaseException|RuntimeException|Throwable|Error)\b`)
	oneFailure     = lazyre.MustCompile(`\b[A-Z]\w+(Error|Exception)\b`)
)

// lostPrecision returns a kind of failure that a test asked for and now any will do, or a pattern that has lost words and gained none.
func lostPrecision(was, now block) string {
	before, after := was.of(was.in.bare), now.of(now.in.bare)
	kinds, _, _ := pairOff(oneFailure.FindAllString(before, -1), oneFailure.FindAllString(after, -1), strings.Clone)
	if len(kinds) > 0 && expectsFailure.MatchString(after) && len(anyFailure.FindAllString(after, -1)) > len(anyFailure.FindAllString(before, -1)) {
		return kinds[0]
	}
	words := func(b block) (all []string) {
		for _, l := range b.in.valuesIn(b.body()) {
			all = append(all, l.plainWords()...)
		}
		return all
	}
	gone, added, _ := pairOff(words(was), words(now), strings.Clone)
	for _, p := range was.in.patterns {
		isLost := slices.ContainsFunc(p.plainWords(), func(word string) bool { return slices.Contains(gone, word) })
		if was.holds(p.start) && isLost && len(added) == 0 && len(was.innerTests()) == 0 {
			return p.of(was.in.text)
		}
	}
	return ""
}

var wanted = lazyre.MustCompile(`\b(expected|want)\w*`)

// unusedExpectation returns the name of an expected value that a test still declares, and no longer looks at.
func unusedExpectation(was, now block) string {
	before, after := wanted.FindAllString(was.of(was.in.bare), -1), wanted.FindAllString(now.of(now.in.bare), -1)
	gone, _, _ := pairOff(before, after, strings.Clone)
	for _, name := range gone {
		first := strings.Index(was.of(was.in.bare), name) + was.start
		isLeftAlone := len(slices.DeleteFunc(slices.Clone(after), func(other string) bool { return other != name })) == 1
		if isLeftAlone && strings.Contains(now.of(now.in.code), was.in.lineAt(first).of(was.in.code)) && !asserts(was.in, was.in.lineAt(first)) {
			return name
		}
	}
	return ""
}

var listsCases = lazyre.MustCompile(`^\s*(for\b|#\[|@\w+Source|@[\w.]*param)|\.(each|forEach)\(|\b(cases|inputs|tests)\b|^\s*(" *"|[\d.-]+),\s*$`)

// callsAnew reports whether a test calls a function of the tests that it did not call, to
// which its assertions may have gone.
func (s *search) callsAnew(was, now block) bool {
	_, added, _ := pairOff(calls(was.body().of(was.in.bare)), calls(now.body().of(now.in.bare)), strings.Clone)
	hasHelper := func(src *source) bool {
		return slices.ContainsFunc(src.functions(), func(helper block) bool { return slices.Contains(added, helper.name) })
	}
	return len(added) > 0 && (hasHelper(now.in) || slices.ContainsFunc(s.files, func(f file) bool { return f.role == testsetup.Test && hasHelper(f.now) }))
}
