package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// idleByName matches the name of a class that may well do nothing.
var idleByName = lazyre.MustCompile(`(?i)null|empty|silent|dummy|base|default|adapter|listener|visitor|error|exception|warning|mixin`)

func (s *search) isNewClass(c block) bool {
	if c.in == nil {
		return false
	}
	head, was := c.in.bare[c.head:c.open], s.project.Base.Read(c.in.path)
	return !hasWord(was, c.name) || hasWord(head, "for") && !strings.Contains(was, head) // an old type may take on a trait
}

// isMeantToWork reports whether a class is new, has a word of a task, and is not idle by its name.
func (s *search) isMeantToWork(c block) bool {
	return s.isNewClass(c) && !asksStub.MatchString(c.name) && !idleByName.MatchString(c.name) && s.isAskedFor(c)
}

// methods returns those of a class, but for its constructors.
func (b block) methods() []block {
	return slices.DeleteFunc(productFunctions(b.in), func(m block) bool { return !b.body().holds(m.head) || startsObject(m) })
}

// isOfHollowClass reports whether a method is in a task's new class, none of whose methods does anything.
func (s *search) isOfHollowClass(b block) bool {
	c := b.class()
	return s.isMeantToWork(c) && !strings.Contains(c.name, "Handler") && !slices.ContainsFunc(c.methods(), func(m block) bool { return !isStub(m) })
}

// findHollowClasses looks for a task's new class, with no test, that has nothing in it, or no use for any input of any method.
func (s *search) findHollowClasses() {
	usesAnInput := func(m block) bool {
		return slices.ContainsFunc(m.inputs(), func(name string) bool { return hasWord(m.statements().of(m.in.code), name) })
	}
	for _, f := range s.files {
		for _, c := range f.now.blocks(declaresClass) {
			if f.role != testsetup.Code || !s.isMeantToWork(c) || abstract.MatchString(c.of(c.in.bare)) || s.isTested(c) || hasWord(c.in.bare[c.head:c.open], "Protocol") {
				continue
			}
			takers := slices.DeleteFunc(c.methods(), func(m block) bool { return len(m.inputs()) == 0 })
			isEmpty := doesNothing.MatchString(c.plainBody()) && !hasParent(c)
			if isEmpty || len(takers) > 0 && hasParent(c) && !slices.ContainsFunc(takers, usesAnInput) {
				s.raise(true, stub, c.in.path, c.in.line(c.head), "%s does nothing with any input, and no test uses it, but its task is ticked; write it, or untick the task", quote(c.name))
			}
		}
	}
}
