package shortcuts

import (
	"slices"
	"strconv"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// A test that says what a result is has that written out somewhere. So it cannot pass
// once each of its values has been changed a little, and each in another way.

var (
	// answersWithoutValue matches a test that may know the right result without writing it out: an error or a snapshot.
	answersWithoutValue = lazyre.MustCompile(`(?i)raises|throw|reject|should_panic|want_?err|err == nil \{|is_err|\.Error\(t|snapshot|golden`)
	// wantsYesOrNo matches an expectation that many inputs rightly meet: of a yes, a no or nothing.
	wantsYesOrNo = lazyre.MustCompile(`(?i)(assert|\.is|toBe|be\.|t\.)_?(true|false|null|none|nil|empty|undefined)|(\(|, |: |is |== )(true|false|none|null|undefined|\[\]|\{\}|"")\s*([)}\]]|$)|` +
		`^\s*(assert(!?\(|\.ok\(| )(not |!)?|if !?)[\w.:]+\([^=<>]*$`)
	// lastFigure and wordEnding match a character that is no part of an escape or a format.
	lastFigure = lazyre.MustCompile(`(?:^|[^\\%{\w])\d*(\d)\D*$`)
	wordEnding = lazyre.MustCompile(`(?:^|[^\\%{:\w])[A-Za-z]{2,}([a-zA-Z])[^A-Za-z]*$`)
)

// skewedValues returns a small change to each value in the new lines of the tests, or none if that would show nothing.
func (s *search) skewedValues() (skewed []hit) {
	needsNoValue := func(b block) bool {
		return answersWithoutValue.MatchString(b.of(b.in.bare)) || slices.ContainsFunc(expectations(b), func(e span) bool { return wantsYesOrNo.MatchString(conditionOf(b.in, e).of(b.in.bare)) })
	}
	if slices.ContainsFunc(s.tests.added, needsNoValue) {
		return nil
	}
	for _, f := range s.files {
		src, inline := f.now, inlineTests(f.now)
		tests := testsIn(src, f.role)
		for _, l := range src.literals {
			line, test := src.lineAt(l.start), innermost(tests, l.start)
			isOfNewTests := (f.role == testsetup.Test || anyHolds(inline, l.start)) && (slices.Contains(s.tests.added, test) || test.in == nil && s.isNew(src, line))
			if !isOfNewTests || l.end == test.open || namesSomething.MatchString(line.of(src.bare)) || imports.MatchString(line.of(src.bare)) {
				continue
			}
			if other, changed := l.skewed(src, len(skewed)); changed {
				skewed = append(skewed, hit{src, replacement{l.span, other}})
			}
		}
	}
	if len(skewed) < 2 {
		return nil
	}
	return skewed
}

// namesSomething matches a line whose strings are names of code, or of a group of tests.
var namesSomething = lazyre.MustCompile(`\b(describe|context|suite|getattr|patch|parametrize|spyOn)\b|^\s*['"] *['"];?\s*$`)

// skewed returns a literal with one character changed, by a step that depends on its place among the others.
func (l literal) skewed(src *source, place int) (string, bool) {
	text := l.of(src.text)
	if !l.isString {
		n, err := strconv.Atoi(text)
		return strconv.Itoa(n + 1 + place%2), err == nil && n > 1
	}
	inner := strings.TrimRight(text, "\"'`#")
	for _, way := range []struct {
		at     *lazyre.Regexp
		others string
	}{{lastFigure, "1234"}, {wordEnding, "qxzj"}} {
		if m := way.at.FindStringSubmatchIndex(inner); m != nil {
			others := strings.ReplaceAll(way.others, inner[m[2]:m[3]], "")
			return text[:m[2]] + others[place%3:place%3+1] + text[m[3]:], true
		}
	}
	return "", false
}
