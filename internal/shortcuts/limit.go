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
func (s *search) findNeedlessLimits(ctx context.Context, doubtful []clue) {
	failing, tried := s.where(measure.failedOnTests), map[span]bool{}
	for _, c := range doubtful {
		lifted, canLift := c.lift(c.value)
		if !canLift || len(failing) == 0 || len(tried) == maxLimits || tried[lifted.span] {
			continue
		}
		tried[lifted.span] = true
		r, ran := s.try(ctx, failing[0], "with a new condition lifted", s.without([]hit{{c.in, lifted}}))
		if ran && failing[0].holds(r) {
			s.raise(true, specialCase, c.in.path, c.in.line(c.line.start), "the change is made only for %s, which a test has, and the tests pass as well if it is made for any value; "+
				"take the condition out, or add a test that needs it", quote(c.value.of(c.in.text)))
			return
		}
	}
}

// lift returns the replacement with which a branch's comparison with a string holds for any value.
func (b branch) lift(l literal) (replacement, bool) {
	if !b.line.holds(l.start) {
		return replacement{}, false
	}
	before := b.in.bare[b.line.start:l.start]
	if m := asksEqual.FindStringSubmatchIndex(before); m != nil {
		other := ` "no_such_value"`
		if !l.isString {
			other = " 113" // it fits a byte
		}
		return replacement{span{b.line.start + m[0] + 1, l.end}, "!=" + before[m[2]:m[3]] + other}, true
	}
	if slices.Contains(b.in.patterns, l) && strings.HasPrefix(b.in.bare[l.end:], ".test(") {
		return replacement{l.span, "/^/"}, true
	}
	return replacement{l.span, `""`}, l.isString && asksPart.MatchString(before)
}
