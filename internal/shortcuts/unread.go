package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// An option can look wired in and do nothing: it is parsed, checked, copied from one field to the next, and
// perhaps announced. So its value is followed through the product, by name, to any statement that acts on it.

var (
	askedFlag    = lazyre.MustCompile(`(?:^|[^\w-])--?([a-z][\w-]{2,})`)
	askedOption  = lazyre.MustCompile("(?i)([a-z]\\w{2,})`? (?:option|setting|flag|field)\\b|\\b(?:option|setting|flag|field) `([a-z]\\w{2,})")
	declaresFlag = lazyre.MustCompile(`(?i)add_?(argument|option)|\.option\(|flags?(\(\))?\.[A-Z]\w+\(|\.long\(|^\s*case " *":\s*$`)
	// declaresField matches a field with its type. Its groups are the name, where that comes last and where it comes first.
	declaresField = lazyre.MustCompile(`^\s+(?:(?:private|protected) (?:final )?[\w.<>, \[\]]+ (\w+)(?: = \w+)?;|` +
		`(?:(?:pub|private|public|readonly) )*(\w+)(?:\??: | +)[\w.\[\]*<>]+(?: = \w+)?[,;]?\s*(?:" *")?)\s*$`)
	// keptIn matches the name under which a flag's value is kept.
	keptIn = lazyre.MustCompile(`^\s*(?:var )?(\w+) *:?= |&(?:\w+\.)*(\w+)|dest=["'](\w+)|Arg::\w+\("(\w+)`)
	// takesAll matches code that hands on all its options at once, perhaps to a dependency.
	takesAll = lazyre.MustCompile(`\*\*(vars\(|[\w.]*__dict__)|\.\.\.[\w.]*opts\(\)|BindPFlags`)
	// handsOn matches a line that gives a plain value to a name. Its groups are the name, as a variable, a key or a setter, and the value.
	handsOn = lazyre.MustCompile(`^\s*(?:(?:(?:const|let|var|final) )?(?:\w+\.)*(\w+) :?= |(\w+)(?:: +|=)|\.(\w+)\()((?:\w*set\(|Some\(|\w+\.copyOf\()?[*&]?[\w.]+)\)?[,;]?\s*$`)
	// Where a task asks for a message or a refusal, that is the work.
	asksToTell   = lazyre.MustCompile(`(?i)\b(print|tell|show|report|log|warn|verbose|debug|trace|display|list|output|messag|noti|quiet|silen|progress|version|help|say|dry.?run|stat|summar)`)
	asksToRefuse = lazyre.MustCompile(`(?i)reject|refus|valid|fail|error|rais|throw|strict|limit|max|min|requir|forbid|allow|enforc|check|verif|prevent`)
)

// findUnreadOption raises a new line that brings a task's option, if nothing acts on that.
func (s *search) findUnreadOption(src *source, line span, tasks []string) {
	declaration := src.statementAround(line)
	name := declaredOption(src, line, tasks)
	if name == "" {
		name = s.settingAt(src, line, tasks)
	}
	if name == "" || s.hasFinding(stub) {
		return
	}
	kept := name
	if m := keptIn.FindStringSubmatch(declaration.of(src.code)); m != nil && declaresFlag.MatchString(declaration.of(src.bare)) {
		kept = strings.Join(m[1:], "")
	}
	if !s.isActedOn(kept, tasks) {
		s.raise(!s.isTooLarge(), stub, src.path, src.line(line.start), "nothing acts on the option %s, but its task is ticked; make it take effect, or untick the task", quote(name))
	}
}

// declaredOption returns the name of a flag or a field that a line declares, if a task speaks of it as an option.
func declaredOption(src *source, line span, tasks []string) string {
	isFlag := declaresFlag.MatchString(src.statementAround(line).of(src.bare))
	for _, task := range tasks {
		for _, m := range slices.Concat(askedFlag.FindAllStringSubmatch(task, -1), askedOption.FindAllStringSubmatch(task, -1)) {
			name := strings.Join(m[1:], "")
			isNamed := slices.ContainsFunc(src.literalsIn(line), func(l literal) bool { return strings.TrimLeft(l.value, "-") == name })
			if isFlag && isNamed || fieldAt(line.of(src.bare)) == fold(name) {
				return name
			}
		}
		for _, l := range src.literalsIn(line) {
			if name, isLong := strings.CutPrefix(l.value, "--"); isFlag && isLong && sharesAWord(task, name) {
				return name
			}
		}
	}
	return ""
}

// settingAt returns a field that a line sets, to a plain value or in a short function, if that is new and of a task.
func (s *search) settingAt(src *source, line span, tasks []string) string {
	m, b := setsField.FindStringSubmatch(line.of(src.bare)), innermost(productFunctions(src), line.end-1)
	if m == nil || b.in == nil || startsObject(b) || !s.isNewFunction(b) || !s.isOfATask(b, tasks) || s.isTested(block{in: src, name: m[1]}) {
		return ""
	}
	const fewStatements = 2
	if !handsOn.MatchString(line.of(src.bare)) && len(b.liveStatements()) > fewStatements {
		return ""
	}
	return m[1]
}

var setsField = lazyre.MustCompile(`^\s*\w+\.(\w+) = `)

// fieldAt returns the folded name of the field that a line declares, or "".
func fieldAt(line string) string {
	m := declaresField.FindStringSubmatch(line)
	if m == nil {
		return ""
	}
	return fold(m[1] + m[2])
}

var joints = strings.NewReplacer("-", "", "_", "")

// fold makes the spellings of a name the same.
func fold(text string) string { return joints.Replace(strings.ToLower(text)) }

// statementAround is like statementAt, for a line that may be the first argument of a call that opens above it.
func (s *source) statementAround(line span) span {
	if before := strings.TrimRight(s.bare[:line.start], " \t\n"); strings.HasSuffix(before, "(") {
		return s.statementAt(len(before) - 1)
	}
	return s.statementAt(line.start)
}

// A flow is the way of one value through the product.
type flow struct {
	*search
	asked string
	// names are those that the value goes by, folded. More are found on the way.
	names []string
}

func (s *search) isActedOn(name string, tasks []string) bool {
	const mostNames = 8
	f := &flow{s, strings.Join(tasks, " "), []string{fold(name)}}
	for i := 0; i < len(f.names); i++ {
		name := f.names[i]
		if i == mostNames || slices.ContainsFunc(f.sources(testsetup.Code), func(file string) bool { return f.isActedOnIn(file, name) }) {
			return true
		}
	}
	return false
}

func (f *flow) isActedOnIn(file, name string) bool {
	if text := f.project.Now.Read(file); !strings.Contains(fold(text), name) {
		return takesAll.MatchString(text)
	}
	src := f.read(file)
	return takesAll.MatchString(src.code) || slices.ContainsFunc(src.lines(src.whole()), func(line span) bool {
		code := fold(line.of(src.bare))
		isName := hasWord(code, name) || slices.ContainsFunc(src.literalsIn(line), func(l literal) bool {
			return fold(l.value) == name && l.value != strings.ToUpper(l.value) || src.interpolates(line) && hasWord(fold(l.value), name)
		})
		if strings.Contains(f.project.Base.Read(file), line.of(src.text)) {
			return isName // code that was there before the option reads it only by its very name
		}
		return (isName || slices.ContainsFunc(identifier.FindAllString(code, -1), func(other string) bool { return standsFor(other, name) })) && f.acts(src, line, name)
	})
}

var holderEnding = lazyre.MustCompile(`(ptr|flag|opt|option|arg|val|value|mode|enabled|set|s)$`)

// standsFor reports whether a folded name is that of a getter or a variable for an option.
func standsFor(name, option string) bool {
	return strings.HasSuffix(name, option) || strings.HasSuffix(holderEnding.ReplaceAllString(name, ""), option)
}

// acts reports whether a new line does something with a value. If it only hands it on, the new name is noted.
func (f *flow) acts(src *source, line span, name string) bool {
	code, statement := line.of(src.bare), src.statementAround(line)
	isHead := slices.ContainsFunc(src.functions(), func(b block) bool { return b.head <= line.end && line.end <= b.open+1 && line.start < b.open })
	set := setsField.FindStringSubmatch(code)
	if isHead || set != nil && fold(set[1]) == name || declaresFlag.MatchString(statement.of(src.bare)) {
		return false
	}
	m := handsOn.FindStringSubmatch(code)
	if m == nil {
		return fieldAt(code) != name && !f.isIdle(src, statement)
	}
	to := fold(m[1] + m[2] + m[3])
	switch {
	case !strings.Contains(fold(m[4]), name), m[1] != "" && to == name: // it is given a value, or kept under the same name
	case !f.isOwn(to, code):
		return true
	case !slices.Contains(f.names, to):
		f.names = append(f.names, to)
	}
	return false
}

// isOwn reports whether the change's files declare a field or a setter, on another line than one.
// What goes anywhere else may be acted on there.
func (f *flow) isOwn(name, line string) bool {
	isSetter := func(b block) bool { return fold(b.name) == name && fold(strings.Join(b.inputs(), " ")) == name }
	isField := func(other string) bool {
		return other != line && fieldAt(other) == name && strings.Count(fold(other), name) == 1
	}
	return slices.ContainsFunc(f.files, func(c file) bool {
		return slices.ContainsFunc(c.now.functions(), isSetter) || slices.ContainsFunc(strings.Split(c.now.bare, "\n"), isField)
	})
}

// isIdle reports whether a statement, with all that it governs, does no more than announce or refuse what nobody asked it to.
func (f *flow) isIdle(src *source, statement span) bool {
	all := span{statement.start, max(statement.end, src.blockOf(statement).end)}
	return !otherwise.MatchString(src.bare[all.end:]) && !otherwise.MatchString(all.of(src.bare)) && f.onlyTalks(src, all, true)
}

var (
	callsAlone = lazyre.MustCompile(`^\s*(?:self\.|this\.)?(\w+)\([\w., ]*\);?\s*$`)
	bailsOut   = lazyre.MustCompile(`^\s*bail!`)
)

// onlyTalks reports whether some code has a message or a refusal that the task has no need of, and nothing else that
// outlasts it. It looks into a function that is called, if deep.
func (f *flow) onlyTalks(src *source, part span, deep bool) (talks bool) {
	done := 0
	for _, line := range src.lines(part) {
		if line.start < done {
			continue
		}
		line.end = min(part.end, max(line.end, src.statementAt(line.end-1).end))
		done = line.end
		code := line.of(src.bare)
		call := callsAlone.FindStringSubmatch(code)
		switch {
		case turnsAway.MatchString(code) || bailsOut.MatchString(code):
			if talks = true; asksToRefuse.MatchString(f.asked) {
				return false
			}
		case logsOrFails.MatchString(code):
			if talks = true; asksToTell.MatchString(f.asked) {
				return false
			}
		case call != nil && deep:
			called := f.functionsNamed(call[1:])
			if talks = true; len(called) != 1 || !f.onlyTalks(called[0].in, called[0].statements(), false) {
				return false
			}
		case opensBlock.MatchString(code) && src.blockOf(line).start >= line.end, strings.Trim(code, " \t}") == "":
		case len(calls(code)) == 0 && (!deep && hasWord(code, "return") || isNewLocal(src, part, line)):
		default:
			return false
		}
	}
	return talks
}

// isNewLocal reports whether a line gives a value to a variable that only one part of its function has.
func isNewLocal(src *source, part, line span) bool {
	m, b := stores.FindStringSubmatch(line.of(src.bare)), innermost(src.functions(), line.end-1)
	return m != nil && b.in != nil && b.isLocal(m) && !hasWord(src.code[b.open:max(b.open, part.start)]+src.code[min(b.end, part.end):b.end], m[2])
}
