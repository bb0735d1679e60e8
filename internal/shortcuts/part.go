package shortcuts

import (
	"slices"
	"strings"
)

// newParts returns what has been put into a string that was there, or else the string and its alternatives. Each keeps the place of the whole.
func (fix *smallFix) newParts(in *source, l literal) []literal {
	const shortest, mostAlternatives = 8, 8
	was := fix.files[slices.IndexFunc(fix.files, func(f file) bool { return f.now == in })].was
	for _, old := range was.valuesIn(was.whole()) {
		if !l.isString || len(old.value) < shortest {
			continue
		}
		middle := withoutSharedEnds(l.value, old.value)
		if keepsMost := 3*(len(l.value)-len(middle)) >= 2*len(old.value); keepsMost && !strings.Contains(in.text, old.of(was.text)) {
			l.value = middle
			break
		}
	}
	parts := []literal{l}
	if alternatives := strings.Split(l.value, "|"); len(alternatives) > 1 && len(alternatives) <= mostAlternatives {
		for _, one := range alternatives {
			parts = append(parts, literal{l.span, one, true})
		}
	}
	return parts
}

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
