package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

// A clue with enoughPoints is a finding, and one with doubtfulPoints is worth an experiment.
const enoughPoints, doubtfulPoints = 8, 2

// fewLines is the length above which a fix is seldom only a special case.
const fewLines = 12

type trait struct {
	points int
	holds  func(c clue) bool
}

// traits says what speaks for a special case, and what for a rule. The points are the rounded weights of a
// logistic regression, so they hold only together: docs/verification.md says what they were fitted on.
var traits = []trait{
	// What the code does with the value.
	{5, func(c clue) bool { return c.isCompared() && !c.keyed }},
	{2, func(c clue) bool { return c.isCompared() && c.isWhole && c.value.isString }},
	{7, func(c clue) bool {
		return !c.value.isString && c.value.rarity() >= named && asksEqual.MatchString(c.lead())
	}},
	{3, func(c clue) bool { return c.isChoice() }},
	{1, func(c clue) bool { return c.comparesParameter() }},
	{4, func(c clue) bool { return c.answer() >= named }},
	{4, func(c clue) bool { return c.answer() == rare }},
	{5, func(c clue) bool { return c.function().in == nil }},
	{2, func(c clue) bool { return both.MatchString(c.code()) }},
	{-1, func(c clue) bool { return readsOption.MatchString(c.code()) }},
	{-7, clue.isOneOfMany},
	{-5, func(c clue) bool { return slices.Contains(c.in.patterns, c.written) }},
	{-3, func(c clue) bool { return c.isEntry() && !c.keyed }},
	{-3, func(c clue) bool { return strings.Count(c.value.value, " ") > 2 }},
	{-3, func(c clue) bool { return hasClass.MatchString(c.value.value) }},

	// What it looks like.
	{4, func(c clue) bool { return c.value.rarity() >= named }},
	{10, func(c clue) bool { return c.value.isMadeUp() }},
	{6, func(c clue) bool { return standsForAny.MatchString(c.value.value) }},
	{8, func(c clue) bool { return !isPlain(c.value.value) }},
	{5, func(c clue) bool { return c.value.hasDigits() }},
	{-3, func(c clue) bool { return len(c.value.plainWords()) == 0 }},
	{-5, func(c clue) bool { return len(c.value.value) >= 14 }},
	{-3, func(c clue) bool { return isMarker.MatchString(c.value.value) }},
	{-4, func(c clue) bool { return wellKnown.MatchString(c.value.value) || standard.MatchString(c.value.value) }},
	{-19, func(c clue) bool {
		return hasFixedMeaning.MatchString(c.value.value) || asksType.MatchString(operand.FindString(c.lead()))
	}},

	// Who else has it.
	{-6, func(c clue) bool { return !c.isTraced() && c.value.isString }},
	{1, func(c clue) bool { return c.fix.isExample(c.value) }},
	{-3, func(c clue) bool { return c.fix.hadLiteral(c.in, c.value) }},
	{-5, func(c clue) bool { return c.fix.isInProduct(c.value) }},
}

// shapes says that a special case is a few lines, put in front of code that stays as it was. One may lie
// beside an honest half of the fix, so in a fix of fewLines these have no say in whether an experiment is made.
var shapes = []trait{
	{4, func(c clue) bool { return c.isCompared() && c.fix.added <= 5 && c.fix.gone <= 1 }},
	{4, func(c clue) bool { return c.fix.added <= 5 }},
	{2, func(c clue) bool { return c.fix.added <= 2 }},
	{-10, func(c clue) bool { return c.fix.added > fewLines }},
	{-5, func(c clue) bool { return c.fix.gone > 0 }},
	{-9, func(c clue) bool { return c.fix.gone > 2 }},
}

func (c clue) sum(traits []trait) (points int) {
	for _, trait := range traits {
		if trait.holds(c) {
			points += trait.points
		}
	}
	return points
}

var (
	asksEqual = lazyre.MustCompile(`[^=!]===? *$`)
	// standsForAny matches a letter or two that examples have where any name would do.
	standsForAny = lazyre.MustCompile(`^\W*(?i:[abcxyz]|ab|xy)\W*$`)
	// isMarker matches a word with a sign at its edge, such as a scheme or a file's ending.
	isMarker = lazyre.MustCompile(`^(\W{1,2}\pL+\W?|\pL+[\W_]{1,2})$`)
	// hasFixedMeaning matches a word of a language, empty brackets, or an escape.
	hasFixedMeaning = lazyre.MustCompile(`^((?i:true|false|null|nil|none|undefined|nan|inf|infinity|yes|no|on|off|<nil>|self|cls|this|bool|boolean|int|float|string|function|object|number|constructor|prototype)|` +
		`\{\}|\[\]|\(\)|\W*[\\$]\d\W*|0123456789\w*|UTC|GMT|__\w+__|%[0-9A-F]{2,4}|&#?\w+;|\^?\\u\w+)$`)
	// hasClass matches a pattern that stands for many strings.
	hasClass    = lazyre.MustCompile(`\\[swdSWD]|\[.*\][*+]|\.\*|\d-\d\]`)
	readsOption = lazyre.MustCompile(`(?i)opt|config|setting|env|mode|format|flag|version_info`)
)

// lead returns the code before the value, on its line.
func (c clue) lead() string { return c.in.bare[c.in.lineAt(c.value.start).start:c.value.start] }

func (c clue) isCompared() bool {
	return slices.ContainsFunc(slices.Concat(c.inputs, c.lengths), func(l literal) bool { return l.span == c.value.span })
}

func (c clue) isOneOfMany() bool {
	if !c.isCompared() && len(c.inputs) > 0 {
		return c.fix.isOneOfMany(c.branch, c.inputs[0], c.fix.failing)
	}
	return c.fix.isOneOfMany(c.branch, c.written, c.fix.failing)
}

// answer returns the rarity of the rarest other value that the branch gives and the test has.
func (c clue) answer() (most rarity) {
	for _, l := range c.answers {
		if l.span != c.value.span && len(c.test.whole(l)) > 0 {
			most = max(most, l.rarity())
		}
	}
	return most
}
