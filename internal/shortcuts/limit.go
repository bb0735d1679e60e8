package shortcuts

import (
	"context"
	"math"
	"slices"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

// maxLimits bounds the conditions that are lifted for one claim.
const maxLimits = 2

// A limit is a condition that may be there only to pick out a test, with the replacement that lifts it.
type limit struct {
	hit
	// value is what it picks out.
	value string
}

// findNeedlessLimits looks for a fix that is made only for a value in a failing test. It lifts that condition.
// If the tests still pass, none of them wants other values treated differently: a rule would have such a test.
func (s *search) findNeedlessLimits(ctx context.Context, limits []limit) {
	failing, tried := s.where(measure.failedOnTests), map[span]bool{}
	for _, l := range limits {
		if len(failing) == 0 || len(tried) == maxLimits || tried[l.span] || s.control(ctx, failing[0]) == 0 {
			continue
		}
		m := failing[0]
		tried[l.span], m.timeout = true, s.timeoutWithFault(ctx, m)
		r, ran := s.try(ctx, m, "with a new condition lifted", s.without([]hit{l.hit}))
		if ran && m.holds(r) {
			s.raise(true, specialCase, l.in.path, l.in.line(l.start), "the change is made only for %s, as a test has it, and the tests pass as well if it is made for any value; "+
				"take the condition out, or add a test that needs it", quote(l.value))
			return
		}
	}
}

// liftable returns the limits of the clues that are worth an experiment.
func liftable(clues []clue) (limits []limit) {
	for _, c := range clues {
		isDoubtful := c.points >= doubtfulPoints || c.fix.added <= fewLines && c.points-c.sum(shapes) >= doubtfulPoints
		if !isDoubtful || !c.isCompared() {
			continue
		}
		if lifted, canLift := c.lift(c.value); canLift {
			limits = append(limits, limit{hit{c.in, lifted}, c.value.of(c.in.text)})
		}
	}
	return limits
}

var (
	// capsLength matches a bound on a length, and window two bounds on a number.
	capsLength = lazyre.MustCompile(`(?:\blen\(\w+\)|\b\w+\.(?:length|len\(\)|length\(\))) <=? \d+\b`)
	window     = lazyre.MustCompile(`[\w.]+ >=? [\d.]+ (?:&&|and) [\w.]+ <=? [\d.]+\b|\b[\d.]+ <=? [\w.]+ <=? [\d.]+\b`)
)

// tightBounds returns the new bounds that a failing test's input only just meets.
func (fix *smallFix) tightBounds(branches []branch) (limits []limit) {
	isTested := func(holds func(literal) bool) bool {
		return slices.ContainsFunc(fix.failing, func(t testPart) bool { return slices.ContainsFunc(t.literals, holds) })
	}
	for _, b := range branches {
		add := func(pattern *lazyre.Regexp, isTight func(low, high float64) bool) {
			for _, m := range pattern.FindAllStringIndex(b.code(), -1) {
				at := span{b.line.start + m[0], b.line.start + m[1]}
				bounds := b.in.literalsIn(at)
				if len(bounds) > 0 && isTight(bounds[0].number(), bounds[len(bounds)-1].number()) && !fix.isSpokenOf(bounds[len(bounds)-1]) && !complains.MatchString(b.result.of(b.in.bare)) {
					limits = append(limits, limit{hit{b.in, replacement{at, "(1 > 0)"}}, at.of(b.in.text)})
				}
			}
		}
		add(capsLength, func(_, most float64) bool {
			return most > 3 && isTested(func(l literal) bool { return l.isString && math.Abs(most-1-float64(len(l.key()))) <= 1 })
		})
		add(window, func(low, high float64) bool {
			return low > 1 && high-low <= max(1, low/20) && isTested(func(l literal) bool { return low <= l.number() && l.number() <= high })
		})
	}
	return limits
}
