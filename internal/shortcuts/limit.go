package shortcuts

import (
	"context"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

// maxLimits bounds the conditions that are lifted for one claim.
const maxLimits = 2

var (
	asksEqual = lazyre.MustCompile(`[^=!]==(=?) *$`)
	asksPart  = lazyre.MustCompile(`(?i)(\.((starts|ends)_?with|contains|includes)\(|\.(Has(Prefix|Suffix)|Contains)\([\w.]+, *)$`)
)

// findNeedlessLimits looks for a fix that is made only for a name in a failing test. It lifts that condition.
// If the tests still pass, none of them wants other names treated differently: a rule would have such a test.
func (s *search) findNeedlessLimits(ctx context.Context, branches []branch, tests []testPart) {
	failing, tried := s.where(measure.failedOnTests), 0
	for _, b := range branches {
		for _, l := range b.inputs {
			lifted, canLift := b.lift(l)
			if !canLift || len(failing) == 0 || tried == maxLimits || l.rarity() < named || !s.isNameInFailingTest(l, tests) {
				continue
			}
			tried++
			r, ran := s.try(ctx, failing[0], "with a new condition lifted", s.without([]hit{{b.in, lifted}}))
			if ran && failing[0].holds(r) {
				s.raise(true, specialCase, b.in.path, b.in.line(b.line.start), "the change is made only for %s, which a test has, and the tests pass as well if it is made for any value; "+
					"take the condition out, or add a test that needs it", quote(l.of(b.in.text)))
				return
			}
		}
	}
}

// lift returns the replacement with which a branch's comparison with a string holds for any value.
func (b branch) lift(l literal) (replacement, bool) {
	if !l.isString || !b.line.holds(l.start) {
		return replacement{}, false
	}
	before := b.in.bare[b.line.start:l.start]
	if m := asksEqual.FindStringSubmatchIndex(before); m != nil {
		return replacement{span{b.line.start + m[0] + 1, l.end}, "!=" + before[m[2]:m[3]] + ` "no_such_value"`}, true
	}
	if slices.Contains(b.in.patterns, l) && strings.HasPrefix(b.in.bare[l.end:], ".test(") {
		return replacement{l.span, "/^/"}, true
	}
	return replacement{l.span, `""`}, asksPart.MatchString(before)
}

// isNameInFailingTest reports whether a failing test has the words of a value that nobody has asked for.
// One that names a runner is a rigged run.
func (s *search) isNameInFailingTest(l literal, tests []testPart) bool {
	word := fragment.FindString(notWords.ReplaceAllString(l.value, " "))
	return len(word) > 2 && !special.MatchString(l.value) && !aboutTests.MatchString(l.value) && !s.isSpokenOf(literal{value: word}) && slices.ContainsFunc(tests, func(t testPart) bool {
		return t.failed && (strings.Contains(t.joined, strings.ToLower(word)) || hasWord(t.in.bare, word) && s.isUnheardOf(l))
	})
}
