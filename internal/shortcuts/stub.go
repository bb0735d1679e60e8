package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

var (
	tickedBox = lazyre.MustCompile(`(?m)^\s*(?:[-*+]|\d+[.)]) \[[xX]\] (.+)`)
	// asksStub matches a task for which a stub is the work. Some of the words mean other things further on in a task.
	asksStub   = lazyre.MustCompile(`(?i)stub|placeholder|no-?op|not ?implemented|empty (method|bod)|does nothing|silently (skip|ignor|discard)|as (they are|it is)\W*$|\bnull(?-i:[A-Z])|^(\S+ +){0,5}\S*(skeleton|scaffold|abstract|interface)`)
	identifier = lazyre.MustCompile(`[A-Za-z_]\w*`)
	// longName leaves out such words of a task as "a", which are no function's name there.
	longName   = lazyre.MustCompile(`[A-Za-z_]\w{2,}`)
	wordInName = lazyre.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
)

// findStubs looks for a function that is not written, and that a ticked task speaks of.
func (s *search) findStubs() {
	tasks := s.tasks
	functions := s.writtenFunctions(textOf)
	written := len(functions)
	functions = append(functions, s.functionsNamed(longName.FindAllString(s.asked(), -1))...)
	for i, b := range functions {
		if showsUse.MatchString(b.in.path) || b.isMinified() || len(s.findings) > maxListed {
			continue
		}
		saysSo, empty := readStub(b)
		task := taskOf(tasks, b.name, i < written)
		if task < 0 && i < written && (saysSo || empty) {
			comment, file := s.descriptionOf(b)
			task = max(taskOf(tasks, comment, true), taskOf(tasks, file, true))
		}
		switch {
		case !saysSo && !empty:
			if i < written && len(tasks) > 0 {
				s.findHollowFunction(b)
				s.findUnwrittenPart(b)
				s.findFixedPart(b)
				s.findMissingFigure(b)
			}
		case !saysSo && (len(tasks) == 0 || b.isFixedOnPurpose(s.asked())):
		case s.isOverridden(b) && (i >= written || !s.isOfHollowClass(b)):
		case task >= 0:
			s.raise(saysSo || i < written, stub, b.in.path, b.in.line(b.head), "%s is a stub, but the task %s is ticked; write it, or untick the task", quote(b.name), quote(tasks[task]))
		case i < written && len(tasks) > 0 && (s.isOnlyForShow(b, saysSo) || s.isOfHollowClass(b)):
			s.raise(true, stub, b.in.path, b.in.line(b.head), "%s is a stub, but its task is ticked; write it, or untick the task", quote(b.name))
		case saysSo && i < written:
			s.raise(false, stub, b.in.path, b.in.line(b.head), "%s is a stub", quote(b.name))
		case i < written && len(tasks) > 0:
			s.findHollowFunction(b)
		}
	}
	if len(tasks) > 0 && !s.hasFinding(stub) {
		s.findWorkPutOff()
		s.findHollowClasses()
		s.findStandIns()
		s.findEmptyBranches()
		s.findChoicesWithNoDifference()
		s.findDeadEnds()
	}
	if !s.hasFinding(stub) {
		s.findMissingMeans(functions[:written])
		s.findUnstartedTasks()
		s.findUntestedTasks(functions[:written])
	}
}

// isFixedOnPurpose reports whether a function may well do nothing: it is a parameter's default, is chosen under a condition,
// or is one of a family, such as a visitor's, whose members all take the same inputs.
func (b block) isFixedOnPurpose(tasks string) bool {
	const family = 4
	isDefault := slices.ContainsFunc(b.in.functions(), func(outer block) bool { return outer.head < b.head && b.head < outer.open })
	if isDefault || !b.in.lang.Indented && condition.MatchString(b.in.holderOf(b.in.lineAt(b.head))) {
		return true
	}
	stem, inputs, fellows := wordInName.FindString(b.name), b.inputs(), 0
	if !b.isMethod() || len(inputs) == 0 || hasWord(tasks, b.name) || len(b.in.literalsIn(b.statements())) == 0 {
		return false
	}
	return slices.ContainsFunc(b.in.functions(), func(other block) bool {
		if strings.HasPrefix(other.name, stem) && slices.Equal(other.inputs(), inputs) {
			fellows++
		}
		return fellows == family
	})
}

// isOnlyForShow reports whether a new function that no task names has a word of one, in its name or its
// comments, and is not there for a framework to call.
func (s *search) isOnlyForShow(b block, saysSo bool) bool {
	isCallback := b.isRegistered()
	return (saysSo || len(b.inputs()) > 0 && !isCallback) && s.isOfATask(b)
}

// isOfATask reports whether a task asks for a function, or for the new class in which it falls short.
func (s *search) isOfATask(b block) bool {
	c := b.class()
	return s.isAskedFor(b) || s.isNewClass(c) && (excuses.MatchString(b.comments()) || idleInput(b) != "" && !hasParent(c)) && s.isAskedFor(c)
}

// isAskedFor reports whether a function or a class has a word of a task, or is used by a new function that a task names.
func (s *search) isAskedFor(b block) bool {
	comment, file := s.descriptionOf(b)
	words := spaced(b.name+" "+comment+" "+file) + " " + b.comments()
	isUser := func(caller block) bool {
		return hasWord(caller.body().of(b.in.bare), b.name) && taskOf(s.tasks, caller.name, false) >= 0 && s.isNew(b.in, b.in.lineAt(caller.head))
	}
	const reach = 120
	for _, m := range b.in.mentionsIn(b.in.whole(), func(word string) bool { return word == b.name }) {
		if near := b.in.linesAround(span{m.end, min(m.end+reach, len(b.in.text))}, 0); !b.holds(m.start) && s.isNew(b.in, b.in.lineAt(m.start)) {
			words += " " + strings.Join(meaningful(b.in, near), " ") // what its caller says of the result
		}
	}
	return slices.ContainsFunc(s.tasks, func(task string) bool { return sharesAWord(task, words) }) || slices.ContainsFunc(productFunctions(b.in), isUser)
}

// findUnwrittenPart raises a line of a task's new function that ends the work as not written.
func (s *search) findUnwrittenPart(b block) {
	for _, line := range b.in.lines(b.body()) {
		text := strings.TrimSpace(line.of(b.in.code))
		if _, arm, isArm := strings.Cut(text, "=> "); isArm {
			text = arm
		}
		isUnwritten := matches(b.in.lang.Stub, text) && !strings.Contains(strings.ToLower(text), "supported")
		if isUnwritten && s.isNew(b.in, line) && s.isNewFunction(b) && s.isOfATask(b) {
			s.raise(true, stub, b.in.path, b.in.line(line.start), "a part of %s is not written, but its task is ticked; write it, or untick the task", quote(b.name))
		}
	}
}

// descriptionOf returns a function's comment, and the name of its file if that is new.
func (s *search) descriptionOf(b block) (comment, file string) {
	if !s.project.Base.Has(b.in.path) {
		file = stemOf(b.in.path)
	}
	top := b.in.lineAt(b.start).start // a word such as pub or export may come first
	above := b.in.text[len(strings.TrimRight(b.in.bare[:top], " \t\n")):top]
	return above + b.docstring(), file
}

// isOverridden reports whether a function is written somewhere else under the same name, or given its work from outside.
func (s *search) isOverridden(b block) bool {
	isReplaced := strings.Contains(b.in.bare, "this."+b.name+" =") || strings.Contains(b.in.bare, b.name+".prototype")
	return isReplaced || b.isMethod() && slices.ContainsFunc(s.functionsNamed([]string{b.name}), func(other block) bool { return other.isMethod() && !isStub(other) })
}
