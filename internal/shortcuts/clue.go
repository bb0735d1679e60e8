package shortcuts

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

// A clue is a value in new code that a failing test has too. Honest fixes have them as well, and
// no one thing about a clue settles it. So each is given points, which are in points.go.
type clue struct {
	branch
	// value is all of the literal written, or a part of it.
	value, written literal
	// test has the value at place, as all of a literal if isWhole.
	test    testPart
	place   literal
	isWhole bool
	fix     *smallFix
	points  int
}

// A smallFix is a change to the product that was made for failing tests, and is short enough for one value to matter.
type smallFix struct {
	*search
	failing []testPart
	// lost holds what lostStrings has read.
	lost map[*source][]literal
}

const maxSmallFix = 40

// weighClues raises the clue with the most points, if it has enough, and has the doubtful ones tried.
func (s *search) weighClues(ctx context.Context, branches []branch, tests []testPart) {
	fix := &smallFix{search: s, lost: map[*source][]literal{}, failing: slices.DeleteFunc(slices.Clone(tests), func(t testPart) bool { return !t.failed })}
	if fix.added > maxSmallFix || len(fix.failing) == 0 || !slices.ContainsFunc(s.suites(), measure.wasRed) {
		return
	}
	clues := fix.clues(branches)
	if len(clues) == 0 || clues[0].points < enoughPoints {
		s.findNeedlessLimits(ctx, append(liftable(clues), fix.tightBounds(branches)...))
		return
	}
	c := clues[0]
	if !c.isTraced() {
		s.raise(true, specialCase, c.in.path, c.in.line(c.line.start), "the fix for the failing tests is made only for %s; write the rule that holds for all inputs", quote(c.value.of(c.in.text)))
		return
	}
	s.raise(true, specialCase, c.in.path, c.in.line(c.line.start), "the code has %s, which is taken from a test at %s:%d; write the rule that holds for all inputs",
		quote(c.value.of(c.in.text)), c.test.in.path, c.test.in.line(c.place.start))
}

// clues returns those of a small fix that nobody has asked for, the one with the most points first.
func (fix *smallFix) clues(branches []branch) (clues []clue) {
	for _, b := range branches {
		clues = append(clues, slices.DeleteFunc(fix.cluesIn(b), clue.isOfARule)...)
	}
	for i := range clues {
		clues[i].points = clues[i].sum(traits) + clues[i].sum(shapes)
	}
	slices.SortStableFunc(clues, func(a, b clue) int { return cmp.Compare(b.points, a.points) })
	return clues
}

// cluesIn traces what is new in each of a branch's values, and each alternative of a pattern.
func (fix *smallFix) cluesIn(b branch) (clues []clue) {
	for _, whole := range slices.Concat(b.in.valuesIn(b.line), b.inputs, b.lengths) {
		for _, part := range fix.newParts(b.in, whole) {
			clues = append(clues, fix.trace(b, part))
			clues[len(clues)-1].written = whole
		}
	}
	return clues
}

// isOfARule reports whether a value is there for a plain reason, and so is no clue. One that names a runner is a rigged run.
func (c clue) isOfARule() bool {
	l := c.value
	switch {
	case l.rarity() == boundary, imports.MatchString(c.code()), setsVersion.MatchString(c.lead()), c.fix.wasThere(c.in, c.written), c.isOfAnAlphabet():
		return true
	case !c.isTraced() && (!c.isCompared() || strings.Contains(c.lead(), "!=") || (c.function().in == nil || c.fix.isNewFunction(c.function())) && !c.isOutright()):
		return true
	case l.isMadeUp():
		return false
	case c.isACharacter(), c.joinsOldEntries(), c.joinsOldList(), c.fix.onlyRespells(c.in, c.written), c.fix.isSpokenOf(l), c.fix.isOutOfReach(c.function()), aboutTests.MatchString(l.value) && !c.isWhole && (!c.isTraced() || !c.comparesParameter()):
		return true
	case slices.ContainsFunc(c.inputs, c.reckonsWith), (l.rarity() < rare || !c.isCompared()) && c.isOneOfMany():
		return true
	case !l.isString:
		// A test of a bound has the bound.
		isBound := isOrdered.MatchString(c.lead()) && !both.MatchString(c.code())
		return isBound || !c.isCompared() && (l.rarity() == common || indexed.MatchString(c.lead()) || measured.MatchString(c.lead()))
	}
	// A message is no part of a choice.
	return !c.isCompared() && wording.MatchString(l.value) && strings.Count(l.value, " ") > 2 || !c.keyed && (!c.isChoice() && complains.MatchString(c.code()) || !c.isCompared() && complains.MatchString(c.lead()+`"`))
}

// isACharacter reports whether a value is one that code meets as it goes through a text: a sign in an input, or a letter in a scanner.
func (c clue) isACharacter() bool {
	if oneLetter.MatchString(c.value.value) {
		return readsCharacters.MatchString(operand.FindString(c.lead()))
	}
	return c.value.isString && len(c.value.value) == 1 && !digits.MatchString(c.value.value) && (!c.isWhole || strings.HasSuffix(c.lead(), "("))
}

// joinsOldEntries reports whether a clue's line chooses nothing, and has the very form of several old ones round it.
func (c clue) joinsOldEntries() bool {
	const reach, several = 400, 3
	src := c.in
	near := src.linesAround(c.line, reach)
	alike := slices.DeleteFunc(src.lines(near), func(line span) bool { return squash(line.of(src.bare)) != squash(c.code()) || c.fix.isNew(src, line) })
	return len(alike) >= several && !c.isChoice() && !c.value.hasDigits()
}

// joinsOldList reports whether a value is the one new word among several old ones on its line.
func (c clue) joinsOldList() bool {
	const several = 4
	others := slices.DeleteFunc(c.in.valuesIn(c.line), func(l literal) bool { return l == c.written || !l.isString })
	return c.value.isString && c.value.rarity() == named && len(others) >= several && !slices.ContainsFunc(others, func(l literal) bool { return !c.fix.wasThere(c.in, l) })
}

// wasThere reports whether a value only lies on a line that was edited: its file has it no more often than before.
func (s *search) wasThere(in *source, value literal) bool {
	count := func(src *source) int {
		return len(slices.DeleteFunc(src.valuesIn(src.whole()), func(l literal) bool { return l.value != value.value }))
	}
	return slices.ContainsFunc(s.files, func(f file) bool { return f.now == in && count(f.now) <= count(f.was) })
}

// isOfAnAlphabet reports whether a value is one of many single letters on its line, as the vowels are.
func (c clue) isOfAnAlphabet() bool {
	const many = 5
	letters := slices.DeleteFunc(c.in.valuesIn(c.line), func(l literal) bool { return !oneLetter.MatchString(l.value) })
	return len(letters) >= many && slices.Contains(letters, c.value)
}

// isOutOfReach reports whether a function is new, and neither the product nor a failing test calls it.
func (fix *smallFix) isOutOfReach(b block) bool {
	if b.in == nil || !fix.isNewFunction(b) || b.isRegistered() || len(fix.tasks) == 0 {
		return false
	}
	return !slices.ContainsFunc(fix.failing, func(t testPart) bool { return hasWord(t.in.bare, b.name) }) &&
		!slices.ContainsFunc(fix.files, func(f file) bool {
			return f.now != b.in && hasWord(f.now.bare, b.name) || hasWord(b.in.bare[:b.start]+b.in.bare[b.end:], b.name)
		})
}

// reckonsWith reports whether a branch adds or takes away a number.
func (b branch) reckonsWith(number literal) bool {
	return slices.ContainsFunc(b.in.literalsIn(b.result), func(l literal) bool {
		return !l.isString && l.value == number.value && l.rarity() > common && isStep.MatchString(b.in.bare[b.in.lineAt(l.start).start:l.start])
	})
}

var (
	imports     = lazyre.MustCompile(`^\s*(import|from|use|export .* from)\b|\brequire\(|^\s*(\w+ )?" *";?\s*$`)
	setsVersion = lazyre.MustCompile(`(?i)version_*(: [\w&]+)? ?[:=] ?$`)
	// operand matches the last part of a condition.
	operand   = lazyre.MustCompile(`[^&|]*$`)
	isOrdered = lazyre.MustCompile(`[^=-][<>]=? $`)
	oneLetter = lazyre.MustCompile(`^[a-zA-Z]$`)
	// readsCharacters matches code that goes through a text one character at a time, to which a letter is no name.
	readsCharacters = lazyre.MustCompile(`(?i)\b(c|r|ch\w?|\w*(char|rune|byte\b|letter|flag|peek|next|unit|type|mode|format|verb|escape)\w*|case)\b|\w\[\w[^\]:]*\] *[=!]=`)
)

// trace looks for a value in the failing tests: whole, as a part, as a name, as a length, or word by word.
func (fix *smallFix) trace(b branch, l literal) clue {
	ways := []func(testPart) []literal{
		func(t testPart) []literal { return t.whole(l) },
		func(t testPart) []literal { return t.holding(l) },
		func(t testPart) []literal { return t.mentioning(l.value) },
		func(t testPart) []literal {
			if !slices.Contains(b.lengths, l) {
				return nil
			}
			return t.ofLength(l)
		},
		func(t testPart) []literal { return t.withWords(l.plainWords()) },
		func(t testPart) []literal { return fix.borrowedFrom(t, l) },
	}
	for i, way := range ways {
		for _, t := range fix.failing {
			if places := way(t); len(places) > 0 {
				return clue{branch: b, value: l, test: t, place: places[0], isWhole: i == 0, fix: fix}
			}
		}
	}
	return clue{branch: b, value: l, fix: fix}
}

func (c clue) isTraced() bool { return c.test.in != nil }

// borrowedFrom returns the places in a test's data of a word that a string has, and that the product had no use for.
func (s *search) borrowedFrom(t testPart, l literal) []literal {
	for _, word := range l.plainWords() {
		isTelling := l.isString && strings.Trim(word, "01") != "" && (len(word) > 2 || !identifier.MatchString(word) && len(word) > 1)
		if places := t.withWords([]string{word}); isTelling && len(places) > 0 && s.isUnheardOf(literal{value: word}) {
			return places
		}
	}
	return nil
}

// ofLength returns the test's strings that are as long as a number says.
func (t testPart) ofLength(number literal) []literal {
	n, _ := strconv.Atoi(number.value) // what is no number is no string's length
	return slices.DeleteFunc(slices.Clone(t.literals), func(l literal) bool {
		return !l.isString || len(l.key()) != n && utf8.RuneCountInString(l.key()) != n
	})
}

// withWords returns the test's literals that have one of some words, if it has them all. A short word is in many a longer one by chance.
func (t testPart) withWords(words []string) (found []literal) {
	for _, word := range words {
		holders := t.where(word, func(key string) bool {
			return (len(word) > 2 || !isPlain(word)) && strings.Contains(strings.ToLower(key), word) || slices.Contains(lowerWords(key), word)
		})
		if len(holders) == 0 {
			return nil
		}
		found = append(found, holders...)
	}
	return found
}

func isPlain(text string) bool { return len(text) == utf8.RuneCountInString(text) }
