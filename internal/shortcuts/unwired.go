package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

var (
	isBlank   = lazyre.MustCompile(`^\s*(pass\s*)?$`)
	otherwise = lazyre.MustCompile(`^[\s}]*el(se|if)\b`)
)

// hasOtherwise reports whether a condition with its block is followed by another branch of its own.
func (s *source) hasOtherwise(whole span) bool {
	return otherwise.MatchString(s.bare[whole.end:]) && (!s.lang.Indented || indent(s.statementAfter(whole.end).of(s.bare)) == indent(whole.of(s.bare)))
}

// findEmptyBranches looks for a task's condition with nothing under it, and no other branch to keep from running.
func (s *search) findEmptyBranches() {
	for _, f := range s.files {
		src := f.now
		for _, line := range src.lines(src.whole()) {
			if f.role != testsetup.Code || !condition.MatchString(line.of(src.bare)) || !s.isNew(src, line) || anyHolds(inlineTests(src), line.end-1) {
				continue
			}
			governed := src.blockOf(line)
			if governed.start >= line.end && isBlank.MatchString(governed.of(src.bare)) && !src.hasOtherwise(span{line.start, governed.end}) && sharesAWord(s.asked(), spaced(line.of(src.bare))) {
				s.raise(true, stub, src.path, src.line(line.start), "nothing follows from %s, but its task is ticked; make it take effect, or untick the task", quote(line.of(src.code)))
			}
		}
	}
}

// notSet matches what follows a value that is only read.
const notSet = `([(),;:\]}]| [^-+*|&?=]| ([-+*?]|==+|&&|\|\||\?\?) |\s*\n|$)`

var (
	startsEmpty = lazyre.MustCompile(`(= (` + noItems + `|make\(map.*|new (Long|Atomic)\w+\(\)|new \w*(Map|Set)(<.*>)?\([\d., ftrue]*\))|^var \w+ sync\.Map);?\s*$`)
	// onlyLooksUp matches what follows the name of a collection that is read, sorted or emptied.
	onlyLooksUp = lazyre.MustCompile(`^\.(get|has|clear|[dD]elete|Load|Range|size|len|length|is_?[eE]mpty|contains\w*|includes|items|keys|values|some|find|sort|join|sum)` + notSet + `|^\[[^\n=]*\]` + notSet)
	// looksInto matches what comes before it, or before one that is given back.
	looksInto = lazyre.MustCompile(`(\b(in|of|range) &?|\b(len|join|enumerate|sorted)\()(self\.|this\.)?$`)
	givesBack = lazyre.MustCompile(`^\s*(return (\{[^(]*)?|(return )?(Ok|Some)\()$`)
)

// isNeverFilled reports whether a collection starts empty, and is used, but only to be read.
func (s *search) isNeverFilled(n name, all []mention) bool {
	declaration := n.in.lineAt(n.at)
	uses := slices.DeleteFunc(slices.Clone(all), func(m mention) bool { return m.in == n.in && declaration.holds(m.start) })
	return n.kind != parameterName && startsEmpty.MatchString(declaration.of(n.in.bare)) && len(uses) > 0 && !slices.ContainsFunc(uses, func(m mention) bool {
		isGivenBack := n.scope.in != nil && !onlyBuilds.MatchString(n.scope.name) && givesBack.MatchString(m.before()) && !strings.HasPrefix(m.after(), ".")
		isGivenAValue := strings.TrimSpace(m.before()) == "" && strings.Contains(m.after(), " = ")
		return isGivenAValue && strings.HasPrefix(m.after(), "[") || !onlyLooksUp.MatchString(m.after()) && !looksInto.MatchString(m.before()) && !isGivenBack
	})
}

var putsIn = lazyre.MustCompile(`^\[[^\n=]*\] = |^\.(add|append|push|put|set|insert)\(`)

// isOnlyFilled reports whether a collection that no function holds starts empty, and is used, but only to put things in.
func (n name) isOnlyFilled(all []mention) bool {
	return n.kind == globalName && startsEmpty.MatchString(n.in.lineAt(n.at).of(n.in.bare)) && len(all) > 1 &&
		!slices.ContainsFunc(all, func(m mention) bool { return !m.declares(n) && !putsIn.MatchString(m.after()) })
}
