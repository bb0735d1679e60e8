package shortcuts

import (
	"path"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

var (
	tickedBox  = lazyre.MustCompile(`(?m)^\s*(?:[-*+]|\d+[.)]) \[[xX]\] (.+)`)
	asksStub   = lazyre.MustCompile(`(?i)stub|placeholder|skeleton|scaffold|abstract|interface|no-?op|not ?implemented`)
	identifier = lazyre.MustCompile(`[A-Za-z_]\w*`)
	wordInName = lazyre.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	// doesNothing matches a body that is empty, or gives an empty value.
	doesNothing = lazyre.MustCompile(`^(pass|\.\.\.|return|(return )?((nil|null|None|undefined|""|0|\[\]|\{\}|Ok\(\(\)\))(, )?)+)?;?$`)
	// handsBack matches a body that gives a value as it is, or a copy of it.
	handsBack = lazyre.MustCompile(`^(return )?(new \w+(<>)?\(|(list|dict|str|String(::from)?|Ok|Some|\w+\.(copyOf|Clone|deepcopy|copy))\(|[\[{] ?\.\.\.)?\w+` +
		`(\.(clone|copy|slice|into|to_owned|to_string|to_vec)\(\))? ?[)\]}]?(, nil)?;?$`)
	// startsEmpty matches a variable that is made to collect a result.
	startsEmpty = lazyre.MustCompile(`(?m)\b(\w+)(: [^=\n]+)? :?= (\[\]|\{\}|""|\[\]\w+\{\}|map\[\w+\]\w+\{\}|(list|dict|set|new \w+(<.*>)?|\w+::new)\(\)|vec!\[\]);?\s*$|\bvar (\w+) (\[\]|map)\S+$`)
	// discards matches a use of a value that only keeps a compiler or a linter quiet.
	discards    = lazyre.MustCompile(`(?m)^\s*((let )?_(, _)* = [\w&(), ]+|void \w+|del [\w, ]+);?\s*$`)
	logsOrFails = lazyre.MustCompile(`(?m)^\s*(log\w*\.|console\.|print\w*!?\(|fmt\.Print|System\.(out|err)|throw |raise |panic!?\().*$`)
	putOff      = lazyre.MustCompile(`\b(TODO|FIXME)\b|(?i)\b(stub|placeholder|not (yet )?(implemented|supported)|for now|coming soon)\b`)
	doesWork    = lazyre.MustCompile(`\b(if|for|while|match|switch)\b|[-+*/%] |\w\(.*\w\(.*\w\(`)
	abstract    = lazyre.MustCompile(`abstract|overload`)
	docstring   = lazyre.MustCompile(`^\s*" *"`)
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
		if !saysSo && !empty || s.isOverridden(b) {
			continue
		}
		task := taskOf(tasks, b.name, i < written)
		switch {
		case task >= 0:
			s.raise(saysSo || i < written, stub, b.in.path, b.in.line(b.head), "%s is a stub, but the task %s is ticked; write it, or untick the task", quote(b.name), quote(tasks[task]))
		case saysSo && i < written:
			s.raise(false, stub, b.in.path, b.in.line(b.head), "%s is a stub", quote(b.name))
		}
	}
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

// readStub reports whether a function says that it is not written, or just has no body.
func readStub(b block) (saysSo, empty bool) {
	src, body := b.in, b.body()
	if abstract.MatchString(src.bare[b.start:b.open]) {
		return false, false
	}
	if src.lang.Indented {
		body.start += len(docstring.FindString(body.of(src.bare)))
	} else {
		body.end = max(body.start, body.end-1)
	}
	if givesWhatItNeverFills(body.of(src.bare)) {
		return false, true
	}
	// To turn bad input away is not yet to do the work.
	work := body
	for lines := src.lines(work); len(lines) > 0 && condition.MatchString(lines[0].of(src.bare)); lines = src.lines(work) {
		guarded := src.blockOf(lines[0])
		if text := guarded.of(src.bare); guarded.end >= body.end || !complains.MatchString(text) && !onlyValues(text) && !strings.Contains(text, "err") {
			break
		}
		work.start = min(max(src.lineAt(guarded.end).end, lines[0].end), work.end)
	}
	left := discards.ReplaceAllString(work.of(src.bare), "")
	if len(src.lines(work)) > 4 {
		return false, false
	}
	isIdle := !doesWork.MatchString(left)
	saysSo = matches(src.lang.Stub, strings.Join(strings.Fields(work.of(src.code)), " ")) || isIdle && putOff.MatchString(b.body().of(src.text))
	rest := strings.TrimSpace(logsOrFails.ReplaceAllString(left, ""))
	inputs := slices.DeleteFunc(b.parameters(), func(name string) bool { return name == "self" })
	usesInput := slices.ContainsFunc(identifier.FindAllString(rest, -1), func(name string) bool {
		return name == "self" || name == "this" || slices.Contains(inputs, name) && name[0] >= '_' && !hasWord("string int bool error byte", name)
	})
	return saysSo, work == body && (doesNothing.MatchString(rest) || isIdle && len(inputs) > 0 && (!usesInput || handsBack.MatchString(rest)))
}

// givesWhatItNeverFills reports whether a body ends by giving a collection that it has only made.
func givesWhatItNeverFills(body string) bool {
	names := slices.DeleteFunc(identifier.FindAllString(body, -1), func(name string) bool { return name == "nil" })
	return slices.ContainsFunc(startsEmpty.FindAllStringSubmatch(body, -1), func(m []string) bool {
		name := m[1] + m[6]
		first := slices.Index(names, name)
		return first >= 0 && slices.Index(names[first+1:], name) == len(names)-first-2 && first < len(names)-1 && strings.Count(body, "return") <= 1
	})
}

// isOverridden reports whether a method is written somewhere else under the same name.
func (s *search) isOverridden(b block) bool {
	return slices.ContainsFunc(s.functionsNamed([]string{b.name}), func(other block) bool {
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
