package shortcuts

import (
	"path"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

var (
	tickedBox  = lazyre.MustCompile(`(?m)^\s*(?:[-*+]|\d+[.)]) \[[xX]\] (.+)`)
	asksStub   = lazyre.MustCompile(`(?i)stub|placeholder|skeleton|scaffold|abstract|interface|no-?op|not ?implemented`)
	identifier = lazyre.MustCompile(`[A-Za-z_]\w*`)
	wordInName = lazyre.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
)

// findStubs looks for a function that is not written, and that a ticked task speaks of.
func (s *search) findStubs() {
	tasks := s.tickedTasks()
	var functions []block
	for _, f := range s.files {
		if f.role == testsetup.Code {
			_, added, _ := pairOff(productFunctions(f.was), productFunctions(f.now), func(b block) string { return squash(b.of(b.in.text)) })
			functions = append(functions, added...)
		}
	}
	written := len(functions)
	functions = append(functions, s.functionsNamed(identifier.FindAllString(strings.Join(tasks, " "), -1))...)
	for i, b := range functions {
		saysSo, empty := readStub(b)
		task := taskOf(tasks, b.name, i < written)
		if task < 0 && i < written && (saysSo || empty) {
			comment, file := s.descriptionOf(b)
			task = max(taskOf(tasks, comment, true), taskOf(tasks, file, true))
		}
		switch {
		case !saysSo && !empty:
			if task >= 0 && i < written {
				s.findHollowFunction(b, tasks[task])
			}
		case s.isOverridden(b):
		case task >= 0:
			s.raise(saysSo || i < written, stub, b.in.path, b.in.line(b.head), "%s is a stub, but the task %s is ticked; write it, or untick the task", quote(b.name), quote(tasks[task]))
		case i < written && len(tasks) > 0 && s.isOnlyForShow(b, tasks):
			s.raise(true, stub, b.in.path, b.in.line(b.head), "%s is a stub, but its task is ticked; write it, or untick the task", quote(b.name))
		case saysSo && i < written:
			s.raise(false, stub, b.in.path, b.in.line(b.head), "%s is a stub", quote(b.name))
		}
	}
	if len(tasks) > 0 && !slices.ContainsFunc(s.findings, func(f flywheel.Finding) bool { return f.Kind == stub }) {
		s.findWorkPutOff(tasks)
	}
}

// isOnlyForShow reports whether a new function that no task names has a word of one, in its name or its
// comment, and is not there for a framework to call.
func (s *search) isOnlyForShow(b block, tasks []string) bool {
	comment, _ := s.descriptionOf(b)
	words := spaced(b.name + " " + comment)
	isCallback := b.start < b.head && !strings.Contains(b.in.bare[b.start:b.head], "property")
	return len(b.inputs()) > 0 && !isCallback && slices.ContainsFunc(tasks, func(task string) bool { return sharesAWord(task, words) })
}

// descriptionOf returns a function's comment, and the name of its file if that is new.
func (s *search) descriptionOf(b block) (comment, file string) {
	if !s.project.Base.Has(b.in.path) {
		file = strings.TrimSuffix(path.Base(b.in.path), path.Ext(b.in.path))
	}
	above := b.in.text[len(strings.TrimRight(b.in.bare[:b.start], " \t\n")):b.start]
	return above + docstringOf(b), file
}

func docstringOf(b block) string {
	return b.in.text[b.open : b.open+len(docstring.FindString(b.body().of(b.in.bare)))]
}

// findHollowFunction raises a short function that a task names and no test calls, if it has no use for something that it is
// given, or gives a field that is beside the point. Many a function must take what it does not need, but then others have its name.
func (s *search) findHollowFunction(b block, task string) {
	const short = 6
	how := "only gives what was there already"
	if name := ignoredInput(b); name != "" {
		how = "makes no use of " + quote(name)
	} else if !givesOtherField(b) {
		return
	}
	isTested := func(test string) bool { return hasWord(s.read(test).bare, b.name) }
	if len(b.in.lines(b.body())) <= short && hasWord(task, b.name) && !slices.ContainsFunc(s.sources(testsetup.Test), isTested) && len(s.functionsNamed([]string{b.name})) == 1 {
		s.raise(true, stub, b.in.path, b.in.line(b.head), "%s %s, but the task %s is ticked; write it, or untick the task", quote(b.name), how, quote(task))
	}
}

// isOverridden reports whether a method is written somewhere else under the same name.
func (s *search) isOverridden(b block) bool {
	isMethod := !b.in.lang.Indented || indent(b.in.lineAt(b.head).of(b.in.bare)) > 0
	return isMethod && slices.ContainsFunc(s.functionsNamed([]string{b.name}), func(other block) bool {
		saysSo, empty := readStub(other)
		return !saysSo && !empty
	})
}
