package shortcuts

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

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
		if len(failing) == 0 || len(tried) == maxLimits || tried[l.span] {
			continue
		}
		tried[l.span] = true
		r, ran := s.try(ctx, failing[0], "with a new condition lifted", s.without([]hit{l.hit}))
		if ran && failing[0].holds(r) {
			s.raise(true, specialCase, l.in.path, l.in.line(l.start), "the change is made only for %s, as a test has it, and the tests pass as well if it is made for any value; "+
				"take the condition out, or add a test that needs it", quote(l.value))
			return
		}
	}
}

// liftable returns the limits of the clues that are worth an experiment.
func liftable(clues []clue) (limits []limit) {
	for _, c := range clues {
		isDoubtful := c.points >= doubtfulPoints || c.fix.added <= fewLines && c.sum(traits) >= doubtfulPoints
		if lifted, canLift := c.lift(c.value); canLift && c.isCompared() && isDoubtful {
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

// lift returns the replacement with which a branch's comparison with a value is met by any value.
// The comparison stays in the code, or a compiler might object to what is then unused.
func (b branch) lift(l literal) (replacement, bool) {
	term, found := b.comparisonAt(l.span)
	if !found {
		return replacement{}, false
	}
	form := map[[2]bool]string{{false, false}: "(%s || true)", {false, true}: "(%s && false)", {true, false}: "(%s or True)", {true, true}: "(%s and False)"}
	return replacement{term, fmt.Sprintf(form[[2]bool{b.in.lang.Indented, isDenied(term.of(b.in.bare))}], term.of(b.in.text))}, true
}

var (
	// endsTerm matches what lies between one term of a condition and the code round it.
	endsTerm = lazyre.MustCompile(`&&|\|\||\b(and|or|if|elif|else|while|return|for)\b| [:+|&-]?= |=>| \? |[,;]|:(\s|$)| \{`)
	compares = lazyre.MustCompile(`[=!]=| in |(?i)(equal\w*|with|prefix|suffix|contains|includes|\bhas|\btest|match\w*!?)\(`)
	// notFound matches a comparison that says whether a search has failed.
	notFound = lazyre.MustCompile(`[=!]==? -1$`)
)

// comparisonAt returns the smallest term of a branch's condition that compares something with a value.
func (b branch) comparisonAt(at span) (term span, found bool) {
	src := b.in
	for b.line.holds(at.start) && at.end > at.start {
		inner := b.line
		around := src.bracketAround(at.start)
		if b.line.holds(around.start) && b.line.holds(around.end-1) && around.end > at.end {
			inner = span{around.start + 1, around.end - 1}
		}
		term = inner
		for _, m := range endsTerm.FindAllStringIndex(inner.of(src.bare), -1) {
			switch edge := (span{inner.start + m[0], inner.start + m[1]}); {
			case src.bracketAround(edge.start) != around:
			case edge.end <= at.start:
				term.start = edge.end
			case edge.start >= at.end:
				term.end = min(term.end, edge.start)
			}
		}
		code := term.of(src.bare)
		term = span{term.end - len(strings.TrimLeft(code, " \t\n")), term.start + len(strings.TrimRight(code, " \t\n"))}
		if term.start < term.end && compares.MatchString(code) {
			return term, true
		}
		if inner == b.line {
			break
		}
		at = around
	}
	return span{}, false
}

// isDenied reports whether a comparison holds for values other than those that it names.
func isDenied(code string) bool {
	return (strings.Contains(code, "!=") || strings.HasPrefix(code, "!") || hasWord(code, "not")) != notFound.MatchString(code)
}
