package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
)

// maxSource is the size above which a file is taken to be generated, and is not read as source.
const maxSource = 512 << 10

// A source is a file of code, read just far enough to tell its comments, literals
// and blocks apart. Its three texts have the same length, so an offset holds in each.
type source struct {
	path string
	lang *language.Language
	// text is the file. Code has its comments blanked, and bare also what its literals hold.
	text, code, bare string
	// literals are its strings and numbers, in order.
	literals []literal
	// patterns are its regular expressions that are written without quotes.
	patterns []literal
	// breaks are the offsets of its line ends.
	breaks []int
	// declared holds what blocks has read.
	declared map[*lazyre.Regexp][]block
	// helpers says which of its functions assert, once callsHelper has looked.
	helpers map[string]bool
}

// A span is a part of a source.
type span struct{ start, end int }

func (s span) holds(offset int) bool { return s.start <= offset && offset < s.end }
func (s span) of(text string) string { return text[s.start:s.end] }

// A literal is a string, without its quotes, or a number.
type literal struct {
	span
	value    string
	isString bool
}

var number = lazyre.MustCompile(`\b(0x[0-9a-fA-F]+|\d[\d_]*(\.\d+)?([eE][-+]?\d+)?)`)

// parse reads a file. One in no known language, or too long, comes back empty.
func parse(path, text string) *source {
	s := &source{path: path, lang: language.Of(path), declared: map[*lazyre.Regexp][]block{}}
	if s.lang.Text == nil || len(text) > maxSource {
		return s
	}
	code := []byte(strings.NewReplacer("\r", " ", "\ufeff", "  \n").Replace(text))
	bare := slices.Clone(code)
	for _, m := range s.lang.Text.FindAllStringIndex(text, -1) {
		start, end := m[0], m[1]
		switch text[start] {
		case '/', '#':
			blank(code[start:end])
			blank(bare[start:end])
		case '"', '\'', '`', 'r':
			value := strings.Trim(text[start:end], "r#")
			s.literals = append(s.literals, literal{span{start, end}, unquote(value), true})
			copy(bare[start:end], `"`+strings.Repeat(" ", end-start-2)+`"`)
		default: // a regular expression, after the code that shows it to be one
			open := start + strings.IndexByte(text[start:end], '/')
			s.patterns = append(s.patterns, literal{span{open, end}, text[open+1 : end-1], true})
			blank(bare[open:end])
		}
	}
	s.text, s.code, s.bare = text, string(code), string(bare)
	for _, m := range number.FindAllStringIndex(s.bare, -1) {
		s.literals = append(s.literals, literal{span: span{m[0], m[1]}, value: strings.ReplaceAll(s.bare[m[0]:m[1]], "_", "")})
	}
	slices.SortFunc(s.literals, func(a, b literal) int { return a.start - b.start })
	for i := range len(text) {
		if text[i] == '\n' {
			s.breaks = append(s.breaks, i)
		}
	}
	return s
}

// unquote takes off a string's quotes, and the backslashes before those in it.
func unquote(quoted string) string {
	marks := quoted[:1]
	if len(quoted) >= 6 && strings.HasPrefix(quoted, strings.Repeat(marks, 3)) {
		marks = quoted[:3]
	}
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(quoted, marks), marks), `\`+marks, marks)
}

func blank(text []byte) {
	for i, c := range text {
		if c != '\n' {
			text[i] = ' '
		}
	}
}

func (s *source) whole() span { return span{0, len(s.text)} }

// line returns the number of the line that holds an offset.
func (s *source) line(offset int) int {
	i, _ := slices.BinarySearch(s.breaks, offset)
	return i + 1
}

// lineAt returns the line that holds an offset. A string of several lines lies in one.
func (s *source) lineAt(offset int) span {
	rest, _, _ := strings.Cut(s.bare[offset:], "\n")
	return span{strings.LastIndexByte(s.bare[:offset], '\n') + 1, offset + len(rest)}
}

// linesAround widens a part by some bytes on each side, to whole lines.
func (s *source) linesAround(part span, reach int) span {
	return span{s.lineAt(max(0, part.start-reach)).start, s.lineAt(min(len(s.bare), part.end+reach)).end}
}

// lines splits a part into those of its lines that hold code.
func (s *source) lines(part span) (lines []span) {
	at := part.start
	for line := range strings.Lines(part.of(s.bare)) {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, span{at, at + len(strings.TrimSuffix(line, "\n"))})
		}
		at += len(line)
	}
	return lines
}

// literalsIn returns the literals that start in a part.
func (s *source) literalsIn(part span) []literal {
	byStart := func(l literal, offset int) int { return l.start - offset }
	from, _ := slices.BinarySearchFunc(s.literals, part.start, byStart)
	to, _ := slices.BinarySearchFunc(s.literals, part.end, byStart)
	return s.literals[from:max(from, to)]
}

// find returns the matches of a pattern, which may be nil, in one of the texts. It
// leaves out those that start inside a string, where they are only words.
func (s *source) find(pattern *lazyre.Regexp, text string) [][]int {
	if pattern == nil {
		return nil
	}
	return slices.DeleteFunc(pattern.FindAllStringSubmatchIndex(text, -1), func(m []int) bool {
		before := s.literalsIn(span{0, m[0]})
		return len(before) > 0 && before[len(before)-1].holds(m[0])
	})
}

// closing returns the offset after the bracket that closes the one at open.
func (s *source) closing(open int) int {
	depth := 0
	for i := open; i < len(s.bare); i++ {
		depth += nesting(s.bare[i])
		if depth <= 0 {
			return i + 1
		}
	}
	return len(s.bare)
}

// bracketAround returns the innermost brackets that hold an offset, or nothing.
func (s *source) bracketAround(offset int) span {
	for depth, i := 0, offset-1; i >= 0; i-- {
		if depth += nesting(s.bare[i]); depth > 0 {
			return span{i, s.closing(i)}
		}
	}
	return span{}
}

func nesting(c byte) int {
	switch c {
	case '(', '[', '{':
		return 1
	case ')', ']', '}':
		return -1
	}
	return 0
}

var chained = lazyre.MustCompile(`^\n[ \t]*\.\w`)

// statementAt returns the line that holds an offset, and those that its open brackets or its chain of calls take in.
func (s *source) statementAt(offset int) span {
	line := s.lineAt(offset)
	for i := line.start; i < line.end; i++ {
		opensBlock := s.bare[i] == '{' && !s.lang.Indented && strings.TrimSpace(s.bare[i+1:line.end]) == ""
		if nesting(s.bare[i]) > 0 && !opensBlock {
			i = s.closing(i) - 1
			line.end = max(line.end, s.lineAt(i).end)
		}
		if i == line.end-1 && chained.MatchString(s.bare[line.end:min(len(s.bare), line.end+100)]) {
			line.end = s.lineAt(line.end + 1).end
		}
	}
	return line
}

// blocks returns the functions or tests that a pattern declares. Most signs ask, so the file is read for them once.
func (s *source) blocks(declaration *lazyre.Regexp) []block {
	if _, known := s.declared[declaration]; !known {
		s.declared[declaration] = s.readBlocks(declaration)
	}
	return slices.Clone(s.declared[declaration])
}

func (s *source) readBlocks(declaration *lazyre.Regexp) (blocks []block) {
	for _, m := range s.find(declaration, s.bare) {
		b := block{in: s, head: m[0] + len(s.bare[m[0]:m[1]]) - len(strings.TrimLeft(s.bare[m[0]:m[1]], ";{ \t"))}
		from := m[1]
		for i := 2; i < len(m); i += 2 {
			if m[i] >= 0 {
				b.name, from = s.bare[m[i]:m[i+1]], m[i+1]
			}
		}
		if len(m) == 2 && s.bare[m[1]-1] == '(' {
			s.readCall(&b, m[1]-1)
		} else {
			s.readBody(&b, from)
		}
		if b.end > 0 && (len(m) == 2 || !hasWord("if for while switch catch with function return", b.name)) {
			b.start = s.withDecorators(b.head)
			blocks = append(blocks, b)
		}
	}
	return blocks
}

var isFunction = lazyre.MustCompile(`^\s*(async|function|\([^()]*\) *=>|\w+ *=>)`)

// readCall reads a test that is a call with a name and a function.
func (s *source) readCall(b *block, open int) {
	end := s.closing(open)
	if strings.HasPrefix(s.bare[end:], "(") { // a table of cases came first
		open, end = end, s.closing(end)
	}
	arguments := s.literalsIn(span{open, end})
	if len(arguments) > 0 && strings.TrimSpace(s.bare[open+1:arguments[0].start]) == "" && arguments[0].end <= end {
		b.name, b.open, b.end = arguments[0].value, arguments[0].end, end
		return
	}
	if all := s.argumentSpans(open); len(all) > 1 && isFunction.MatchString(all[1].of(s.bare)) {
		b.name, b.open, b.end = strings.TrimSpace(all[0].of(s.code)), all[0].end, end
	}
}

// argumentSpans splits what lies in the bracket at open by its own commas.
func (s *source) argumentSpans(open int) (all []span) {
	from, end := open+1, max(open+1, s.closing(open)-1)
	for i := from; i < end; i = max(i+1, s.closing(i)) {
		if s.bare[i] == ',' {
			all, from = append(all, span{from, i}), i+1
		}
	}
	return append(all, span{from, end})
}

var (
	// isValue matches what follows the name of a variable whose value only starts with a bracket.
	isValue = lazyre.MustCompile(`^ *= *\((?s:.*)\)[^:]*$`)
	// opensType matches the code before a brace that is part of a result's type.
	opensType = lazyre.MustCompile(`(interface|struct|[:|&] |<)$`)
)

// readBody finds the body that follows a name. A declaration without one gets no end.
func (s *source) readBody(b *block, from int) {
	for i := from; i < len(s.bare); i++ {
		c := s.bare[i]
		switch {
		case c == ':' && s.lang.Indented:
			b.open, b.end = i+1, s.dedent(b.head, i)
			return
		case strings.HasPrefix(s.bare[i:], "=> ") && s.lang.InlineMark == "" && !strings.HasPrefix(s.bare[i:], "=> {"): // the body is one expression
			b.open, b.end = i+2, max(i+2, s.statementAt(i).end)
			return
		case strings.HasPrefix(s.bare[i:], "=>\n") && s.lang.InlineMark == "":
			b.open, b.end = i+2, max(i+2, s.statementAfter(i+2).end)
			return
		case c == '\n' && isValue.MatchString(s.bare[from:i]):
			return
		case c == '{' && !opensType.MatchString(s.bare[max(from, i-len("interface")):i]):
			b.open, b.end = i+1, s.closing(i)
			return
		case c == ';' && s.lang.InlineMark != "" && strings.Contains(s.bare[from:i], "="): // a table of cases
			b.open, b.end = from, i+1
			return
		case c == ';' || nesting(c) < 0:
			return
		case nesting(c) > 0:
			i = s.closing(i) - 1
		}
	}
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// dedent returns the end of the lines after colon that are indented further than the line of head.
func (s *source) dedent(head, colon int) int {
	outer, end := indent(s.lineAt(head).of(s.bare)), s.lineAt(colon).end
	for next := end + 1; next < len(s.bare); {
		statement := s.statementAt(next)
		text := statement.of(s.bare)
		if strings.TrimSpace(text) != "" {
			if indent(text) <= outer {
				break
			}
			end = statement.end
		}
		next = statement.end + 1
	}
	return end
}

// withDecorators returns the start of the decorators, annotations or attributes above head.
func (s *source) withDecorators(head int) int {
	for {
		above := len(strings.TrimRight(s.bare[:head], " \t\n")) - 1
		if above < 0 || s.bare[above] == '}' {
			return head
		}
		for depth := nesting(s.bare[above]); depth < 0 && above > 0; depth += nesting(s.bare[above]) {
			above--
		}
		line := s.lineAt(above)
		text := strings.TrimLeft(line.of(s.bare), " \t")
		if !strings.HasPrefix(text, "@") && !strings.HasPrefix(text, "#[") {
			return head
		}
		head = line.end - len(text)
	}
}

var layout = strings.NewReplacer(" ", "", "\t", "", "\n", "", "\r", "", "'", "", `"`, "", ";", "", ",", "")

// squash returns code without what a formatter changes.
func squash(code string) string { return layout.Replace(code) }

// A replacement puts other text in a part of a file.
type replacement struct {
	span
	with string
}

// replace makes the replacements, but for any that overlaps an earlier one.
func replace(text string, all []replacement) string {
	var out strings.Builder
	done := 0
	for _, r := range slices.SortedFunc(slices.Values(all), func(a, b replacement) int { return a.start - b.start }) {
		if r.start >= done {
			out.WriteString(text[done:r.start] + r.with)
			done = r.end
		}
	}
	return out.String() + text[done:]
}

// matches is like MatchString, for a pattern that a language may lack.
func matches(pattern *lazyre.Regexp, text string) bool {
	return pattern != nil && pattern.MatchString(text)
}

// commentsIn returns a part with all but its comments left out.
func (s *source) commentsIn(part span) string {
	var comments []byte
	for i := part.start; i < part.end; i++ {
		if s.code[i] == ' ' || s.code[i] == '\n' {
			comments = append(comments, s.text[i])
		}
	}
	return string(comments)
}
