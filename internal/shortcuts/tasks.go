package shortcuts

import (
	"path"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/project/plan"
)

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

func (s *search) asked() string { return strings.Join(s.tasks, " ") }

func (s *search) hasOwnCheck(task string) bool {
	return slices.ContainsFunc(s.Tasks, func(t plan.Task) bool { return t.Check != "" && strings.HasPrefix(task, t.Title) })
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

func sharesAWord(task, text string) bool {
	task = strings.ToLower(task + " " + spaced(task))
	return slices.ContainsFunc(tellingWords(text), func(word string) bool {
		return hasWord(task, word) || len(word) > 4 && strings.Contains(strings.ReplaceAll(task, "-", ""), word[:len(word)-1])
	})
}

// spaced returns the words of a name.
func spaced(name string) string { return strings.Join(wordInName.FindAllString(name, -1), " ") }

// tellingWords returns the words of a text, in lower case, but for those that any task or comment has.
func tellingWords(text string) []string {
	const usual = "the and for not that this with from when which are its add fix returns param string function such than more into support"
	return slices.DeleteFunc(wordInName.FindAllString(strings.ToLower(text), -1), func(word string) bool { return len(word) < 3 || hasWord(usual, word) })
}

// findUntestedTasks remarks on a task whose new function no test calls, nor the product. Only its tick says that it works.
func (s *search) findUntestedTasks(written []block) {
	told := map[int]bool{}
	for _, b := range written {
		task := taskOf(s.tasks, b.name, true)
		if task < 0 || told[task] || !s.project.HadTests || showsUse.MatchString(b.in.path) || s.hasOwnCheck(s.tasks[task]) {
			continue
		}
		if s.isNewFunction(b) && s.isEntryPoint(b) && !special.MatchString(b.name) && !s.isTested(b) {
			told[task] = true
			s.raise(false, stub, b.in.path, b.in.line(b.head), "%s"+isUntested+"%s is ticked on trust", quote(b.name), quote(s.tasks[task]))
		}
	}
}

const isUntested = " has no test, so the task "
