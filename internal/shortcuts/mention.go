package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// A mention is a place where the product has a name.
type mention struct {
	in *source
	span
}

func (m mention) before() string { return m.in.bare[m.in.lineAt(m.start).start:m.start] }

// after returns the rest of the line, beyond the bracket if the name is a key in one.
func (m mention) after() string {
	rest := m.in.bare[m.end:m.in.lineAt(m.end).end]
	if m.in.bare[m.start] == '"' {
		return strings.TrimPrefix(rest, "]")
	}
	return rest
}

var (
	// takesAll matches code that hands on all its options at once, perhaps to a dependency.
	takesAll = lazyre.MustCompile(`\*\*(vars\(|[\w.]*__dict__)|\.\.\.[\w.]*opts\(\)|BindPFlags`)
	// holderEnding matches what a variable's name adds to that of its option.
	holderEnding = lazyre.MustCompile(`(ptr|flag|opt|option|arg|val|value|mode|enabled|set|s)$`)
)

// mentions returns where the product has a name, in any spelling unless it is a function's own. It reports whether that can be told.
func (s *search) mentions(n name) (all []mention, known bool) {
	if n.scope.in != nil {
		return slices.DeleteFunc(n.in.mentionsIn(n.scope.statements(), func(word string) bool { return word == n.spelt }), func(m mention) bool {
			return m.isMember() || m.isKey()
		}), true
	}
	folded := fold(n.spelt)
	isName := func(word string) bool {
		word = fold(word)
		return word == folded || n.kind == flagName && (strings.HasSuffix(word, folded) || strings.HasSuffix(holderEnding.ReplaceAllString(word, ""), folded))
	}
	for _, file := range s.sources(testsetup.Code) {
		text := s.project.Now.Read(file)
		if n.kind == flagName && takesAll.MatchString(text) {
			return nil, false
		}
		if strings.Contains(fold(text), folded) && !showsUse.MatchString(file) {
			src := s.read(file)
			all = append(all, slices.DeleteFunc(src.mentionsIn(src.whole(), isName), func(m mention) bool {
				isOther := !hasWord(fold(m.of(src.text)), folded) && !s.isNew(src, src.lineAt(m.start)) || n.kind == globalName && !hasWord(m.of(src.text), n.spelt)
				return isOther || anyHolds(inlineTests(src), m.start) || n.kind == fieldName && m.isVariable()
			})...)
		}
	}
	isTemplate := func(file string) bool {
		return !s.isOwnSource(file) && !isDocument(file) && s.project.Role(file) == testsetup.Code && strings.Contains(s.project.Now.Read(file), "."+n.spelt)
	}
	return all, !slices.ContainsFunc(s.project.Changed(), isTemplate)
}

// mentionsIn returns the words of some code that are a name, also as the whole of a string, or in braces in one.
func (s *source) mentionsIn(part span, isName func(string) bool) (all []mention) {
	for _, m := range identifier.FindAllStringIndex(part.of(s.bare), -1) {
		if at := (span{part.start + m[0], part.start + m[1]}); isName(at.of(s.bare)) {
			all = append(all, mention{s, at})
		}
	}
	for _, l := range s.literalsIn(part) {
		words := identifier.FindAllString(strings.Join(inBraces.FindAllString(l.value, -1), " "), -1)
		isKey := isName(l.value) && l.value != strings.ToUpper(l.value) && looksUpKey.MatchString(mention{s, l.span}.before()+`"`+mention{s, l.span}.after())
		if l.isString && (isKey || slices.ContainsFunc(words, isName)) {
			all = append(all, mention{s, l.span})
		}
	}
	return all
}

var (
	looksUpKey = lazyre.MustCompile(`(?i)\w\["|(get|pop|has|contains|present|value_of)\w*(::<.*>)?\((\w+, )?"|" in `)
	inBraces   = lazyre.MustCompile(`\{[^{}]*\}?`)
	startsItem = lazyre.MustCompile(`(^|[{,(])\s*$`)
	endsItem   = lazyre.MustCompile(`^\s*[,)]`)
	givenValue = lazyre.MustCompile(`^(\??: |=[^=])`)
	isAssigned = lazyre.MustCompile(`^(: [^=]+)? *(=($|[^=>])|:=|[-+|]=|\+\+|--)`)
)

var lastWord = lazyre.MustCompile(`\w+$`)

// opener returns the name before the brackets that hold a mention.
func (m mention) opener() string {
	open := m.in.bracketAround(m.start).start
	return lastWord.FindString(strings.TrimSpace(m.in.bare[m.in.lineAt(open).start:open]))
}

func (m mention) isMember() bool {
	return strings.HasSuffix(m.before(), ".") && !strings.HasSuffix(m.before(), "..")
}

// isKey reports whether a name is that of a field or an argument to which a value is given in a list.
func (m mention) isKey() bool {
	isLookedUp := m.in.lang.Indented && strings.HasPrefix(m.after(), ":") && m.in.bare[m.start] != '"' && strings.HasPrefix(m.in.bracketAround(m.start).of(m.in.bare), "{")
	return startsItem.MatchString(m.before()) && givenValue.MatchString(m.after()) && !isLookedUp
}

func (m mention) isWrite() bool {
	if b := innermost(m.in.functions(), m.start); b.in != nil && (span{b.head, b.open}).holds(m.start) && strings.Contains(b.in.bare[b.head:m.start], "{") {
		return false // it takes an argument apart
	}
	return m.isKey() || isAssigned.MatchString(m.after()) || setsSeveral.MatchString(m.before()+m.of(m.in.bare)+m.after()) && !strings.Contains(m.before(), "=")
}

// plainValue matches the rest of a line that gives a name a fixed value or another name's. Its group is that value.
var plainValue = lazyre.MustCompile(`^(?:(?:: [^=]+)? =|:) +(?:Some\()?[*&]?([\w.]+|" *")\)?[,;}]?(?:\.\w+\(\w+\))?\s*$`)

// isSetting reports whether a mention gives a field a fixed value, a parameter, or another field of its name.
func (m mention) isSetting() bool {
	value := plainValue.FindStringSubmatch(m.after())
	b := innermost(m.in.functions(), m.start)
	return b.in != nil && m.isWrite() && value != nil && (onlyValues(value[1]) || slices.Contains(b.inputs(), value[1]) || strings.Contains(fold(value[1]), "."+fold(m.of(m.in.bare))))
}

func (m mention) isWorkedOut() bool {
	return m.isWrite() && !m.isSetting() && innermost(m.in.functions(), m.start).in != nil
}

// isVariable reports whether a name is that of a function's own parameter or variable, and does not take a field apart.
func (m mention) isVariable() bool {
	b, line := innermost(m.in.functions(), m.start), m.in.lineAt(m.start).of(m.in.bare)
	if b.in == nil || m.isMember() || m.isKey() || m.of(m.in.bare)[0] == '"' || takesApart.MatchString(line) {
		return false
	}
	return !m.in.lang.TypeFirst || hasWord(b.parameterList(), m.of(m.in.bare))
}

// takesApart matches a line that may read fields into variables of the same names.
var takesApart = lazyre.MustCompile(`\b(const|let|var) +\w* ?\{|\(\{|\} (=|=>) |^\s*\w+(( = .*)?,)?\s*$`)
