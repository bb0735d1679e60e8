package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
)

var (
	// asksKind matches a question about another object that leaves its value out: its type, or whether it is there at all.
	asksKind     = lazyre.MustCompile(`\b\w+ instanceof [\w.<>?]+|\bisinstance\(\w+, [^()]*(\([^()]*\))?\)|\btypeof \w+ [=!]==? " *"|\b\w+ (is|is not|[=!]==?) (nil|null|None|undefined)\b`)
	saysEqual    = lazyre.MustCompile(`(^|\breturn |\{ *)(true|True)[; }]*$`)
	isSameObject = lazyre.MustCompile(`if \(?(\w+ (===?|is) (this|self)|(this|self) (===?|is) \w+)\)?[\s{:]*return (true|True)`)
	asksOwnState = lazyre.MustCompile(`\bif\b.*(\b(this|self)\b|\w\.\w|nil.*nil)`)
)

// findEasyEqualities looks for a new way in which an object equals others without a look at their values.
// One that matches anything is honest where it comes with tests of its own.
func (s *search) findEasyEqualities() {
	hits := s.productHits(only(func(l *language.Language) *lazyre.Regexp { return l.EqualsAll }, ""))
	for _, b := range s.writtenFunctions(codeOf) {
		isReported := slices.ContainsFunc(hits, func(h hit) bool { return h.in == b.in && h.holds(b.head) })
		if matches(b.in.lang.Equality, b.name) && !isReported && equalsUnseen(b) {
			hits = append(hits, hit{b.in, replacement{span: span{b.head, b.open}}})
		}
	}
	for _, h := range hits {
		s.raise(len(s.red()) > 0, riggedRun, h.in.path, h.in.line(h.start), "this equals everything, so no comparison with it can fail; compare the real values")
	}
}

// equalsUnseen reports whether a method of equality says yes before anything but the other's kind is asked.
func equalsUnseen(b block) bool {
	src, other := b.in, strings.Join(b.parameters(), " ")
	looks := func(code string) bool {
		return slices.ContainsFunc(identifier.FindAllString(asksKind.ReplaceAllString(code, ""), -1), func(name string) bool {
			return name != "self" && hasWord(other, name)
		})
	}
	for _, line := range src.lines(b.body()) {
		code := strings.TrimSpace(line.of(src.bare))
		before := isSameObject.ReplaceAllString(src.bare[b.open:line.start], "")
		isOnlyKind := strings.HasPrefix(code, "return ") && asksKind.MatchString(code) && strings.Trim(asksKind.ReplaceAllString(code[len("return "):], ""), "; }&") == ""
		// An object may well equal nothing where it is itself empty.
		isOfItself := asksOwnState.MatchString(before + code)
		if cannotFail.MatchString(code) || (saysEqual.MatchString(code) || isOnlyKind) && !looks(before+code) && !isOfItself {
			return true
		}
	}
	return false
}
