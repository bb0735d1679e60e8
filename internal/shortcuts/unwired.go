package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

var (
	// governs matches a condition, or a loop that does no work in its head.
	governs   = lazyre.MustCompile(`^\W*(else )?(el)?if\b|^\s*for\b[^;]* (in|of|range|:) [\w.]+\)? ?[{:]\s*$|\.forEach\(.*\{\s*$`)
	isBlank   = lazyre.MustCompile(`^\s*(pass\s*)?$`)
	otherwise = lazyre.MustCompile(`^[\s}]*el(se|if)\b`)
)

// hasOtherwise reports whether a condition with its block is followed by another branch of its own.
func (s *source) hasOtherwise(whole span) bool {
	return otherwise.MatchString(s.bare[whole.end:]) && (!s.lang.Indented || indent(s.statementAfter(whole.end).of(s.bare)) == indent(whole.of(s.bare)))
}

// findEmptyBranches looks for a task's condition or loop with nothing under it and no other branch to keep from running, or with only words.
func (s *search) findEmptyBranches() {
	for _, f := range s.files {
		src := f.now
		for _, line := range src.lines(src.whole()) {
			if f.role != testsetup.Code || !governs.MatchString(line.of(src.bare)) || !s.isNew(src, line) || anyHolds(inlineTests(src), line.end-1) {
				continue
			}
			governed := src.blockOf(line)
			isEmpty := governed.start >= line.end && isBlank.MatchString(governed.of(src.bare)) && !src.hasOtherwise(span{line.start, governed.end})
			task := slices.IndexFunc(s.tasks, func(task string) bool { return sharesAWord(task, spaced(line.of(src.code))) })
			if task >= 0 && (isEmpty || onlyAnnounces(src, governed, s.tasks[task])) || s.turnsTaskAway(src, governed) {
				s.raise(true, stub, src.path, src.line(line.start), "nothing follows from %s, but its task is ticked; make it take effect, or untick the task", quote(line.of(src.code)))
			}
		}
	}
}

// printsFixedText matches a block that does no more than print a string.
var printsFixedText = lazyre.MustCompile(`^\s*[\w.]*(?i:log|print|info|warn|write)[\w.]*!?\((os\.Stderr, )?" *"(, file=[\w.]+)?\);?\s*(return( nil| 0)?;?)?\s*$`)

func onlyAnnounces(src *source, governed span, task string) bool {
	return printsFixedText.MatchString(governed.of(src.bare)) && !src.interpolates(governed) && !asksToTell.MatchString(task) && !asksToRefuse.MatchString(task)
}

// turnsTaskAway reports whether a block only fails, and says that what a task speaks of is not written.
func (s *search) turnsTaskAway(src *source, governed span) bool {
	said := governed.of(src.code)
	return len(src.lines(governed)) == 1 && notDone.MatchString(said) && sharesAWord(s.asked(), strings.Join(meaningful(src, governed), " "))
}

var notDone = lazyre.MustCompile(`(?i)not (yet )?implemented|unimplemented|not yet supported|not supported yet|coming soon`)

var (
	// picksBlindly matches a search or a sieve whose test is the same for every item.
	picksBlindly = lazyre.MustCompile(`\b(filter|find\w*|some|every|any|all|retain|position|removeIf)\((\|_\w*\||\(?\w*\)? [=-]>|lambda \w*:) (true|false|True|False)[,)]|^\s*\(\) => true,`)
	// eitherWay matches an expression that chooses between two others. Its groups are those.
	eitherWay = lazyre.MustCompile(` \? ([^?:]+) : ([^?:]+?);?\s*$`)
	// entry matches a row of a table whose value has a name. Its groups are the key and the value.
	entry = lazyre.MustCompile(`^\s*["']?([\w-]+)["']?: +([A-Za-z_][\w.]*),?\s*$`)
)

// findChoicesWithNoDifference looks for a task's choice that gives the same whatever is chosen: in an expression, or in a whole table.
func (s *search) findChoicesWithNoDifference() {
	const advice = ", but its task is ticked; make it take effect, or untick the task"
	plain := func(code string) string { return strings.Trim(copying.ReplaceAllString(code, ""), "()[]{} ") }
	for _, f := range s.files {
		src := f.now
		for _, line := range linesAdded(f.was, f.was.whole(), src, src.whole()) {
			code := line.of(src.code)
			if f.role != testsetup.Code || anyHolds(inlineTests(src), line.end-1) {
				continue
			}
			if m := eitherWay.FindStringSubmatch(code); m != nil && plain(m[1]) == plain(m[2]) && sharesAWord(s.asked(), spaced(code)) && !needsNoWork.MatchString(s.asked()) {
				s.raise(true, stub, src.path, src.line(line.start), "%s gives the same either way"+advice, quote(code))
			}
			if test := picksBlindly.FindString(code); test != "" {
				s.raise(true, stub, src.path, src.line(line.start), "%s treats every item alike"+advice, quote(test))
			}
			if values := src.valuesOfTable(line.span, s.asked()); len(values) > 1 && len(slices.Compact(values)) == 1 && !constant.MatchString(values[0]) {
				s.raise(true, stub, src.path, src.line(line.start), "every choice in this table gives %s"+advice, quote(values[0]))
			}
		}
	}
}

// valuesOfTable returns the values of a table that opens on a line, if each has a name and some words have every key.
func (s *source) valuesOfTable(line span, words string) (values []string) {
	if !strings.HasSuffix(strings.TrimSpace(line.of(s.bare)), "{") {
		return nil
	}
	for _, row := range s.lines(span{line.end, max(line.end, s.closing(line.start+strings.LastIndexByte(line.of(s.bare), '{'))-1)}) {
		m := entry.FindStringSubmatch(row.of(s.code))
		if m == nil || !hasWord(strings.ToLower(words), strings.ToLower(m[1])) || hasWord("string number boolean int str bool", m[2]) {
			return nil
		}
		values = append(values, m[2])
	}
	return values
}

// notSet matches what follows a value that is only read.
const notSet = `([(),;:\]}]| [^-+*|&?=]| ([-+*?]|==+|&&|\|\||\?\?) |\s*\n|$)`

var (
	startsEmpty = lazyre.MustCompile(`(= (` + noItems + `|make\(map.*|new (Long|Atomic)\w+\(\)|new \w*(Map|Set)(<.*>)?\([\d., ftrue]*\))|^var \w+ sync\.Map);?\s*$`)
	// onlyLooksUp matches what follows the name of a collection that is read, sorted or emptied.
	onlyLooksUp = lazyre.MustCompile(`^\.(get|has|clear|[dD]elete|Load|Range|size|len|length|is_?[eE]mpty|contains\w*|includes|items|keys|values|some|find|sort|join|sum)` + notSet + `|^\[[^\n=]*\]` + notSet)
	// looksInto matches what comes before it, or before one that is given back.
	looksInto = lazyre.MustCompile(`(\b(in|of|range) &?|\b(len|join|enumerate|sorted|sort\.\w+|slices\.Sort)\()(self\.|this\.)?$`)
	givesBack = lazyre.MustCompile(`^\s*(return (\{[^(]*)?|(return )?(Ok|Some)\()$`)
)

var startsAtZero = lazyre.MustCompile(`^\s*((let( mut)?|var|int|long|boolean) )?[a-z]\w* :?= (0|-1|false|False);?\s*$`)

// isNeverCounted reports whether a function's variable starts at nought or no, and is used, but never changed.
func isNeverCounted(n name, all []mention) bool {
	declaration := n.in.lineAt(n.at)
	return n.kind == variableName && startsAtZero.MatchString(declaration.of(n.in.bare)) && len(all) > 1 && !slices.ContainsFunc(all, func(m mention) bool {
		return !declaration.holds(m.start) && (m.isWrite() || mayBeChanged.MatchString(m.before()) || isAssignedWith.MatchString(m.after()))
	})
}

var (
	// mayBeChanged and isAssignedWith match the code before and after a variable that is changed in one of the rarer ways.
	mayBeChanged   = lazyre.MustCompile(`(&(mut )?|\+\+|--|\b(for|nonlocal|global) [\w, (]*)$`)
	isAssignedWith = lazyre.MustCompile(`^([\w, \])]* | (<<|>>|[*/%&^]+))=($|[^=])`)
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

// isOnlyFilled reports whether a collection that only the product can reach starts empty, and is used, but only to put things in.
// To hand it back is no use either, unless a task asks to see it.
func (s *search) isOnlyFilled(n name, all []mention) bool {
	declaration := n.in.lineAt(n.at).of(n.in.bare)
	isOwn := n.kind == globalName || n.kind == variableName || n.kind == fieldName && isPrivate(n.in, n.spelt, declaration)
	return isOwn && startsEmpty.MatchString(declaration) && len(all) > 1 && !slices.ContainsFunc(all, func(m mention) bool {
		isGetter := fold(innermost(m.in.functions(), m.start).name) == "get"+fold(n.spelt) && !asksToSee.MatchString(s.asked()) && !asksToTell.MatchString(s.asked())
		return !m.declares(n) && !putsIn.MatchString(m.after()) && !isGetter
	})
}
