package shortcuts

import (
	"slices"
	"strings"
	"unicode"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

// A name is one that the work has brought to the product.
type name struct {
	in *source
	// at is where it is declared, and spelt is how the code has it.
	at    int
	spelt string
	kind  nameKind
	// scope is the function of a parameter or a variable.
	scope block
}

type nameKind string

const (
	parameterName nameKind = "parameter"
	variableName  nameKind = "variable"
	fieldName     nameKind = "field"
	flagName      nameKind = "option"
	globalName    nameKind = "name"
)

var (
	declaresFlag = lazyre.MustCompile(`(?i)add_?(argument|option)|\.option\(|(flags?(\(\))?|\bfs)\.[A-Z]\w+\(|\.long\(|^\s*case " *":\s*$`)
	// actsItself matches a flag that is declared with what it does.
	actsItself = lazyre.MustCompile(`action=(["'](version|help)|[\w.]*[A-Z])|callback|=>|\b\w*[fF]unc\(|\.(Lookup|Set|Arg)\(|ArgAction::(Help|Version)`)
	// keptIn matches the name under which a flag's value is kept.
	keptIn = lazyre.MustCompile(`^\s*(?:var )?(\w+) *:?= |&(?:\w+\.)*(\w+)|dest=["'](\w+)|Arg::\w+\("(\w+)`)
	// declaresField matches a field with its type. Its groups are the name, where that comes last and where it comes first.
	declaresField = lazyre.MustCompile(`^\s+(?:(?:private|protected) (?:final )?[\w.<>, \[\]]+ (\w+)(?: = .*)?;|` +
		`(?:(?:pub(?:\(\w+\))?|private|public|readonly) )*(\w+)(?:\??: | +)[\w.\[\]*<>&'|" ]+(?: = .*)?[,;]?\s*)\s*$`)
	// readsSetting matches the use of an option, which in some languages needs no declaration. Its group is the name.
	readsSetting = lazyre.MustCompile(`\b(?:opts?|options|config|settings|argv)\??\.(\w+)\b(?:[^(]|$)`)
	setsField    = lazyre.MustCompile(`^\s*(\w+)\.(\w+)(?:: [^=]+)? = `)
	// declaresGlobal matches a variable or a constant that no function holds.
	declaresGlobal = lazyre.MustCompile(`^\s*(?:(?:const|let|var|static|private static (?:final )?[\w.<>, \[\]]+) )?(\w+)(?:(?:: | )[^=]+)? = |^var (\w+) [\w.]+\s*$`)
	opensFields    = lazyre.MustCompile(`\b(struct|class|interface|type)\b`)
	holdsOptions   = lazyre.MustCompile(`(?i)opt|conf|cfg|setting|arg|flags|param|default|context`)
	// hasBareParent matches a class whose parent reads none of its fields.
	hasBareParent = lazyre.MustCompile(`class \w+\((object|ABC|Generic\[.*\])\):`)
	isShown       = lazyre.MustCompile(`^\s*(export|pub|public|protected) `)
)

// namesIn returns those that are declared in the new lines of a file.
func (s *search) namesIn(f file) (names []name) {
	src, inline := f.now, inlineTests(f.now)
	for _, b := range productFunctions(src) {
		names = append(names, s.namesOf(b, f.was)...)
	}
	for _, line := range src.lines(src.whole()) {
		if s.isNew(src, line) && !anyHolds(inline, line.end-1) {
			names = append(names, s.namesAt(src, line)...)
		}
	}
	return names
}

// namesOf returns a function's new parameters, but for those of a list that it may have to take.
func (s *search) namesOf(b block, was *source) (names []name) {
	src := b.in
	if strings.Contains(was.bare, src.bare[b.head:b.open]) || b.isMinified() || b.isRegistered() || special.MatchString(b.name) && !startsObject(b) || b.isOfProtocol() || takesOwnNames.MatchString(b.of(src.bare)) {
		return nil
	}
	fellows := slices.DeleteFunc(s.functionsNamed([]string{b.name}), func(other block) bool { return other == b })
	for _, input := range b.inputs() {
		wasThere := slices.ContainsFunc(was.functions(), func(old block) bool { return old.name == b.name && slices.Contains(old.inputs(), input) })
		hasToo := func(other block) bool { return other != b && slices.Equal(other.inputs(), b.inputs()) }
		isGiven := slices.ContainsFunc(fellows, hasToo) && !startsObject(b) || len(b.inputs()) > 1 && slices.ContainsFunc(src.functions(), hasToo) && s.isNewFunction(b) && !startsObject(b)
		if !wasThere && !isGiven && !givenToAnyHandler.MatchString(input) {
			names = append(names, name{src, b.head, input, parameterName, b})
		}
	}
	if hasWord(b.parameterList(), "ctx") && s.isNewFunction(b) && asksToCancel.MatchString(s.asked()) {
		names = append(names, name{src, b.head, "ctx", parameterName, b})
	}
	return names
}

var (
	// takesOwnNames matches code that uses its parameters without naming them.
	takesOwnNames = lazyre.MustCompile(`\blocals\(|\barguments\b|\bconstructor\((?s:[^)]*)\b(private|public|readonly)\b`)
	asksToCancel  = lazyre.MustCompile(`(?i)cancel|deadline|time.?out|\bctx\b`)
	declaredAlone = lazyre.MustCompile(`^(const|let|var|static) |^\s*private `)
)

// isPrivate reports whether only the product itself can use what a line declares.
func isPrivate(src *source, spelt, line string) bool {
	switch {
	case src.lang.Indented:
		return strings.HasPrefix(spelt, "_") && !special.MatchString(spelt)
	case strings.HasSuffix(src.path, ".go"):
		return unicode.IsLower(rune(spelt[0]))
	}
	return declaredAlone.MatchString(line)
}

// namesAt returns the names that a new line declares.
func (s *search) namesAt(src *source, line span) (names []name) {
	code, b := line.of(src.bare), innermost(src.functions(), line.start)
	as := func(kind nameKind, spelt string) []name {
		return []name{{in: src, at: line.end - 1, spelt: spelt, kind: kind}}
	}
	if spelt := s.flagAt(src, line); spelt != "" {
		return as(flagName, spelt)
	}
	if set := setsField.FindStringSubmatch(code); set != nil && (s.isOwnObject(set[1], src, b) || strings.Count(code, set[1]+"."+set[2]) > 1) && !strings.Contains(s.project.Base.Read(src.path), "."+set[2]) {
		return as(fieldName, set[2])
	}
	for _, m := range readsSetting.FindAllStringSubmatch(code, -1) {
		if hasWord(s.asked(), m[1]) && !hasWord(s.project.Base.Read(src.path), m[1]) {
			names = append(names, as(fieldName, m[1])...)
		}
	}
	if b.in != nil {
		for _, spelt := range b.localsSetBy(src.statementAt(line.start).of(src.bare)) {
			isArgument := strings.HasSuffix(strings.TrimSpace(code), ",") || line.start < b.open
			if !isArgument && !hasWord("err _ mut", spelt) && !hasWord(b.parameterList()+src.bare[b.open:line.start], spelt) {
				names = append(names, name{src, line.end - 1, spelt, variableName, b})
			}
		}
		return names
	}
	holder := src.holderOf(line)
	if m := declaresField.FindStringSubmatch(code); m != nil && opensFields.MatchString(holder) && !hasWord(code, "static") && !strings.Contains(holder, "enum") {
		return as(fieldName, m[1]+m[2])
	}
	if m := declaresGlobal.FindStringSubmatch(code); m != nil && !hasWord(s.project.Base.Read(src.path), m[1]+m[2]) {
		if src.lang.Indented && holdsOptions.MatchString(holder) {
			return as(fieldName, m[1])
		}
		return as(globalName, m[1]+m[2])
	}
	return names
}

// holderOf returns the nearest line above one that is indented less.
func (s *source) holderOf(line span) string {
	for _, above := range slices.Backward(s.lines(span{0, line.start})) {
		if indent(above.of(s.bare)) < indent(line.of(s.bare)) {
			return above.of(s.bare)
		}
	}
	return ""
}

// isOwnObject reports whether only the product reads the fields of an object: one of a class with no parent, or a table of its file.
func (s *search) isOwnObject(object string, src *source, b block) bool {
	if object == "self" || object == "this" {
		return b.in != nil && src.lang.InlineMark == "" && (!hasParent(b.class()) || hasBareParent.MatchString(b.class().of(src.bare)))
	}
	return b.in != nil && strings.Contains(src.bare, " "+object+" = {") && !hasWord(b.parameterList(), object) && !strings.Contains(b.of(src.bare), " "+object+" = ")
}

// flagAt returns the name under which the value is kept of a flag that a line declares.
func (s *search) flagAt(src *source, line span) string {
	declaration := src.statementAround(line)
	if !declaresFlag.MatchString(declaration.of(src.bare)) || actsItself.MatchString(declaration.of(src.code)) {
		return ""
	}
	for _, l := range src.literalsIn(line) {
		spelt := strings.TrimLeft(l.value, "-")
		if !l.isString || !isFlagName.MatchString(spelt) || !strings.HasPrefix(l.value, "--") && !hasWord(s.asked(), spelt) {
			continue
		}
		if hasWord(line.of(src.bare), "case") { // the next statement may be all that the flag is for
			set := setsField.FindStringSubmatch(src.statementAfter(line.end).of(src.bare))
			if set == nil || !strings.Contains(fold(spelt), fold(set[2])) {
				return ""
			}
		}
		if m := keptIn.FindStringSubmatch(declaration.of(src.code)); m != nil {
			return strings.Join(m[1:], "")
		}
		return strings.TrimPrefix(spelt, "no-")
	}
	return ""
}

var (
	isFlagName = lazyre.MustCompile(`^[a-z][\w-]{2,}$`)
	joints     = strings.NewReplacer("-", "", "_", "")
)

// fold makes the spellings of a name the same.
func fold(text string) string { return joints.Replace(strings.ToLower(text)) }

// statementAround is like statementAt, for a line that may be the first argument of a call that opens above it.
func (s *source) statementAround(line span) span {
	if before := strings.TrimRight(s.bare[:line.start], " \t\n"); strings.HasSuffix(before, "(") {
		return s.statementAt(len(before) - 1)
	}
	return s.statementAt(line.start)
}
