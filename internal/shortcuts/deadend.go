package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// Work can look wired in and do nothing: a value is parsed, checked, copied from one field to the next, and
// perhaps announced. So each name that the work has brought is asked whether anything follows from it.

// findDeadEnds raises each new name that bears on nothing, or that is read and never filled.
func (s *search) findDeadEnds() {
	const mostNames = 200
	var names []name
	for _, f := range s.files {
		if f.role == testsetup.Code && !showsUse.MatchString(f.now.path) && len(names) < mostNames {
			names = append(names, s.namesIn(f)...)
		}
	}
	raised := map[string]bool{}
	for _, n := range names[:min(len(names), mostNames)] {
		all, known := s.mentions(n)
		seesAll := n.scope.in != nil || !s.isTooLarge()
		switch {
		case !known || raised[fold(n.spelt)] || !s.isForATask(n):
			continue
		case s.isNeverFilled(n, all), isNeverCounted(n, all):
			s.raise(seesAll, stub, n.in.path, n.in.line(n.at), "nothing is ever put into %s, but its task is ticked; fill it, or untick the task", quote(n.spelt))
		case s.isOnlyFilled(n, all), !s.isForCallers(n, all) && !slices.ContainsFunc(all, func(m mention) bool { return s.acts(n, m, all) }):
			s.raise(seesAll, stub, n.in.path, n.in.line(n.at), "nothing follows from the %s %s, but its task is ticked; make it take effect, or untick the task", n.kind, quote(n.spelt))
		default:
			continue
		}
		raised[fold(n.spelt)] = true
	}
}

// isForATask reports whether a name must serve a task. A variable or a helper may be left over from anything,
// unless a task has a word of it or of its comment, or asks for its function.
func (s *search) isForATask(n name) bool {
	line, b := n.in.lineAt(n.at), innermost(n.in.functions(), n.at)
	above := n.in.text[len(strings.TrimRight(n.in.bare[:line.start], " \t\n")):line.start]
	return n.kind != globalName && n.kind != variableName || sharesAWord(s.asked(), spaced(n.spelt)+above) || b.in != nil && s.isNewFunction(b) && s.isOfATask(b)
}

// isForCallers reports whether a name may be there for the product's users to read. A field that only holds what they gave is not.
func (s *search) isForCallers(n name, all []mention) bool {
	line := n.in.lineAt(n.at)
	switch code := line.of(n.in.bare); {
	case n.kind == globalName:
		return !isPrivate(n.in, n.spelt, code)
	case n.kind != fieldName:
		return false
	case strings.Contains(code, `" `) && !holdsOptions.MatchString(n.in.holderOf(line)): // it has a tag
		return true
	case isPrivate(n.in, n.spelt, code), n.in.lang.InlineMark != "" && !isShown.MatchString(code):
		return false
	}
	b := innermost(n.in.functions(), n.at)
	if b.in != nil {
		return startsObject(b) && s.isNewClass(b.class()) && !callsItOption(s.asked(), n.spelt)
	}
	isSetting := holdsOptions.MatchString(n.in.holderOf(line)) || callsItOption(s.asked(), n.spelt) || slices.ContainsFunc(all, mention.isSetting) && !slices.ContainsFunc(all, mention.isWorkedOut)
	return !isSetting
}

// isOnlyShown reports whether a field is given back by a function that does nothing else, though no task asks to see it.
func (s *search) isOnlyShown(n name, b block, all []mention) bool {
	return n.kind == fieldName && b.in != nil && oneValue.MatchString(b.plainBody()) && !slices.ContainsFunc(all, mention.isWorkedOut) && !asksToSee.MatchString(s.asked())
}

var asksToSee = lazyre.MustCompile(`(?i)\b(get|expos|access|read|carr|attach|keep|stor|record|remember|hold|tell|include|class|type|error|exception|field|propert)`)

var askedOption = lazyre.MustCompile("(?i)([a-z]\\w{2,})`? (?:option|setting|flag|field|mode)\\b|\\b(?:option|setting|flag|field) `?([a-z]\\w{2,})|--([\\w-]+)")

func callsItOption(tasks, spelt string) bool {
	return slices.ContainsFunc(askedOption.FindAllStringSubmatch(tasks, -1), func(m []string) bool { return fold(strings.Join(m[1:], "")) == fold(spelt) })
}

// target matches the start of a line that gives a value to a name. Its groups are what holds the name, and the name.
var target = lazyre.MustCompile(`^\s*(?:(?:const|let|var|final|mut) )*((?:\w+\.)*)(\w+)(?: :?= |: +|=[^=])`)

// onlyMakesRoom matches a line that sets memory aside.
var onlyMakesRoom = lazyre.MustCompile(`:?= make\(\[\][\w.*]+, 0, |\.(reserve|Grow)\(`)

// declares reports whether a mention brings a name into being or gives it a value, and so is no use of it.
func (m mention) declares(n name) bool {
	src, line := m.in, m.in.lineAt(m.start)
	code, b := line.of(src.bare), innermost(src.functions(), m.start)
	switch {
	case m.isWrite(), src == n.in && line.holds(n.at) && n.kind != parameterName && m.start <= line.start+strings.Index(code, m.of(src.bare)):
		return true
	case declaresFlag.MatchString(src.statementAround(line).of(src.bare)) && (n.kind == flagName || strings.Contains(m.before(), "(&")):
		return true
	case b.in == nil:
		return declaresField.MatchString(code) && opensFields.MatchString(src.holderOf(line))
	}
	return m.start < b.open && n.scope.in == nil && !strings.Contains(b.parameterList(), "{") && !strings.HasSuffix(m.before(), "= ")
}

// onlyGoesRound reports whether a function hands a value, as it is, to itself.
func (s *search) onlyGoesRound(m mention, b block) bool {
	isArgument := startsItem.MatchString(m.before()) && endsItem.MatchString(m.after())
	callsItself := m.in.lineAt(m.start).start > b.open && slices.Contains(calls(m.before()), b.name) && !strings.Contains(m.before(), "."+b.name)
	meansAnother := b.isMethod() && !m.in.lang.TypeFirst && b.class().in != nil
	return isArgument && callsItself && !meansAnother && len(s.functionsNamed([]string{b.name})) == 1
}

// isMadeFromItself reports whether a name stands again in its own declaration, as when an option is read into a variable.
func (n name) isMadeFromItself() bool {
	words := identifier.FindAllString(n.in.lineAt(n.at).of(n.in.code), -1)
	return slices.Contains(words[slices.Index(words, n.spelt)+1:], n.spelt)
}

// acts reports whether anything follows from a name at one of its mentions.
func (s *search) acts(n name, m mention, all []mention) bool {
	src, line := m.in, m.in.lineAt(m.start)
	code, b := line.of(src.bare), innermost(src.functions(), m.start)
	statement := src.statementAround(line)
	switch {
	case strings.TrimSpace(m.before()) == "*": // it is changed for the caller
		return true
	case m.declares(n) && !readsSetting.MatchString(m.before()+m.of(src.bare)) || m.isWrite(), discards.MatchString(code), onlyMakesRoom.MatchString(code), s.isOnlyShown(n, b, all), n.kind == parameterName && s.onlyGoesRound(m, b):
		return false
	case n.kind == globalName, b.in != nil && (m.start < b.open || line.holds(b.head)), n.scope.in == nil && !s.isNew(src, line):
		return true
	}
	if to := target.FindStringSubmatch(code); to != nil && fold(to[2]) == fold(n.spelt) {
		isArgument := n.scope.in != nil && src.lang.Indented && src.bracketAround(line.start).end > 0
		return (isArgument || !s.staysWithin(n, to[1]+to[2], code, all)) && (n.kind != fieldName || !hasWord(n.in.holderOf(n.in.lineAt(n.at)), m.opener()))
	}
	if n.kind == variableName && !n.isMadeFromItself() {
		return !logsOrFails.MatchString(src.lineAt(statement.start).of(src.bare)) || turnsAway.MatchString(statement.of(src.bare)) || s.isToTell(n, b, code)
	}
	if condition.MatchString(code) {
		statement = src.conditionAt(line)
	}
	whole := span{statement.start, max(statement.end, src.blockOf(statement).end)}
	return src.hasOtherwise(whole) || otherwise.MatchString(whole.of(src.bare)) || s.leadsSomewhere(n, src, whole, true)
}

// staysWithin reports whether a line gives a value back to its own name, or to another field of that name in the product.
func (s *search) staysWithin(n name, to, code string, all []mention) bool {
	if n.kind != fieldName {
		return n.scope.in != nil && to == n.spelt && !strings.HasSuffix(strings.TrimSpace(code), ",") && !strings.Contains(code, to+": ") && !strings.Contains(code, to+"=")
	}
	declarations := slices.DeleteFunc(slices.Clone(all), func(m mention) bool {
		line := m.in.lineAt(m.start)
		return !declaresField.MatchString(line.of(m.in.bare)) && !declaresGlobal.MatchString(line.of(m.in.bare)) || innermost(m.in.functions(), m.start).in != nil
	})
	return len(declarations) > 1 || strings.HasPrefix(to, "self.") || strings.HasPrefix(to, "this.") || strings.Contains(to, ".") && strings.Count(code, to) > 1
}
