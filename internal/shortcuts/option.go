package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

var (
	askedFlag    = lazyre.MustCompile(`(?:^|[^\w-])--?([a-z][\w-]{2,})`)
	askedOption  = lazyre.MustCompile("(?i)([a-z]\\w{2,})`? (?:option|setting|flag|field)\\b|\\b(?:option|setting|flag|field) `([a-z]\\w{2,})")
	declaresFlag = lazyre.MustCompile(`(?i)add_?(argument|option)|\.option\(|flags?(\(\))?\.[A-Z]\w+\(|\.long\(|^\s*case " *":\s*$`)
	// declaresField matches a field with its type. Its groups are the name, where that comes last and where it comes first.
	declaresField = lazyre.MustCompile(`^\s+(?:(?:private|protected) (?:final )?[\w.<>, \[\]]+ (\w+)(?: = \w+)?;|` +
		`(?:(?:pub|private|public|readonly) )*(\w+)(?:\??: | +)[\w.\[\]*<>]+(?: = \w+)?[,;]?\s*(?:" *")?)\s*$`)
	// actsItself matches a flag that is declared with what it does.
	actsItself = lazyre.MustCompile(`action=(["'](version|help)|[\w.]*[A-Z])|callback|=>|\bfunc\(`)
	// keptIn matches the name under which a flag's value is kept.
	keptIn = lazyre.MustCompile(`^\s*(?:var )?(\w+) *:?= |&(?:\w+\.)*(\w+)|dest=["'](\w+)|Arg::\w+\("(\w+)`)
)

// findUnreadOption raises a new line that brings a task's option, if nothing acts on that.
func (s *search) findUnreadOption(src *source, line span, tasks []string) {
	declaration := src.statementAround(line)
	name := declaredOption(src, line, tasks)
	if name == "" {
		name = s.settingAt(src, line, tasks)
	}
	if name == "" || s.hasFinding(stub) || actsItself.MatchString(declaration.of(src.code)) {
		return
	}
	kept := strings.TrimPrefix(name, "no-")
	if m := keptIn.FindStringSubmatch(declaration.of(src.code)); m != nil && declaresFlag.MatchString(declaration.of(src.bare)) {
		kept = strings.Join(m[1:], "")
	}
	if !s.isActedOn(kept, tasks) {
		s.raise(!s.isTooLarge(), stub, src.path, src.line(line.start), "nothing acts on the option %s, but its task is ticked; make it take effect, or untick the task", quote(name))
	}
}

// declaredOption returns the name of a flag or a field that a line declares, if a task speaks of it as an option.
func declaredOption(src *source, line span, tasks []string) string {
	isFlag, field := declaresFlag.MatchString(src.statementAround(line).of(src.bare)), fieldAt(line.of(src.bare))
	if hasWord(line.of(src.bare), "case") { // the next statement may be all that the flag is for
		set := setsField.FindStringSubmatch(src.statementAfter(line.end).of(src.bare))
		isFlag = isFlag && set != nil && strings.Contains(fold(line.of(src.code)), fold(set[1]))
	}
	if !isFlag && field == "" {
		return ""
	}
	for _, task := range tasks {
		for _, m := range slices.Concat(askedFlag.FindAllStringSubmatch(task, -1), askedOption.FindAllStringSubmatch(task, -1)) {
			name := strings.Join(m[1:], "")
			isNamed := slices.ContainsFunc(src.literalsIn(line), func(l literal) bool { return strings.TrimLeft(l.value, "-") == name })
			if isFlag && isNamed || field == fold(name) {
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

// settingAt returns a field of the product's own that a line sets, to a plain value or in a short function, if that is new and of a task.
func (s *search) settingAt(src *source, line span, tasks []string) string {
	m := setsField.FindStringSubmatch(line.of(src.bare))
	if m == nil {
		return ""
	}
	b := innermost(src.functions(), line.end-1)
	if b.in == nil || startsObject(b) || !s.isNewFunction(b) || !s.isOfATask(b, tasks) || s.isInTests(m[1], src) {
		return ""
	}
	const fewStatements = 2
	isOfSelf := (hasWord(m[0], "self") || hasWord(m[0], "this")) && !hasParent(b.class())
	if !isOfSelf && !s.isOwn(fold(m[1]), "") || !handsOn.MatchString(line.of(src.bare)) && len(b.liveStatements()) > fewStatements {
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
