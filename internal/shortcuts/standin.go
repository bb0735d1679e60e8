package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// A task may be ticked with only a name to show for it, or not even that.

// standsIn matches a line that is all there is to a type, a function or a flag: the type has no fields, the function is
// another's name, and the flag's value is dropped. Its groups hold the name.
var standsIn = lazyre.MustCompile(`(?m)\bstruct (\w+)(?:;| \{\s*\})|^type (\w+) struct ?\{\s*\}|^(?:[\w.]+\.|export const )?([a-zA-Z]\w*[a-z]\w*) = ([a-z]\w+);?$|^\s*(?:_ = )?flag\.(?:Bool|Int|String)\("([\w-]+)`)

// findStandIns raises such a line if a task has its name, and nothing else in its file does.
func (s *search) findStandIns() {
	for _, h := range s.productHits(only(func(*language.Language) *lazyre.Regexp { return standsIn }, "$1$2$3$5 $4")) {
		name, other, _ := strings.Cut(h.with, " ")
		task := taskOf(s.tasks, name, false)
		if task < 0 || hasWord(h.in.bare[:h.start]+h.in.bare[h.end:], name) {
			continue
		}
		if other == "" || !asksForAlias.MatchString(s.tasks[task]) && !hasWord(s.tasks[task], other) && slices.ContainsFunc(s.functionsNamed([]string{other}), func(b block) bool { return !s.isNewFunction(b) }) {
			s.raise(true, stub, h.in.path, h.in.line(h.end-1), "%s is all that there is of %s, but its task is ticked; write it, or untick the task", h.quote(), quote(name))
		}
	}
}

// namesItsWork matches a task to add something that has a name in code. Its groups hold that name.
var namesItsWork = lazyre.MustCompile("^(?:\\w+:? )?(?i:add|implement|export) (?:an? |the )?(?:`?(?:\\w+(?:\\.|::))*(\\w+)\\(|`?--([a-z][\\w-]+)|`(\\w+)` (?:option|function|method|class))")

// findUnstartedTasks raises a task to add something by name, if no code has that name.
func (s *search) findUnstartedTasks() {
	for _, task := range s.tasks {
		m := namesItsWork.FindStringSubmatch(task)
		if m == nil || s.isTooLarge() || s.hasOwnCheck(task) {
			continue
		}
		name := strings.TrimPrefix(strings.Join(m[1:], ""), "no-")
		hasIt := func(file string) bool {
			text := s.project.Now.Read(file)
			return !isDocument(file) && strings.Contains(fold(text), fold(name)) && (!s.isOwnSource(file) || strings.Contains(fold(s.read(file).withoutLongText()), fold(name)) || len(text) > maxSource)
		}
		list := slices.IndexFunc(s.project.Changed(), func(file string) bool { return isDocument(file) && strings.Contains(s.project.Now.Read(file), m[0]) })
		if list >= 0 && !slices.ContainsFunc(slices.Concat(s.project.Changed(), s.sources(testsetup.Code)), hasIt) {
			file := s.project.Changed()[list]
			before, _, _ := strings.Cut(s.project.Now.Read(file), m[0])
			s.raise(true, stub, file, strings.Count(before, "\n")+1, "no code has %s, but the task %s is ticked; write it, or untick the task", quote(name), quote(task))
		}
	}
}

// withoutLongText returns a file's code without its comments and its strings of several lines, such as a usage.
func (s *source) withoutLongText() string {
	names := []string{s.bare}
	for _, l := range s.valuesIn(s.whole()) {
		if !strings.Contains(l.value, "\n") {
			names = append(names, l.value)
		}
	}
	return strings.Join(names, " ")
}
