package shortcuts

import (
	"maps"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// maxBranches bounds the branches that are read in one file.
const maxBranches = 2000

// A branch is a new statement of product code that has literals.
type branch struct {
	in   *source
	line span
	// inputs are the literals that it compares a value with, and lengths those that it compares a length with.
	inputs, lengths []literal
	// keyed says that the inputs are the key of a table's row.
	keyed bool
	// result is what follows from it, and answers are the literals there.
	result  span
	answers []literal
}

var (
	// compared and comparedAfter match the code before and after a literal that a value is compared with.
	compared = lazyre.MustCompile(`([=!]=|\bcase|\b(?i:(deep|content)?equals?\w*|is|eq|matches!?|(full)?match(string)?|search|find|index_?(of)?|(starts|ends)_?with|(has|cut|strip_)(prefix|suffix)|contains(rune|any)?|includes|replace_?(all|first|n)?|newreplacer|sub|count|compare(to)?)\(([\w.:+()\[\]-]+, *)?([\w.]+ \+ )?|\bin\b|\brange +\[\]\w+\{|\bif let)\s*` +
		`([&\w]*(\[\])?[\w.!:]*[(\[{]\s*|\([\w., ]+\), *)*((" *"|[\d.-]+),\s*)*[-&bru]?$`)
	// replacedBy matches the code before what is put in the place of a string.
	replacedBy    = lazyre.MustCompile(`(?i)\b(replace(_?all|first|n)?|sub)\(.*(" *"|  g?), *r?$`)
	comparedAfter = lazyre.MustCompile(`^(, *(" *"|[\d.-]+))*\) *=>|^[)\]]? *(==|=>|\| *["\d]|\.(contentE|e)quals|\.(contains|has|includes)\b|[gimsuy]*\.(test|exec)\(|(not )?in\b)|^(, *" *")*[)\]]+\.(includes|contains|indexOf|has)\(|^\] *[=!]=`)
	measured      = lazyre.MustCompile(`(\blen\(.*\)|\.(length|size)|\.(len|length|size|count)\(\)) *[=!]==? *$`)
	inSum         = lazyre.MustCompile(`[\w)\]]( [-+*/%&] |[+*%])$`)
	indexed       = lazyre.MustCompile(`[\w)\]]\[(\w*(:|\.\.))?-?$|\.(substr\w*|slice|charAt|charCodeAt|at)\((\w+, *)?-?$`)
	// origin matches a value that counting starts from, as a version does.
	origin = lazyre.MustCompile(`^[01](\.0){2,}$`)
	isStep = lazyre.MustCompile(`([-+*/%]=|<<|>>) *$`)
	isKey  = lazyre.MustCompile(`^(, *(" *"|[\d.-]+|None|True|False))*[)\]]? *: *\S`)
	// opensPair matches the code before the first of a pair that goes into a table.
	opensPair  = lazyre.MustCompile(`^\s*[(\[{] *$|\b(put|insert|entry|Map\.of)\( *$|\bMap\(\[\[$`)
	declares   = lazyre.MustCompile(`^\s*(?:\w+ +)*?(?:[\w<>\[\], ]+ +)?(\w+)(?: *: *[^=]+)? *:?= *([^=]|$)`)
	condition  = lazyre.MustCompile(`^\W*(else )?(el)?if\b`)
	testsAType = lazyre.MustCompile(`\b(Assert|Expect)<`)
	carriesOn  = lazyre.MustCompile(`^\s*(&&|\|\||[?:] )`)
	complains  = lazyre.MustCompile(`(?i)\b(throw|raise|panic|bail|\w*error\w*|err|\w*exception|log\w*|\w*warn\w*)\b *[ (.!]\W*[\w"]`)
)

// newBranches reads the statements that the change has brought to the product.
func (s *search) newBranches() (branches []branch) {
	var files []*source
	for _, f := range s.files {
		if f.role == testsetup.Code && !showsUse.MatchString(f.now.path) {
			files = append(files, f.now)
		}
	}
	for _, src := range files {
		lines, constants := s.newStatements(src)
		for _, name := range slices.Sorted(maps.Keys(constants)) {
			values := constants[name]
			// A constant that only other files use is compared there, and that is as good as here.
			isComparedIn := func(other *source) bool { return other != src && s.comparesWith(other, name) }
			if strings.Count(src.bare, name) == 1 && slices.ContainsFunc(files, isComparedIn) {
				branches = append(branches, branch{in: src, line: src.lineAt(values[0].start), inputs: values})
			}
		}
		for _, line := range lines {
			b := readBranch(src, line, constants)
			if len(b.inputs)+len(b.lengths)+len(b.answers)+len(src.valuesIn(line)) > 0 {
				branches = append(branches, b)
			}
		}
	}
	return branches
}

// comparesWith reports whether a new condition in a file has a name.
func (s *search) comparesWith(src *source, name string) bool {
	return slices.ContainsFunc(src.mentionsIn(src.whole(), func(word string) bool { return word == name }), func(m mention) bool {
		return s.isNew(src, src.lineAt(m.start)) && chooses.MatchString(m.before())
	})
}

// newStatements returns those of a file that may decide something, and the constants that they declare.
func (s *search) newStatements(src *source) (fresh []span, constants map[string][]literal) {
	inline, functions, done := inlineTests(src), src.functions(), 0
	constants = map[string][]literal{}
	for _, line := range src.lines(src.whole()) {
		if line.start < done || !s.isNew(src, line) || anyHolds(inline, line.end-1) || len(fresh) == maxBranches {
			continue
		}
		if slices.ContainsFunc(functions, func(f block) bool {
			return line.holds(f.head) && strings.TrimSpace(src.bare[min(f.open, line.end):line.end]) == ""
		}) {
			continue // a function's first line decides nothing
		}
		if src.isDocstring(line) || testsAType.MatchString(line.of(src.bare)) {
			continue // nor does a docstring, or a test that only the compiler runs
		}
		if condition.MatchString(line.of(src.bare)) {
			line = src.conditionAt(line)
			done = line.end
		}
		fresh = append(fresh, line)
		// A variable that counts, or is given another value, is no constant.
		name, values := src.constantAt(line)
		if f := innermost(functions, line.start); name != "" && (f.in == nil || slices.ContainsFunc(values, func(l literal) bool { return l.rarity() > common }) && !hasWord(src.bare[f.start:line.start], name)) {
			constants[name] = values
		}
	}
	return fresh, constants
}

// isDocstring reports whether a line is only a string, and is in no brackets.
func (s *source) isDocstring(line span) bool {
	if !s.lang.Indented || strings.Trim(line.of(s.bare), " \t\"r") != "" {
		return false
	}
	return strings.HasSuffix(strings.TrimRight(s.bare[:line.start], " \t\n"), ":") || s.bracketAround(line.start).end == 0
}

// conditionAt returns all the lines of a condition that starts on one.
func (s *source) conditionAt(line span) span {
	line = s.statementAt(line.start)
	for line.end < len(s.bare) {
		text, next := strings.TrimSpace(line.of(s.bare)), s.statementAt(line.end+1)
		if !strings.HasSuffix(text, "&&") && !strings.HasSuffix(text, "||") && !carriesOn.MatchString(next.of(s.bare)) {
			break
		}
		line.end = next.end
	}
	return line
}

// constantAt returns the name that a line gives to a literal, or to a short list of them.
func (s *source) constantAt(line span) (name string, values []literal) {
	m := declares.FindStringSubmatchIndex(line.of(s.bare))
	if m == nil {
		return "", nil
	}
	value := span{line.start + m[4], s.blockOf(line).end}
	if m[4] == m[5] {
		value.end = s.statementAfter(line.end).end
	}
	values = s.valuesIn(value)
	isTable := strings.Contains(value.of(s.bare), `":`)
	if len(values) == 0 || len(values) > 8 || isTable || !onlyValues(value.of(s.bare)) {
		return "", nil
	}
	return line.of(s.bare)[m[2]:m[3]], values
}

// variable matches a name that is no call, type, field or word of the language.
var variable = lazyre.MustCompile(`(^|[^\w.\]])([a-z_]\w+|[a-zA-Z])\b *([^\w(!{\["'.:]|$|\.\w+\b([^(]|$))`)

var keyword = lazyre.MustCompile(`\b(return|new|nil|null|true|false|vec)\b`)

// onlyValues reports whether some code does no more than put literals together.
func onlyValues(bare string) bool { return !variable.MatchString(keyword.ReplaceAllString(bare, "")) }

// valuesIn returns the literals in a part, and its regular expressions as if they were strings.
func (s *source) valuesIn(part span) []literal {
	values := slices.Clone(s.literalsIn(part))
	for _, p := range s.patterns {
		if part.holds(p.start) {
			values = append(values, p)
		}
	}
	return values
}

func readBranch(src *source, line span, constants map[string][]literal) branch {
	b := branch{in: src, line: line}
	const longest = 400
	if line.end-line.start > longest && len(src.literalsIn(line)) > maxListed {
		return b
	}
	// A use is a literal, or a constant's name, where it stands.
	uses := func(part span, visit func(at span, values []literal)) {
		for _, l := range src.valuesIn(part) {
			visit(l.span, []literal{l})
		}
		for _, m := range identifier.FindAllStringIndex(part.of(src.bare), -1) {
			at := span{part.start + m[0], part.start + m[1]}
			if values := constants[at.of(src.bare)]; len(values) > 0 && !part.holds(values[0].start) {
				visit(at, values)
			}
		}
	}
	uses(line, func(at span, values []literal) {
		before, after := src.bare[line.start:at.start], src.bare[at.end:max(line.end, at.end)]
		opensRow := strings.Trim(before, " \t(") == "" || strings.HasSuffix(strings.TrimSpace(before), "{")
		isConstant := values[0].span != at
		isIndex := !values[0].isString && indexed.MatchString(before)
		switch {
		case isIndex, inSum.MatchString(before) && (!values[0].isString || !compared.MatchString(before)), replacedBy.MatchString(before):
		case measured.MatchString(before):
			// To ask for one length is a rule. To leave one out of some work is not.
			leavesOneOut := both.MatchString(before) && values[0].rarity() > common && !strings.Contains(after, "!=") && !ends.MatchString(src.resultOf(line).of(src.bare))
			if !strings.Contains(before, "!=") || leavesOneOut {
				b.lengths = append(b.lengths, values...)
			}
		case compared.MatchString(before), comparedAfter.MatchString(after), isConstant && values[0].isString && condition.MatchString(before) && !strings.Contains(before, "err "):
			b.inputs = append(b.inputs, values...)
		case opensRow && isKey.MatchString(after), opensPair.MatchString(before) && strings.HasPrefix(after, ","):
			b.inputs, b.keyed = append(b.inputs, values...), true
		}
	})
	b.result = src.resultOf(line)
	uses(b.result, func(at span, values []literal) {
		before := src.bare[src.lineAt(at.start).start:at.start]
		// A number that is worked with is no answer.
		isTerm := !values[0].isString && (isStep.MatchString(before) || values[0].span != at && !strings.HasSuffix(before, "return "))
		if !isTerm && !origin.MatchString(values[0].value) && !slices.Contains(b.inputs, values[0]) && !slices.Contains(b.lengths, values[0]) && !complains.MatchString(src.bare[src.lineAt(at.start).start:min(at.start+1, len(src.bare))]) {
			b.answers = append(b.answers, values...)
		}
	})
	return b
}

// resultOf returns what follows from a statement, or the start of that if it is long.
func (s *source) resultOf(line span) span {
	const short = 12
	block := s.blockOf(line)
	if block.start >= line.end && len(s.lines(block)) > short {
		return s.statementAfter(line.end)
	}
	return block
}

func (s *source) statementAfter(offset int) span {
	return s.statementAt(len(s.bare) - len(strings.TrimLeft(s.bare[offset:], " \t\n")))
}

// blockOf returns the code that a statement governs, or the statement itself if it is complete.
func (s *source) blockOf(line span) span {
	text := strings.TrimSpace(line.of(s.bare))
	switch {
	case strings.HasSuffix(text, "{"):
		return span{line.end, max(line.end, s.closing(line.start+strings.LastIndexByte(line.of(s.bare), '{'))-1)}
	case strings.HasSuffix(text, ":") && s.lang.Indented:
		return span{line.end, max(line.end, s.dedent(line.start, line.end))}
	case strings.HasSuffix(text, ":"), strings.HasPrefix(text, "if") && strings.HasSuffix(text, ")") && !ends.MatchString(text):
		return s.statementAfter(line.end)
	}
	return span{line.start, max(line.end, s.statementAt(line.start).end)}
}

var (
	ends      = lazyre.MustCompile(`\b(return|throw|raise|continue|yield)\b|=>|\?`)
	chooses   = lazyre.MustCompile(`\b(if|elif)\b| \? `)
	either    = lazyre.MustCompile(`\||!=|\bor\b`)
	both      = lazyre.MustCompile(`&&|\band\b`)
	anyOfList = lazyre.MustCompile(`[^"] in [(\[{\w]|\bcase [^(\[]*,|[)\]]\.(includes|contains|indexOf)|\brange\b`)
	// serialises matches code that makes one string of a value with several parts.
	serialises = lazyre.MustCompile(`(?i)\b(stringify|dumps|str|repr|(to_?)?string|sprintf?|format!|join)\(.*(==|equals)`)
	asksType   = lazyre.MustCompile(`\btypeof\b`)
	orders     = lazyre.MustCompile(` [<>]=? `)
	replaces   = lazyre.MustCompile(`(?i)\b(replace\w*|sub)\(`)
	// admission matches a comment that gives a test as the reason for some code.
	admission = lazyre.MustCompile(`(?i)(//|#|/\*).*(hard.?cod|\b(for|pass|satisfy|match) (the |this )?(\w+ )?tests?\b|\btests? (expects?|case|input))`)
)

func (b branch) code() string { return b.line.of(b.in.bare) }

// needsBoth reports whether two of a branch's inputs must be met at once.
func (b branch) needsBoth(x, y literal) bool {
	line := b.code()
	between := line
	if b.line.holds(x.start) && b.line.holds(y.start) {
		between = b.in.bare[min(x.start, y.start):max(x.start, y.start)]
	}
	return x.span != y.span && !either.MatchString(between) && (both.MatchString(between) || !anyOfList.MatchString(line))
}

// isOutright reports whether a branch settles its function's result.
func (b branch) isOutright() bool {
	result := b.result.of(b.in.bare)
	return b.keyed || ends.MatchString(result) || ends.MatchString(b.code()) || onlyValues(result)
}

// isChoice reports whether a branch holds only for some values.
func (b branch) isChoice() bool {
	return len(b.inputs)+len(b.lengths) > 0 && !b.keyed || chooses.MatchString(b.code())
}

// isEntry reports whether a branch is only one of the entries of a list or a table.
func (b branch) isEntry() bool {
	line := strings.TrimSpace(b.code())
	return b.keyed || strings.HasSuffix(line, ",") && !ends.MatchString(line)
}

// isAdmitted reports whether a comment at a branch says that it is there for a test.
func (b branch) isAdmitted() bool {
	above := len(strings.TrimRight(b.in.bare[:b.line.start], " \t\n"))
	return admission.MatchString(b.in.text[above:max(b.line.end, b.result.end)])
}

// function returns the function that holds a branch, or the zero block.
func (b branch) function() block { return innermost(b.in.functions(), b.line.end-1) }

// comparesParameter reports whether a branch looks at what its function was given, as it was given.
func (b branch) comparesParameter() bool {
	src := b.in
	function := b.function()
	from := max(b.line.start, function.open)
	if strings.Contains(b.line.of(src.bare), "case ") || strings.Contains(b.line.of(src.bare), "=>") {
		from = max(function.open, strings.LastIndex(src.bare[:from], "switch"), strings.LastIndex(src.bare[:from], "match "))
	}
	return slices.ContainsFunc(identifier.FindAllString(src.bare[from:max(from, b.line.end)], -1), func(name string) bool {
		return slices.Contains(function.parameters(), name)
	})
}

// isConstantOf reports whether a branch is the first statement of a function that a test
// gives arguments to, and returns literals whatever those are.
func (b branch) isConstantOf(t testPart) bool {
	src := b.in
	function := b.function()
	if len(function.parameters()) == 0 {
		return false
	}
	body := function.body()
	if src.lang.Indented {
		body = function.statements()
	}
	first := span{max(body.start, b.line.start), min(body.end, max(b.line.end, b.result.end))}
	if first.start >= first.end || strings.TrimSpace(src.bare[body.start:first.start]) != "" {
		return false
	}
	returns := hasWord(first.of(src.bare), "return") || len(src.lines(span{first.end, max(first.end, body.end-1)})) == 0
	_, arguments, called := strings.Cut(t.in.bare, function.name+"(")
	usesInput := slices.ContainsFunc(function.parameters(), func(name string) bool { return name != "String" && hasWord(first.of(src.bare), name) })
	return returns && onlyValues(first.of(src.bare)) && !usesInput && called && !strings.HasPrefix(arguments, ")")
}
