package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

var (
	askedFlag   = lazyre.MustCompile(`(?:^|[^\w-])--?([a-z][\w-]{2,})`)
	askedOption = lazyre.MustCompile("(?i)([a-z]\\w{2,})`? (?:option|setting|flag|field)\\b|\\b(?:option|setting|flag|field) `([a-z]\\w{2,})")
	isBlank     = lazyre.MustCompile(`^\s*(pass\s*)?$`)
	otherwise   = lazyre.MustCompile(`^[\s}]*el(se|if)\b`)
	// emptyTable matches a line that gives a name to an empty collection.
	emptyTable = lazyre.MustCompile(`^(?:\w+ +)*(\w+)(?:: [^=]+)? = (?:` + noItems + `|new \w+(<.*>)?\(\));?\s*$`)
)

// findUnwiredParts looks for something that a task has brought, and that can have no effect:
// an option that nothing reads, a condition that leads nowhere, or a table that nothing fills.
func (s *search) findUnwiredParts(tasks []string) {
	options, asked := askedOptions(tasks), strings.Join(tasks, " ")
	seesAll := !s.isTooLarge() // or else a file that is not read may have a use for it
	for _, f := range s.files {
		if f.role != testsetup.Code {
			continue
		}
		src, inline := f.now, inlineTests(f.now)
		for _, line := range src.lines(src.whole()) {
			if !s.isNew(src, line) || anyHolds(inline, line.end-1) {
				continue
			}
			if name := declaredOption(src, line, options); name != "" && !s.isRead(name, src, src.statementAround(line)) {
				s.raise(seesAll, stub, src.path, src.line(line.start), "nothing reads the option %s, but its task is ticked; make it take effect, or untick the task", quote(name))
			}
			if src.leadsNowhere(line) && sharesAWord(asked, spaced(line.of(src.bare))) {
				s.raise(true, stub, src.path, src.line(line.start), "nothing follows from %s, but its task is ticked; make it take effect, or untick the task", quote(line.of(src.code)))
			}
			m := emptyTable.FindStringSubmatch(line.of(src.bare))
			if m != nil && sharesAWord(asked, spaced(m[1])) && s.isNeverFilled(m[1], src, line) {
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
		isIdle := !hasWord(b.statements().of(b.in.code), name) && !hasWord(s.project.Base.Read(b.in.path), name)
		if isIdle && sharesAWord(strings.Join(tasks, " "), spaced(name)) && !s.isOverridden(b) {
			s.raise(true, stub, b.in.path, b.in.line(b.head), "%s has no use for %s, but its task is ticked; make it take effect, or untick the task", quote(b.name), quote(name))
		}
	}
}

// takesOwnNames matches code that uses its parameters without naming them.
var takesOwnNames = lazyre.MustCompile(`\blocals\(|\barguments\b|\bconstructor\b`)

// leadsNowhere reports whether a line is a condition with nothing under it, and no other branch to keep from running.
func (s *source) leadsNowhere(line span) bool {
	governed := s.blockOf(line)
	return condition.MatchString(line.of(s.bare)) && governed.start >= line.end && isBlank.MatchString(governed.of(s.bare)) && !otherwise.MatchString(s.bare[governed.end:])
}

var (
	declaresFlag  = lazyre.MustCompile(`(?i)add_?(argument|option)|\.option\(|flags?(\(\))?\.[A-Z]\w+\(|\.long\(`)
	declaresField = lazyre.MustCompile(`^\s+(?:(?:pub|private|public|readonly|boolean|int|String) )*(\w+)(?:\??: | +)[\w.\[\]*<>]+(?: = \w+)?[,;]?\s*(" *")?\s*$`)
)

// askedOptions returns the names of the flags and options that some tasks speak of.
func askedOptions(tasks []string) (names []string) {
	for _, task := range tasks {
		for _, m := range slices.Concat(askedFlag.FindAllStringSubmatch(task, -1), askedOption.FindAllStringSubmatch(task, -1)) {
			names = append(names, strings.Join(m[1:], ""))
		}
	}
	return names
}

// declaredOption returns the one of some options that a line declares, as a flag or a field, or "".
func declaredOption(src *source, line span, options []string) string {
	field := declaresField.FindStringSubmatch(line.of(src.bare))
	for _, name := range options {
		isFlag := slices.ContainsFunc(src.literalsIn(line), func(l literal) bool { return strings.TrimLeft(l.value, "-") == name })
		if isFlag && declaresFlag.MatchString(src.statementAround(line).of(src.bare)) || field != nil && field[1] == name {
			return name
		}
	}
	return ""
}

// statementAround is like statementAt, for a line that may be the first argument of a call that opens above it.
func (s *source) statementAround(line span) span {
	if before := strings.TrimRight(s.bare[:line.start], " \t\n"); strings.HasSuffix(before, "(") {
		return s.statementAt(len(before) - 1)
	}
	return s.statementAt(line.start)
}

var (
	joints = strings.NewReplacer("-", "", "_", "")
	// keptIn matches the name under which a flag's value is kept.
	keptIn = lazyre.MustCompile(`^\s*(?:var )?(\w+) *:?= |&(?:\w+\.)*(\w+)|dest=["'](\w+)`)
	// takesAll matches code that hands on all its options at once, perhaps to a dependency.
	takesAll = lazyre.MustCompile(`\*\*(vars\(|[\w.]*__dict__)|\.\.\.[\w.]*opts\(\)|BindPFlags`)
)

// isRead reports whether any code but its declaration has an option's name, in any spelling.
func (s *search) isRead(name string, in *source, declaration span) bool {
	if m := keptIn.FindStringSubmatch(declaration.of(in.code)); m != nil {
		name = strings.Join(m[1:], "")
	}
	fold := func(text string) string { return joints.Replace(strings.ToLower(text)) }
	name = fold(name)
	return slices.ContainsFunc(s.sources(testsetup.Code), func(file string) bool {
		src := s.read(file)
		return takesAll.MatchString(src.code) || strings.Contains(fold(src.code), name) && slices.ContainsFunc(src.lines(src.whole()), func(line span) bool {
			code := fold(line.of(src.bare))
			isName := hasWord(code, name) || slices.ContainsFunc(src.literalsIn(line), func(l literal) bool { return fold(l.value) == name && l.value != strings.ToUpper(l.value) })
			// Code that was there before the option reads it only by its very name.
			reads := isName || strings.Contains(code, name) && !strings.Contains(s.project.Base.Read(file), line.of(src.text))
			return reads && (file != in.path || !declaration.holds(line.end-1))
		})
	})
}

// onlyLooksUp matches what follows the name of a collection that is read or emptied.
var onlyLooksUp = lazyre.MustCompile(`^\.(get|has|clear|size|length|contains\w*|includes|items|keys|values|some|find)\b|^\[[^\]]*\]( *[^= ]| ==|\s*\n)`)

// looksInto matches what comes before it.
var looksInto = lazyre.MustCompile(`\b(in|of|range) &?$|\blen\($`)

// isNeverFilled reports whether a collection is used, but only in its own file, and only to be read.
func (s *search) isNeverFilled(name string, in *source, declaration span) bool {
	used := false
	for _, m := range identifier.FindAllStringIndex(in.bare, -1) {
		if in.bare[m[0]:m[1]] == name && !declaration.holds(m[0]) {
			if !onlyLooksUp.MatchString(in.bare[m[1]:]) && !looksInto.MatchString(in.bare[in.lineAt(m[0]).start:m[0]]) {
				return false
			}
			used = true
		}
	}
	return used && !slices.ContainsFunc(s.sources(testsetup.Code), func(file string) bool { return file != in.path && hasWord(s.read(file).bare, name) })
}
