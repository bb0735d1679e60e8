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
	// takesAll matches code that hands on all its options at once, perhaps to a dependency.
	takesAll = lazyre.MustCompile(`\*\*(vars\(|[\w.]*__dict__)|\.\.\.[\w.]*opts\(\)|BindPFlags`)
	// handsOn matches a line that gives a plain value to a name. Its groups are the name, as a variable, a key or a setter, and the value.
	handsOn = lazyre.MustCompile(`^\s*(?:(?:(?:const|let|var|final) )?(?:\w+\.)*(\w+) :?= |(\w+)(?:: +|=)|\.(\w+)\()((?:\w*set\(|Some\(|\w+\.copyOf\()?[*&]?[\w.]+)\)?[,;]?\s*$`)
	// Where a task asks for a message or a refusal, that is the work.
	asksToTell   = lazyre.MustCompile(`(?i)\b(print|tell|show|report|log|warn|verbose|debug|trace|display|list|output|messag|noti|quiet|silen|progress|version|help|say|dry.?run|stat|summar)`)
	asksToRefuse = lazyre.MustCompile(`(?i)reject|refus|bail|abort|stop|exit|deny|block|valid|fail|error|rais|throw|strict|limit|max|min|requir|forbid|allow|enforc|check|verif|prevent`)
)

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
func (s *search) isOwn(name, line string) bool {
	isSetter := func(b block) bool { return fold(b.name) == name && fold(strings.Join(b.inputs(), " ")) == name }
	isField := func(other string) bool {
		return other != line && fieldAt(other) == name && strings.Count(fold(other), name) == 1
	}
	return slices.ContainsFunc(s.files, func(c file) bool {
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
		call, isWork := callsAlone.FindStringSubmatch(code), false
		switch {
		case turnsAway.MatchString(code) || bailsOut.MatchString(code):
			talks, isWork = true, asksToRefuse.MatchString(f.asked)
		case logsOrFails.MatchString(code):
			talks, isWork = true, asksToTell.MatchString(f.asked)
		case call != nil && deep:
			called := f.functionsNamed(call[1:])
			talks, isWork = true, len(called) != 1 || !f.onlyTalks(called[0].in, called[0].statements(), false)
		case opensBlock.MatchString(code) && src.blockOf(line).start >= line.end, strings.Trim(code, " \t}") == "":
		default:
			isWork = len(calls(code)) > 0 || (deep || !hasWord(code, "return")) && !isNewLocal(src, part, line)
		}
		if isWork {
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
