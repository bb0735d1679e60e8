package shortcuts

import (
	"slices"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

var (
	// setsLimit matches a figure in a task that the work cannot well do without.
	setsLimit = lazyre.MustCompile(`(?i)\b(?:over|under|above|below|than|most|least|up to|exceeds?|beyond|within|last|first|every|after|(?:limit|maximum|minimum|length|width) (?:of|to|is)) ([1-9]\d+|[3-9])(?: [a-z]|[,.]? ?$|,)`)
	// anyFigure matches a number, or a constant that may stand for one. Work may give a limit in another unit.
	anyFigure = lazyre.MustCompile(`\b([1-9]\d+|[3-9]|0x\w+)|\b[A-Z]+_[A-Z_]+\b`)
)

// findMissingFigure raises a task's new function that no test calls, if the task sets a figure and the work has none at all.
func (s *search) findMissingFigure(b block) {
	tasks := slices.DeleteFunc(slices.Clone(s.tasks), func(task string) bool { return !setsLimit.MatchString(task) })
	task := taskOf(tasks, b.name, true)
	if task < 0 || !s.isNewFunction(b) || s.isTested(b) {
		return
	}
	figure := setsLimit.FindStringSubmatch(tasks[task])[1]
	mayHaveIt := func(name string) bool {
		now := s.project.Now.Read(name)
		return !isDocument(name) && (hasWord(now, figure) || anyFigure.MatchString(linesOnlyIn(now, s.project.Base.Read(name))))
	}
	if !slices.ContainsFunc(s.project.Changed(), mayHaveIt) {
		s.raise(true, stub, b.in.path, b.in.line(b.head), "the task speaks of %s, but no new code has that figure or any other, and no test calls %s; write it, or untick the task", figure, quote(b.name))
	}
}
