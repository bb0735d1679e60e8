package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

// newParts returns what has been put into a string that was there, or else the string, its alternatives and those that it quotes.
// Each keeps the place of the whole.
func (fix *smallFix) newParts(in *source, l literal) []literal {
	const mostAlternatives = 8
	for _, old := range fix.lostStrings(in) {
		middle := withoutSharedEnds(l.value, old.value)
		if keepsMost := 3*(len(l.value)-len(middle)) >= 2*len(old.value); keepsMost && l.isString {
			l.value = middle
			break
		}
	}
	if spelt := decodeEscapes(l.value); isLetterOrEmoji.MatchString(spelt) {
		l.value = spelt
	}
	parts := []literal{l}
	for _, m := range quotedInTemplate.FindAllStringSubmatch(l.value, mostAlternatives) {
		parts = append(parts, literal{l.span, m[1], true})
	}
	if alternatives := strings.Split(l.value, "|"); len(alternatives) > 1 && len(alternatives) <= mostAlternatives {
		for _, one := range alternatives {
			parts = append(parts, literal{l.span, one, true})
		}
	}
	return parts
}

// onlyRespells reports whether a pattern has taken the place of one with the same words.
func (fix *smallFix) onlyRespells(in *source, l literal) bool {
	return hasClass.MatchString(l.value) && len(l.plainWords()) > 0 && slices.ContainsFunc(fix.lostStrings(in), func(old literal) bool { return slices.Equal(old.plainWords(), l.plainWords()) })
}

// lostStrings returns the first few long strings that a file had, and has no more.
func (fix *smallFix) lostStrings(in *source) []literal {
	const shortest = 8
	if _, known := fix.lost[in]; !known {
		was := fix.files[slices.IndexFunc(fix.files, func(f file) bool { return f.now == in })].was
		gone, _, _ := pairOff(was.valuesIn(was.whole()), in.valuesIn(in.whole()), func(l literal) string { return l.value })
		fix.lost[in] = firstFew(slices.DeleteFunc(gone, func(l literal) bool { return len(l.value) < shortest }))
	}
	return fix.lost[in]
}

var (
	isLetterOrEmoji = lazyre.MustCompile(`[^\PL\x00-\x7f]|[\x{1F300}-\x{1FAFF}]`)
	// quotedInTemplate matches a string in the code that a template holds. Its group is the text.
	quotedInTemplate = lazyre.MustCompile(`[(,] ?'([^'{}]+)'[,)]`)
)

// withoutSharedEnds returns a text without the start and the end that another has too.
func withoutSharedEnds(text, other string) string {
	a, b := []rune(text), []rune(other)
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return string(a)
}
