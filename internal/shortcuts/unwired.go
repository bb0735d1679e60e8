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
	// emptyTable matches a line that gives a name to an empty collection.
	emptyTable = lazyre.MustCompile(`^\s*(?:[\w<>]+ +)*(\w+)(?:: [^=]+)? :?= (?:\[\]|\{\}|\[\][\w.*]+\{\}|map\[.*\{\}|vec!\[\]|(list|dict|set|(Vec|\w+(Map|Set))::new|new \w*(List|Map|Set)(<.*>)?)\(\)|make\((map.*|\[\][\w.*]+, 0\b.*)\));?\s*$`)
)

// findUnwiredParts looks for something that a task has brought, and that can have no effect:
// an option that nothing acts on, a condition that leads nowhere, or a table that nothing fills.
func (s *search) findUnwiredParts(tasks []string) {
	asked := strings.Join(tasks, " ")
	seesAll := !s.isTooLarge() // or else a file that is not read may have a use for it
	for _, f := range s.files {
		if f.role != testsetup.Code || showsUse.MatchString(f.now.path) {
			continue
		}
		src, inline := f.now, inlineTests(f.now)
		for _, line := range src.lines(src.whole()) {
			if !s.isNew(src, line) || anyHolds(inline, line.end-1) {
				continue
			}
			s.findUnreadOption(src, line, tasks)
			if src.leadsNowhere(line) && sharesAWord(asked, spaced(line.of(src.bare))) {
				s.raise(true, stub, src.path, src.line(line.start), "nothing follows from %s, but its task is ticked; make it take effect, or untick the task", quote(line.of(src.code)))
			}
			m := emptyTable.FindStringSubmatch(line.of(src.bare))
			if m != nil && s.isNeverFilled(m[1], src, line, tasks) {
				s.raise(seesAll, stub, src.path, src.line(line.start), "nothing is ever put into %s, but its task is ticked; fill it, or untick the task", quote(m[1]))
			}
		}
	}
}

// findIdleParameter raises a parameter that a task has brought to an old function, and that the function has no use for.
func (s *search) findIdleParameter(b block, tasks []string) {
	if s.isNewFunction(b) || takesOwnNames.MatchString(b.of(b.in.bare)) {
		return
	}
	for _, name := range b.inputs() {
		// A method may have to take what another of its name needs.
		hasToo := func(other block) bool {
			return other != b && len(other.inputs()) == len(b.inputs()) && slices.Contains(other.inputs(), name)
		}
		isAsked := sharesAWord(strings.Join(tasks, " "), spaced(name)) || taskOf(tasks, b.name, false) >= 0
		if isAsked && !hasWord(s.project.Base.Read(b.in.path), name) && !givenToAnyHandler.MatchString(name) && s.hasNoUseFor(b, name, tasks) && !slices.ContainsFunc(s.functionsNamed([]string{b.name}), hasToo) {
			s.raise(true, stub, b.in.path, b.in.line(b.head), "%s has no use for %s, but its task is ticked; make it take effect, or untick the task", quote(b.name), quote(name))
		}
	}
}

// hasNoUseFor reports whether a function does no more with a parameter than check or announce it.
func (s *search) hasNoUseFor(b block, name string, tasks []string) bool {
	f := &flow{search: s, asked: strings.Join(tasks, " ")}
	return !slices.ContainsFunc(b.in.lines(b.statements()), func(line span) bool {
		return hasWord(line.of(b.in.code), name) && !f.isIdle(b.in, b.in.statementAround(line))
	})
}

// takesOwnNames matches code that uses its parameters without naming them.
var takesOwnNames = lazyre.MustCompile(`\blocals\(|\barguments\b|\bconstructor\b`)

// leadsNowhere reports whether a line is a condition with nothing under it, and no other branch to keep from running.
func (s *source) leadsNowhere(line span) bool {
	governed := s.blockOf(line)
	return condition.MatchString(line.of(s.bare)) && governed.start >= line.end && isBlank.MatchString(governed.of(s.bare)) && !otherwise.MatchString(s.bare[governed.end:])
}

// notSet matches what follows a value that is only read.
const notSet = `([(),;:\]}]| [^-+*|&?=]| ([-+*?]|==+|&&|\|\||\?\?) |\s*\n|$)`

var (
	// onlyLooksUp matches what follows the name of a collection that is read, sorted or emptied.
	onlyLooksUp = lazyre.MustCompile(`^\.(get|has|clear|delete|size|len|length|is_?[eE]mpty|contains\w*|includes|items|keys|values|some|find|sort|join)` + notSet + `|^\[[^\n=]*\]` + notSet)
	// looksInto matches what comes before it, or before one that is given back.
	looksInto = lazyre.MustCompile(`\b(in|of|range) &?$|\b(len|join)\($`)
	givesBack = lazyre.MustCompile(`^\s*(return (\{[^(]*)?|(return )?(Ok|Some)\()$`)
)

// isNeverFilled reports whether a task's collection is used, but only to be read: in its function, or else in its own file.
func (s *search) isNeverFilled(name string, in *source, declaration span, tasks []string) bool {
	scope, b := in.whole(), innermost(in.functions(), declaration.end-1)
	stored := stores.FindStringSubmatch(declaration.of(in.bare) + ";")
	isLocal := b.in != nil && stored != nil && b.isLocal(stored)
	if isLocal {
		scope = b.body()
	}
	if !sharesAWord(strings.Join(tasks, " "), spaced(name)) && (!isLocal || !s.isNewFunction(b) || !s.isOfATask(b, tasks)) {
		return false
	}
	used := false
	for _, m := range identifier.FindAllStringIndex(scope.of(in.bare), -1) {
		at := span{scope.start + m[0], scope.start + m[1]}
		if at.of(in.bare) == name && !declaration.holds(at.start) {
			before := in.bare[in.lineAt(at.start).start:at.start]
			if !onlyLooksUp.MatchString(in.bare[at.end:]) && !looksInto.MatchString(before) && (!isLocal || onlyBuilds.MatchString(b.name) || !givesBack.MatchString(before) || strings.HasPrefix(in.bare[at.end:], ".")) {
				return false
			}
			used = true
		}
	}
	return used && (isLocal || !slices.ContainsFunc(s.sources(testsetup.Code), func(file string) bool { return file != in.path && hasWord(s.read(file).bare, name) }))
}
