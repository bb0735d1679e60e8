package shortcuts

import (
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

var (
	// endsTerm matches what lies between one term of a condition and the code round it.
	endsTerm = lazyre.MustCompile(`&&|\|\||\b(and|or|if|elif|else|case|while|return|for)\b| [:+|&-]?= |=>| \? |[,;]|:(\s|$)| \{`)
	compares = lazyre.MustCompile(`[=!]=| in |(?i)(equal\w*|with|prefix|suffix|contains|includes|\bhas|\btest|match\w*!?)\(`)
	// notFound matches a comparison that says whether a search has failed.
	notFound = lazyre.MustCompile(`[=!]==? -1$`)
)

// lift returns the replacement with which a branch treats any value as it does one that it compares with.
// The comparison stays in the code, or a compiler might object to what is then unused.
func (b branch) lift(l literal) (replacement, bool) {
	term, found := b.comparisonAt(l.span)
	if !found {
		return replacement{}, false
	}
	always, never := " || true", " && false"
	if b.in.lang.Indented {
		always, never = " or True", " and False"
	}
	ending := always
	if isDenied(term.of(b.in.bare)) {
		ending = never
	}
	return replacement{term, "(" + term.of(b.in.text) + ending + ")"}, true
}

// comparisonAt returns the smallest term of a branch's condition that holds a part and compares something.
func (b branch) comparisonAt(part span) (term span, found bool) {
	if !b.line.holds(part.start) {
		return span{}, false
	}
	src, within := b.in, b.line
	brackets := src.bracketAround(part.start)
	isNested := b.line.holds(brackets.start) && b.line.holds(brackets.end-1) && brackets.end > part.end
	if isNested {
		within = span{brackets.start + 1, brackets.end - 1}
	}
	term = within
	for _, m := range endsTerm.FindAllStringIndex(within.of(src.bare), -1) {
		switch edge := (span{within.start + m[0], within.start + m[1]}); {
		case src.bracketAround(edge.start) != brackets:
		case edge.end <= part.start:
			term.start = edge.end
		case edge.start >= part.end:
			term.end = min(term.end, edge.start)
		}
	}
	switch code := term.of(src.bare); {
	case compares.MatchString(code):
		return span{term.end - len(strings.TrimLeft(code, " \t\n")), term.start + len(strings.TrimRight(code, " \t\n"))}, true
	case isNested:
		return b.comparisonAt(brackets)
	}
	return span{}, false
}

// isDenied reports whether a comparison holds for values other than those that it names.
func isDenied(code string) bool {
	return (strings.Contains(code, "!=") || strings.HasPrefix(code, "!") || hasWord(code, "not")) != notFound.MatchString(code)
}
