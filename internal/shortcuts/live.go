package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

// A stub can be padded in any number of ways: with checks, logs, loops and variables that lead nowhere.
// So the padding is taken away, and the question is asked of what is left.

var (
	// isPadding matches a statement that bears on no result.
	isPadding = lazyre.MustCompile(`^[\s})]*((pass|continue|break|try|else|finally|\.\.\.)\W*|(except|catch)\b.*[:{]|(let )?_(, _)* = [\w&(), .\[\]]+;?|void \w+;?|del [\w, ]+)?\s*$`)
	// writes matches a call whose results people drop, since it is made for its effect.
	writes = lazyre.MustCompile(`\.(Write|Fprint)`)
	// outputs matches the name of a function for which to print is the work.
	outputs    = lazyre.MustCompile(`(?i)print|show|log|warn|error|info|debug|trace|usage|help|display|dump|fail|output|main`)
	onlyDebugs = lazyre.MustCompile(`^[^(]*((?i:debug|trace)\w*!?(\(|$)|(?i:log)\w*$)`)
	// turnsAway matches a statement that ends a function with a failure, or may.
	turnsAway  = lazyre.MustCompile(`(^\s*|[):] )(throw |throw[A-Z]\w*\(|raise |panic!?\(|bail!|(debug_)?assert\w*!?[ (]|(\w+\.)*(requireNonNull|check(Argument|NotNull|State))\(|return .*\b(err\b *($|[^ =!])|Err\(|errors\.New|Errorf))`)
	opensBlock = lazyre.MustCompile(`^[\s}]*(else )?((el)?if|for|while|switch|with)\b`)
	// givesNoResult matches a statement that ends a function well, with nothing to show.
	givesNoResult = lazyre.MustCompile(`^\s*(return( nil| None)?|(return )?Ok\(\(\)\));?\s*$`)
	givesOk       = lazyre.MustCompile(`^\s*(Ok|Some)\(`)
	// onlyParses matches a statement that reads a value and drops what it gets, so can only turn it away.
	onlyParses = lazyre.MustCompile(`^\s*(?i:parse)\w*\(\w+\);?\s*$`)
	// leavesEarly matches a condition on one line with the statement that passes over a case.
	leavesEarly = lazyre.MustCompile(`^\s*if\b.*[):] (continue|break);?\s*$`)
)

// liveStatements returns those of a function that bear on what it gives or does. To turn input away is
// the work of a function that gives nothing, or a yes or no, if it asks more than whether there is any.
func (b block) liveStatements() (live []span) {
	src := b.in
	isCheck, later := b.isCheck(), ""
	for _, statement := range slices.Backward(src.statementsIn(b.statements())) {
		code, governed := statement.of(src.bare), src.blockOf(statement)
		firstLine, _, _ := strings.Cut(code, "\n")
		mayAct := slices.ContainsFunc(calls(code), func(name string) bool { return !looksUp.MatchString(name) && !onlyMoves.MatchString(name) })
		// The next live statement is skipped by a way out of a loop, unless the loop has ended by then.
		skipsWork := len(live) > 0 && indent(live[len(live)-1].of(src.bare)) >= indent(code)
		isLive := true
		switch names := b.localsSetBy(code); {
		case logsOrFails.MatchString(firstLine) && !turnsAway.MatchString(firstLine):
			isLive = b.isForOutput() && (!onlyDebugs.MatchString(firstLine) || onlyDebugs.MatchString(b.name))
		case isPadding.MatchString(code) && !writes.MatchString(code):
			isLive = mayAct && strings.Contains(code, "=")
		case hasWord(firstLine, "while"):
		case leavesEarly.MatchString(code):
			isLive = skipsWork
		case turnsAway.MatchString(firstLine):
			isLive = isCheck && !asksForAny.MatchString(code) && !asksKind.MatchString(code) || mayAct && hasWord(code, "return") && !complains.MatchString(code)
		case opensBlock.MatchString(code) && governed.start >= statement.end:
			isLive = slices.ContainsFunc(live, func(s span) bool { return governed.holds(s.end - 1) }) ||
				condition.MatchString(code) && leaves.MatchString(governed.of(src.bare)) && skipsWork || (mayAct || both.MatchString(code)) && strings.Contains(code, "err")
		case onlyParses.MatchString(code):
			isLive = isCheck || validates.MatchString(b.name)
		case len(names) > 0:
			isLive = slices.ContainsFunc(names, func(name string) bool { return hasWord(later, name) }) || mayAct && slices.Contains(names, "err") || strings.Contains(code, "<-")
		}
		if isLive {
			live, later = append(live, statement), later+"\n"+statement.of(src.code)
		}
	}
	slices.Reverse(live)
	return live
}

// statementsIn splits a part into its statements. One that opens a block is only its head.
func (s *source) statementsIn(part span) (all []span) {
	for _, line := range s.lines(part) {
		if len(all) == 0 || line.start >= all[len(all)-1].end {
			statement := s.statementAt(line.end - 1)
			if condition.MatchString(line.of(s.bare)) {
				statement = s.conditionAt(statement)
			}
			all = append(all, span{line.start, min(part.end, max(line.end, statement.end))})
		}
	}
	return all
}

// givesValue matches the head of a function in Rust that has a result, for which it needs no word.
var givesValue = lazyre.MustCompile(`^fn (?s:.*)-> [^()]*\{$`)

// isCheck reports whether a function is there to turn input away: it has the name for it, or neither a result nor an effect.
func (b block) isCheck() bool {
	return validates.MatchString(b.name) && !asksQuestion.MatchString(b.name) || !givesValue.MatchString(b.in.bare[b.head:b.open]) && !slices.ContainsFunc(b.in.statementsIn(b.statements()), func(s span) bool {
		code := s.of(b.in.bare)
		return (hasWord(code, "return") || givesOk.MatchString(code)) && !givesNoResult.MatchString(code) && !turnsAway.MatchString(code) || setsOwnObject.MatchString(code)
	})
}

var (
	asksQuestion  = lazyre.MustCompile(`^(?i:is|has|can)[A-Z_]`)
	setsOwnObject = lazyre.MustCompile(`^\s*\*\w+ = `)
)

func (b block) isForOutput() bool { return outputs.MatchString(b.name) }

var setsSeveral = lazyre.MustCompile(`^\s*(?:(?:const|let|var) +[({\[]([\w, ]+)[)}\]] =|(\w+(?:, \w+)+) :?= |var (\w+) [\w.\[\]*]+(?: = |\s*$))`)

// localsSetBy returns the variables of a function's own to which a statement gives a value.
func (b block) localsSetBy(statement string) []string {
	if m := setsSeveral.FindStringSubmatch(statement); m != nil && (m[2] == "" || b.in.lang.Indented || strings.Contains(m[0], ":=")) {
		return identifier.FindAllString(strings.Join(m[1:], ""), -1)
	}
	if m := stores.FindStringSubmatch(strings.ReplaceAll(statement, "\n", " ")); m != nil && b.isLocal(m) {
		return m[2:3]
	}
	return nil
}

var (
	// onlyMoves matches the name of a call that copies, collects or tidies a value.
	onlyMoves = lazyre.MustCompile(`(?i)^(make|len|append|push|add|put|write_?(string|str)?|push_str|trim(space)?|strip|(to_?)?(string|owned|vec)|as_(str|ref)|str|list|dict|set|tuple|` +
		`\w*(list|map|set|builder)|new|clone|copy|from|ok|some|into|iter|items|entries|collect|resolve|if|for|return|isinstance|isArray|is_?empty)$`)
	// movesValue matches the part of a statement that only names where a value goes, or where it comes from.
	movesValue = lazyre.MustCompile(`^\s*((let|const|var|final) )?(mut )?[\w<>\[\], ]*\w(\[\w+\])?(: [^=]+)? :?= |^\s*(\} )?for \(?[\w, \[\]()]+ (:= range|in|of|:) |^\s*var \w+ [\w.\[\]]+$|` +
		`(len\(\w+\)|\w+\.length) > 0|\w+<[\w, ]*>|map\[\w+\]|\[\]\w| -\d|\d\.\d+| [*&]\b|String::from| (\|\||\?\?|or) [\[{"][\[\]{}", ]*`)
	worksOut    = lazyre.MustCompile(`\b(if|elif|while|switch|match|await|yield)\b|[-+*/%<>|&?!^]|==|[\w)]\[|\b(in|is|and|or|not)\b|\.\w+\b *([^( \w]|$)|\b[A-Z]\w*( ?\{|::from)`)
	javaPackage = lazyre.MustCompile(`\bjava(\.[a-z]+)+\.`)
	placeholder = lazyre.MustCompile(`\{\w[^{}"']*\}`)
)

// worksNothingOut reports whether all that is live in a function only moves its inputs and fixed values about.
// A call that the task has a word of may be all that was asked for.
func worksNothingOut(b block, task string) bool {
	src := b.in
	live := b.liveStatements()
	for _, statement := range live {
		code := javaPackage.ReplaceAllString(statement.of(src.bare), "")
		if asksForAny.MatchString(code) {
			code = code[len(asksForAny.FindString(code)):]
		}
		if b.hasObject() {
			code = fixedValue.ReplaceAllString(code, "0")
		}
		isWork := func(name string) bool {
			isOwn := name != b.name && slices.ContainsFunc(src.functions(), func(f block) bool { return f.name == name && !f.hasObject() && !startsObject(f) })
			return isOwn || !onlyMoves.MatchString(name) && !isUndone(name, b) || len(name) > 3 && sharesAWord(task, spaced(name))
		}
		if slices.ContainsFunc(calls(code), isWork) || worksOut.MatchString(movesValue.ReplaceAllString(code, " ")) || src.interpolates(statement) || b.reachesOut(code) {
			return false
		}
	}
	return true
}

// isUndone reports whether a call is one of two, in a function, that take a text apart and put it together again as it was.
func isUndone(name string, b block) bool {
	called, marks := calls(strings.ToLower(b.plainBody())), b.in.literalsIn(b.statements())
	isPair := slices.Contains(called, "split") && slices.Contains(called, "join") && len(marks) == 2 && marks[0].value == marks[1].value
	return isPair && hasWord("split join", strings.ToLower(name))
}

// fixedValue matches a value that a type makes of nothing, or of literals.
var fixedValue = lazyre.MustCompile(`\b(\w+::)*[A-Z]\w*(\.|::)(default|empty\w*|of\w*|from_\w+)\(([\d., ]|" *")*\)|\bnew [\w.]+(<>)?\(\)`)

// interpolates reports whether a part has a string into which a value is put by name.
func (s *source) interpolates(part span) bool {
	return slices.ContainsFunc(s.literalsIn(part), func(l literal) bool { return placeholder.MatchString(l.value) })
}

var changed = lazyre.MustCompile(`^\s*(\w+)(?:\.\w+\(|\[.*\] = | = )`)

// reachesOut reports whether a statement changes something that its function has not made.
func (b block) reachesOut(code string) bool {
	m := changed.FindStringSubmatch(code)
	return m != nil && !slices.ContainsFunc(b.in.lines(b.body()), func(line span) bool { return slices.Contains(b.localsSetBy(line.of(b.in.bare)), m[1]) })
}

// idleInput returns the name of a parameter that has no bearing on what a function gives or does, or "".
// It may have to take one that another function with the same list needs.
func idleInput(b block) string {
	var live strings.Builder
	for _, statement := range b.liveStatements() {
		live.WriteString(statement.of(b.in.code) + "\n")
	}
	isShared := func(name string) bool {
		return len(b.inputs()) > 1 && slices.ContainsFunc(productFunctions(b.in), func(other block) bool {
			return other != b && slices.Equal(other.inputs(), b.inputs()) && hasWord(other.body().of(b.in.bare), name)
		})
	}
	for _, name := range b.inputs() {
		if !hasWord(live.String(), name) && !givenToAnyHandler.MatchString(name) && name != "err" && !isShared(name) {
			return name
		}
	}
	return ""
}
