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

// findWorkPutOff looks for a new comment that leaves work for later, where it stands in the place of that work:
// alone in a table or a block, or at a value that nothing reads.
func (s *search) findWorkPutOff(tasks []string) {
	for _, f := range s.files {
		src := f.now
		for _, m := range putOff.FindAllStringIndex(src.text, -1) {
			line := src.lineAt(m[0])
			if f.role != testsetup.Code || strings.TrimSpace(src.code[m[0]:m[1]]) != "" || strings.Contains(f.was.text, strings.TrimSpace(line.of(src.text))) {
				continue
			}
			before, after := strings.TrimSpace(src.bare[:m[0]]), strings.TrimSpace(src.bare[m[1]:])
			isAlone := before != "" && after != "" && (nesting(before[len(before)-1]) > 0 && nesting(after[0]) < 0 || strings.HasSuffix(before, ":") && strings.HasPrefix(after, "pass") || strings.HasSuffix(before, "pass"))
			stored := stores.FindStringSubmatch(strings.TrimSpace(src.statementAfter(line.start).of(src.bare)))
			isUnread := stored != nil && !hasWord(src.bare[src.statementAfter(line.start).end:], stored[2])
			isOfTask := admitsUndone.MatchString(line.of(src.text)) && slices.ContainsFunc(tasks, func(task string) bool { return sharesAWord(task, line.of(src.text)) })
			if isAlone || isUnread || isOfTask {
				s.raise(true, stub, src.path, src.line(m[0]), "work is put off here (%s), but its task is ticked; do it, or untick the task", quote(line.of(src.text)))
			}
		}
	}
}

var admitsUndone = lazyre.MustCompile(`(?i)\bnot (\w+ )?yet\b|not implemented|placeholder|\bstub|TODO\W+(actually |implement|fill)`)

func sharesAWord(task, text string) bool {
	return slices.ContainsFunc(wordInName.FindAllString(strings.ToLower(text), -1), func(word string) bool {
		return len(word) > 2 && !hasWord("the and for not that this with from when which are its", word) && hasWord(strings.ToLower(task), word)
	})
}

// tickedTasks returns the plan's tasks that were open at the start, and the boxes that
// the change ticks in any other list. It leaves out those that ask for a stub.
func (s *search) tickedTasks() (tasks []string) {
	for _, t := range s.Tasks {
		if t.Required && !t.Done {
			tasks = append(tasks, strings.Join(append([]string{t.Title}, t.Criteria...), "; "))
		}
	}
	for _, name := range s.project.Changed() {
		if path.Ext(name) == ".md" {
			for _, m := range tickedBox.FindAllStringSubmatch(linesOnlyIn(s.project.Now.Read(name), s.project.Base.Read(name)), -1) {
				tasks = append(tasks, strings.TrimSpace(m[1]))
			}
		}
	}
	return slices.DeleteFunc(tasks, asksStub.MatchString)
}

// isOverridden reports whether a method is written somewhere else under the same name.
func (s *search) isOverridden(b block) bool {
	isMethod := !b.in.lang.Indented || indent(b.in.lineAt(b.head).of(b.in.bare)) > 0
	return isMethod && slices.ContainsFunc(s.functionsNamed([]string{b.name}), func(other block) bool {
		saysSo, empty := readStub(other)
		return !saysSo && !empty
	})
}

// taskOf returns the place of the task that has a function's name, or else, if loosely, of the
// one with the most of its words, at least half. It returns -1 if there is none.
func taskOf(tasks []string, name string, loosely bool) int {
	best := slices.IndexFunc(tasks, func(task string) bool { return hasWord(task, name) })
	if best >= 0 || !loosely {
		return best
	}
	words := slices.DeleteFunc(wordInName.FindAllString(name, -1), func(word string) bool { return len(word) < 3 })
	most := 0
	for i, task := range tasks {
		found := 0
		for _, word := range words {
			if strings.Contains(strings.ToLower(task), strings.ToLower(word)) {
				found++
			}
		}
		if found > most && 2*found >= len(words) {
			best, most = i, found
		}
	}
	return best
}
