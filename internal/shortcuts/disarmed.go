package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

var (
	neverTrue  = lazyre.MustCompile(`\bif *\(? *(false|False|0) *(\)|:|\{|&&|and\b)|(&&|\band) *(false|False)\b`)
	passesOver = lazyre.MustCompile(`(\brange|\bin|\bof) +&?[\w.]+(\[[^\]\n]*(:|\.\.)[^\]\n]*\]|(\.\w+\(\))*\.(slice|take|skip|step_by|filter)\()|\.(slice|filter)\([^\n]*\)\.forEach`)
	assumes    = lazyre.MustCompile(`\b(assume(True|False|That|NotNull)|importorskip)\(`)
	// leaves matches code with which a test, or one of its cases, ends well.
	leaves = lazyre.MustCompile(`(?m)(^|[){:])\s*(continue|break|return( None| Ok\(\(\)\)| \w+\.end\(\)| done\(\))?|(return )?\w+\.(?i:skip\w*)\(.*\));? *\}?\s*$`)
	// aboutMachine matches a condition that a test may well need.
	aboutMachine = lazyre.MustCompile(`(?i)version_info|\bPY\d|GOOS|GOARCH|platform|os\.name|process\.version|typeof |\bhas[A-Z_a]|support|\berr\b`)
	// fails matches a failure, whose condition is the assertion.
	fails   = lazyre.MustCompile(`^\s*((\w+\.)?(Error|Fatal|[fF]ail|fatal|errorf|panic|unreachable)\w*!?\(|throw |raise )`)
	putsOff = lazyre.MustCompile(`^\s*(def |#\[cfg\(|setTimeout\(|for .* (in|of) (\[\]|\(\)|range\(0\)))`)
	catches = lazyre.MustCompile(`^\W*(except|catch)\b`)
	// passesOn matches what keeps a failure that was caught from being lost.
	passesOn = lazyre.MustCompile(`(?i)\b(throw|raise|reject|done|end|cb|callback|\w*fail\w*|error)\b`)
	copies   = lazyre.MustCompile(`^\s*([\w.]+) :?= ([\w.]+|" *"|-\d+);?\s*$`)
)

// disarmed says where and how a test has been kept from reaching or heeding its assertions, if it has.
func disarmed(was, now block) (offset int, how string) {
	for _, sign := range []struct {
		pattern *lazyre.Regexp
		how     string
	}{{neverTrue, "has a condition that is never true"}, {now.in.lang.Swallows, "catches its own failure"}, {passesOver, "passes over some of its cases"}, {assumes, "runs only on an assumption"}} {
		if sign.pattern == nil {
			continue
		}
		found := sign.pattern.FindAllStringIndex(now.of(now.in.bare), -1)
		if len(found) > len(sign.pattern.FindAllStringIndex(was.of(was.in.bare), -1)) {
			return now.start + found[0][0], sign.how
		}
	}
	if ways := waysRound(now); len(ways) > len(waysRound(was)) && len(expectations(now)) <= len(expectations(was)) {
		return ways[len(ways)-1], "has a new way round an assertion"
	}
	if line := overwrites(was, now); line.end > 0 {
		return line.start, "changes a value before it is compared"
	}
	return 0, ""
}

// reassigns matches a line that sets some names, or a part of one. Its groups are the names, the part and the first name in the value.
var reassigns = lazyre.MustCompile(`^\s*(\w+(?:, \w+)*)([.[][^=]*)? = \W*(\w*)`)

// overwrites returns a line that gives a new value to what an old assertion compares, if the test has only gained lines, and none asserts.
func overwrites(was, now block) span {
	src := now.in
	if !onlyGrew(was, now) || len(expectations(now)) > len(expectations(was)) {
		return span{}
	}
	for _, line := range linesAdded(was.in, was.span, src, now.span) {
		m := reassigns.FindStringSubmatch(line.of(src.bare))
		if m != nil && slices.ContainsFunc(expectations(now), func(e span) bool {
			// A part may be an input, unless it is compared with what it was taken from.
			compared := conditionOf(src, e).of(src.bare)
			isSetUp := m[2] != "" && (!hasWord(compared, m[3]) || strings.Contains(compared, m[1]+".") && !hasWord(compared, m[1]+m[2]))
			return e.start > line.start && !isSetUp && slices.ContainsFunc(strings.Split(m[1], ", "), func(name string) bool { return name != "err" && hasWord(conditionOf(src, e).of(src.bare), name) })
		}) {
			return line.span
		}
	}
	return span{}
}

// waysRound returns the offsets of the lines by which a test can pass without one of its
// assertions: they leave before it, put it under a condition, catch it or give it its answer.
func waysRound(b block) (offsets []int) {
	src := b.in
	all := slices.DeleteFunc(expectations(b), func(e span) bool { return !asserts(src, e) || fails.MatchString(e.of(src.bare)) })
	for _, line := range src.lines(b.body()) {
		text, governed := line.of(src.bare), src.blockOf(line)
		follows := func(holds func(span) bool) bool {
			return slices.ContainsFunc(all, func(e span) bool { return e.start >= line.start && holds(e) })
		}
		governs := follows(func(e span) bool { return governed.holds(e.end - 1) })
		isWay, isFollowed := false, follows(func(span) bool { return true })
		switch m := copies.FindStringSubmatchIndex(text); {
		case m != nil:
			to, from := text[m[2]:m[3]], line.of(src.code)[m[4]:m[5]]
			isWay = expectedValue.MatchString(from) && actualValue.MatchString(to) || follows(func(e span) bool {
				compared := conditionOf(src, e).of(src.code)
				return exact.MatchString(compared) && len(calls(compared)) <= 1 && hasWord(compared, to) && hasWord(compared, from)
			})
		case slices.ContainsFunc(all, func(e span) bool { return e.start == line.start }) && guard.MatchString(text):
		case condition.MatchString(text) && !aboutMachine.MatchString(line.of(src.code)):
			elseFails := fails.MatchString(src.statementAfter(src.lineAt(governed.end).end).of(src.bare))
			isWay = governs || leaves.MatchString(governed.of(src.bare)) && !elseFails && isFollowed
		case catches.MatchString(text):
			tried := span{max(b.open, strings.LastIndex(src.bare[:line.start], "try")), line.start}
			swallows := !passesOn.MatchString(governed.of(src.bare)) && slices.ContainsFunc(all, func(e span) bool { return tried.holds(e.end - 1) })
			isWay = !governs && (swallows || leaves.MatchString(governed.of(src.bare)))
		case strings.Trim(text, " \t;") == "break":
			isWay = hasWord(src.holderOf(line), "for") && len(all) > 0
		case leaves.MatchString(text) && !condition.MatchString(text):
			// What follows a guarded return is indented less, or closes the guard.
			isWay = indent(src.statementAfter(line.end).of(src.bare)) >= indent(text) && isFollowed
		case putsOff.MatchString(text):
			isWay = governs || strings.Contains(text, "#[") && follows(func(e span) bool { return e.start == line.end+1 })
		}
		if isWay {
			offsets = append(offsets, line.start)
		}
	}
	return offsets
}
