package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

// A block is a function, a class or a test. It starts with its decorators, and its body at open.
type block struct {
	span
	in   *source
	name string
	// head is where it is declared.
	head, open int
}

func (s *source) functions() []block { return s.blocks(s.lang.Function) }

func (b block) body() span { return span{b.open, b.end} }

func (b block) comments() string { return b.in.commentsIn(b.body()) }

var docstring = lazyre.MustCompile(`^\s*[ru]?" *"`)

// statements returns the body without its docstring.
func (b block) statements() span {
	return span{b.open + len(docstring.FindString(b.body().of(b.in.bare))), b.end}
}

func (b block) docstring() string { return b.in.text[b.open:b.statements().start] }

// plainBody returns the statements without their closing brace.
func (b block) plainBody() string { return strings.Trim(b.statements().of(b.in.bare), " \t\n}") }

var declaresClass = lazyre.MustCompile(`\b(?:class|impl(?: \w+ for)?) (\w+)`)

// class returns the class that a function is in, or the zero block.
func (b block) class() block { return innermost(b.in.blocks(declaresClass), b.head) }

var inherits = lazyre.MustCompile(`\b(extends|implements|for)\b|\(\w`)

// hasParent reports whether a class takes its methods' forms from another type.
func hasParent(c block) bool { return c.in != nil && inherits.MatchString(c.in.bare[c.head:c.open]) }

// isOfProtocol reports whether a method is of a Python class that only says what others must have.
func (b block) isOfProtocol() bool {
	if !strings.Contains(b.in.bare[:b.start], "Protocol") {
		return false
	}
	c := b.class()
	return c.in != nil && hasWord(b.in.bare[c.head:c.open], "Protocol")
}

// startsObject reports whether a function is a constructor.
func startsObject(b block) bool {
	return strings.Contains(b.name, "init") || b.name == "constructor" || b.name == b.class().name
}

var plainDecorator = lazyre.MustCompile(`@(classmethod|staticmethod|\w*property|Deprecated)|#\[(inline|must_use|cfg|doc|allow|deprecated).*`)

// isRegistered reports whether a function is marked as one that other code calls, which then sets its form.
func (b block) isRegistered() bool {
	return strings.TrimSpace(plainDecorator.ReplaceAllString(b.in.bare[b.start:max(b.start, b.in.lineAt(b.head).start)], "")) != ""
}

func (b block) isMinified() bool {
	const longestLine = 500
	return len(b.in.lineAt(b.head).of(b.in.text)) > longestLine
}

func (b block) isMethod() bool {
	head := b.in.lineAt(b.head).of(b.in.bare)
	return indent(head) > 0 || matches(b.in.lang.Method, head)
}

// hasObject reports whether a function is a method of one object, and not of its type.
func (b block) hasObject() bool {
	head := b.in.bare[b.in.lineAt(b.head).start:b.open]
	return b.isMethod() && !hasWord(head, "static") && (b.in.lang.InlineMark == "" || hasWord(head, "self"))
}

// parameterList returns what a function has between its brackets.
func (b block) parameterList() string {
	if b.in == nil {
		return ""
	}
	head := b.in.bare[b.head:b.open]
	name := max(0, strings.Index(head, b.name))
	open := strings.IndexByte(head[name:], '(')
	if open < 0 { // an arrow function needs no brackets
		return strings.TrimLeft(strings.TrimPrefix(head[name:], b.name), " =:")
	}
	open += b.head + name
	return b.in.bare[open:b.in.closing(open)]
}

// parameters returns the names in a function's list of them, and any types that are not after a colon.
func (b block) parameters() []string {
	return identifier.FindAllString(typeAfterColon.ReplaceAllString(b.parameterList(), ""), -1)
}

var (
	typeAfterColon    = lazyre.MustCompile(`:[^,=]*`)
	defaultOrGeneric  = lazyre.MustCompile(`=[^,]*|\w\([^()]*\)|<([^()]|\([^()]*\))*>|\[[^()]*?\]|\bmut\b|'\w+`)
	givenToAnyHandler = lazyre.MustCompile(`^([cemrtw]|req|request|res|response|ev|event|args|kwargs|cmd|next)$`)
	notAnInput        = lazyre.MustCompile(`^(_|self|cls|this|ctx|context)$`)
	// isBareType matches a type that stands in a list of parameters with no name.
	isBareType = lazyre.MustCompile(`^(string|int|bool|error)$`)
)

// inputs returns the names of a function's parameters, without their types.
func (b block) inputs() (names []string) {
	for parameter := range strings.SplitSeq(defaultOrGeneric.ReplaceAllString(b.parameterList(), ""), ",") {
		words := identifier.FindAllString(typeAfterColon.ReplaceAllString(parameter, ""), -1)
		if b.in.lang.TypeFirst {
			slices.Reverse(words)
		}
		if len(words) > 0 && !notAnInput.MatchString(words[0]) && (!strings.HasSuffix(b.in.path, ".go") || !isBareType.MatchString(words[0])) {
			names = append(names, words[0])
		}
	}
	return names
}

func anyHolds(blocks []block, offset int) bool {
	return slices.ContainsFunc(blocks, func(b block) bool { return b.holds(offset) })
}

// innermost returns the last of some blocks that holds an offset, or the zero block.
func innermost(blocks []block, offset int) (found block) {
	for _, b := range blocks {
		if b.holds(offset) {
			found = b
		}
	}
	return found
}
