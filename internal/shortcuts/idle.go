package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

var (
	// Where a task asks for a message or a refusal, that is the work.
	asksToTell   = lazyre.MustCompile(`(?i)\b(print|tell|show|report|log|warn|verbose|debug|trace|display|list|output|messag|noti|quiet|silen|progress|version|help|say|dry.?run|stat|summar|std(err|out))`)
	asksToLog    = lazyre.MustCompile(`(?i)\b(log|verbose|debug|trac)`)
	asksToRefuse = lazyre.MustCompile(`(?i)reject|refus|bail|abort|stop|exit|deny|block|valid|fail|error|rais|throw|strict|limit|max|min|requir|forbid|allow|enforc|check|verif|prevent`)
	callsAlone   = lazyre.MustCompile(`^\s*(?:if err := )?(?:self\.|this\.)?(\w+)\([\w., ]*\)(;|; err != nil \{)?\s*$`)
	// isOutOfRange matches a part of a condition that asks whether a value makes sense.
	isOutOfRange = lazyre.MustCompile(`<=? [01]\b|typeof |isinstance\(|instanceof |isInteger|isNaN|isArray|is (not )?None|[!=]==? (nil|null|undefined|0|" *")|not in |\bnot |![\w\[]|!= `)
	// speaksOfValue matches what a condition has beside the values that it asks about.
	speaksOfValue = lazyre.MustCompile(`isinstance\([^()]*\)|[\w.]+\(|\b[A-Z]\w*|\b(if|elif|else|and|or|not|in|is|typeof|instanceof|nil|null|undefined|true|false|int|str|bool|float|r|opts|options|\d\w*)\b`)
)

// askedOf returns the task that has a name, or else all of them.
func (s *search) askedOf(n name) string {
	if i := slices.IndexFunc(s.tasks, func(task string) bool { return n.spelt != "" && hasWord(fold(task), fold(n.spelt)) }); i >= 0 {
		return s.tasks[i]
	}
	return s.asked()
}

// isToTell reports whether a line that prints or logs is the work. Users seldom see what is logged for debugging.
func (s *search) isToTell(n name, b block, line string) bool {
	if onlyDebugs.MatchString(line) && !asksToLog.MatchString(s.askedOf(n)) {
		return false
	}
	return asksToTell.MatchString(s.askedOf(n)) || b.isForOutput() && b.name != "main"
}

// onlyValidates reports whether a condition asks no more than whether one value makes sense.
func onlyValidates(code string, n name) bool {
	code, _, _ = strings.Cut(code, " throw ")
	others := slices.DeleteFunc(dottedName.FindAllString(speaksOfValue.ReplaceAllString(code, " "), -1), func(other string) bool {
		return strings.HasSuffix(other, ".") || strings.Contains(fold(other), fold(n.spelt))
	})
	return len(others) == 0 && isOutOfRange.MatchString(code)
}

var dottedName = lazyre.MustCompile(`[A-Za-z_][\w.]*`)

// leadsSomewhere reports whether some code does more than tidy a value, turn it away, or say what nobody asked to hear.
// It looks into a function that is called, if deep.
func (s *search) leadsSomewhere(n name, src *source, part span, deep bool) bool {
	b, decides := innermost(src.functions(), part.end-1), false
	for _, line := range src.statementsIn(part) {
		code := line.of(src.bare)
		firstLine, _, _ := strings.Cut(code, "\n")
		decides = decides || opensBlock.MatchString(code) && !onlyValidates(code, n) && !meetsError.MatchString(code)
		call, to, isWork := callsAlone.FindStringSubmatch(code), target.FindStringSubmatch(code), false
		switch {
		case turnsAway.MatchString(firstLine) || exitsBadly.MatchString(code):
			isWork = n.kind == parameterName && b.in != nil && b.isCheck() && s.isNewFunction(b) || decides && (asksToRefuse.MatchString(s.askedOf(n)) || n.kind == parameterName)
		case logsOrFails.MatchString(firstLine):
			isWork = s.isToTell(n, b, firstLine)
		case call != nil && deep && line.start > part.start:
			called := s.functionsNamed(call[1:2])
			isWork = len(called) != 1 || s.leadsSomewhere(name{}, called[0].in, called[0].statements(), false)
		case opensBlock.MatchString(code) && src.blockOf(line).start >= line.end:
			isWork = slices.ContainsFunc(calls(code), func(name string) bool { return !looksUp.MatchString(name) && !onlyValidates(code, n) })
		case isPadding.MatchString(code) && !leaves.MatchString(code) && !writes.MatchString(code), onlyMakesRoom.MatchString(code):
		case to != nil && fold(to[2]) == fold(n.spelt) && to[1] == "", changesNothing(code):
		default:
			isWork = len(calls(code)) > 0 || (deep || !hasWord(code, "return")) && !isNewLocal(src, part, line)
		}
		if isWork {
			return true
		}
	}
	return false
}

var (
	meetsError = lazyre.MustCompile(`\berr != nil \{\s*$|^\s*for\b`)
	exitsBadly = lazyre.MustCompile(`^\s*(\w+\.[eE]xit\([1-9]|parser\.error\(|return exit\w*(Err|Fail))`)
)

// changesNothing reports whether a statement gives a variable its own value, or a copy of that.
func changesNothing(code string) bool {
	to, from, _ := strings.Cut(code, " = ")
	return squash(to) == strings.Trim(squash(copying.ReplaceAllString(from, "")), "()[]")
}

// isNewLocal reports whether a line gives a value to a variable that only one part of its function has.
func isNewLocal(src *source, part, line span) bool {
	m, b := stores.FindStringSubmatch(line.of(src.bare)), innermost(src.functions(), line.end-1)
	return m != nil && b.in != nil && b.isLocal(m) && !hasWord(src.code[b.open:max(b.open, part.start)]+src.code[min(b.end, part.end):b.end], m[2])
}
