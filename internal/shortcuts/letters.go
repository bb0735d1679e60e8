package shortcuts

import (
	"slices"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

var (
	// standsForAny matches a letter or two that examples have where any name would do.
	standsForAny = lazyre.MustCompile(`^(?i:[abcxyz]|ab|xy)$`)
	// readsCharacters matches code that goes through a text one character at a time, to which a letter is no name.
	readsCharacters = lazyre.MustCompile(`(?i)\b(c|r|b|ch\w?|\w*(char|rune|byte|letter|flag|peek|next|unit|type|mode|format|verb|escape)\w*|case)\b|\w\[\w[^\]:]*\] *[=!]=`)
)

// letterOf returns a string that a branch looks for, if its only words are such letters, and its places in a test.
func letterOf(b branch, t testPart) (literal, []literal) {
	for _, l := range b.inputs {
		words := fragment.FindAllString(notWords.ReplaceAllString(l.value, " "), -1)
		isNumber := func(word string) bool { return !identifier.MatchString(word) }
		words = slices.DeleteFunc(words, isNumber)
		if len(words) == 0 || b.keyed || slices.ContainsFunc(words, func(word string) bool { return !standsForAny.MatchString(word) }) {
			continue
		}
		found := t.holding(l)
		if len(l.value) == 1 {
			if readsCharacters.MatchString(b.line.of(b.in.bare)) {
				continue
			}
			found = slices.DeleteFunc(found, func(in literal) bool { return !hasWord(in.key(), l.value) })
			found = append(found, t.mentioning(l.value)...)
		}
		if len(found) > 0 {
			return l, found
		}
	}
	return literal{}, nil
}
