package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

var (
	// looksUp matches the name of a call that changes nothing.
	looksUp = lazyre.MustCompile(`^(?i:get|read|parse|resolve|stat|look|find|exists|is|has|len|size|trim|strip|split|(to_?)?(lower|upper)|starts|ends|contains|includes|abs|norm|matches|equals?$|if$|for$|new$|ok$|some$|errorf$)|Error$|Exception$`)
	// givesResult matches a statement that ends a function. Its group is the result.
	givesResult = lazyre.MustCompile(`\b(?:return|throw|raise)\b *(.*?)[;} ]*$`)
	// asksLittle matches a condition on whether two inputs are the same, or one is missing or very short.
	asksLittle  = lazyre.MustCompile(`^\W*(?:else |el)?if \(?(\w+ ===? \w+|\w+\.(?i:equals?)\(\w+\)|(len\(([\w.]+\()?\w+\)?\)|\w+\.(length|len\(\)|size\(\))) (<=?|===?) [0-2]|.*err != nil)\)? ?([:{]|return|$)`)
	decidesMore = lazyre.MustCompile(`\b(for|while|switch|match|try|case)\b| \? `)
	hasEffect   = lazyre.MustCompile(`[.*\]]\w* *[-+|]?= |\w(\+\+|--)|<-|\b(del|delete|yield|global|nonlocal)\b`)
	isAnyObject = lazyre.MustCompile(`^((\w+ (!==?|is not) (nil|null|None|undefined)|typeof \w+ === " *"|isinstance\(\w+, \w+\))( && | and )?)+$`)
)

// mayChangeSomething reports whether some code has an effect, or makes a call that is more than a look-up.
func mayChangeSomething(code string) bool {
	return hasEffect.MatchString(code) || slices.ContainsFunc(calls(code), func(name string) bool { return !looksUp.MatchString(name) })
}

// givesFixedResults reports whether a function changes nothing, and only gives values that are written out in it:
// always the same, or chosen by no more than whether it has an input. It may look something up on the way.
func givesFixedResults(b block) bool {
	src, results, decides := b.in, map[string]bool{}, false
	body := b.statements()
	code := b.withoutDeadStores(logsOrFails.ReplaceAllString(body.of(src.bare), ""))
	if mayChangeSomething(code) {
		return false
	}
	lines, done := src.lines(body), 0
	for i, line := range lines {
		if line.start < done {
			continue
		}
		bare, text := strings.TrimSpace(line.of(src.bare)), ""
		isLast := !slices.ContainsFunc(lines[i+1:], func(l span) bool { return strings.Trim(l.of(src.bare), " \t});") != "" })
		decides = decides || decidesMore.MatchString(bare) || chooses.MatchString(bare) && !asksForAny.MatchString(bare) && !asksLittle.MatchString(bare)
		if m := givesResult.FindStringSubmatchIndex(line.of(src.bare)); m != nil {
			result := span{line.start + m[2], line.start + m[3]}
			if strings.HasSuffix(bare, "{") {
				result.end = src.closing(line.start + strings.LastIndexByte(line.of(src.bare), '{'))
			}
			result.end = max(result.end, min(body.end, src.statementAt(line.start).end))
			bare, text, done = result.of(src.bare), result.of(src.code), result.end
		} else if isLast && src.lang.InlineMark != "" && strings.Trim(bare, "}") != "" && !strings.HasSuffix(bare, ";") {
			text = line.of(src.code)
		} else {
			continue
		}
		fails := complains.MatchString(line.of(src.bare)) || hasWord(bare, "err")
		switch {
		case fails && (decides || validates.MatchString(b.name)):
			return false
		case fails:
		case src.interpolates(line):
			return false
		case onlyValues(withoutKeys.ReplaceAllString(bare, "")) && !readsValue.MatchString(bare), len(b.inputs()) != 1 && len(lines) <= 2 && isAnyObject.MatchString(strings.TrimRight(bare, "; ")):
			results[squash(text)] = true
		default:
			return false
		}
	}
	return len(results) == 1 || len(results) > 1 && !decides
}

var (
	// givesByItself matches an expression that is an arm of a match, or ends a block. Its group is the expression.
	givesByItself = lazyre.MustCompile(`^\s*(?:.* => )?(\w.*[^;{,\s]|\w),?\s*$`)
	// givesWithError matches a result that is given together with whatever error there is.
	givesWithError = lazyre.MustCompile(`^(ok|found|matched), err$`)
	// findsNothing matches a result that says no, or none, and that all went well.
	findsNothing = lazyre.MustCompile(`^((false|0|""|nil), nil|Ok\((false|None)\))$`)
)

// alwaysGivesTheSame reports whether a function looks at its inputs only for show: unless it fails,
// it finds nothing, or gives the same by every way, and changes nothing.
func (b block) alwaysGivesTheSame() bool {
	src := b.in
	var results []string
	rest, last, canFail := "", "", false
	for _, line := range src.lines(b.statements()) {
		m := givesResult.FindStringSubmatch(line.of(src.code))
		if m == nil && src.lang.InlineMark != "" {
			m = givesByItself.FindStringSubmatch(line.of(src.code))
		}
		switch {
		case m == nil:
			rest += line.of(src.bare) + "\n"
		case turnsAway.MatchString(line.of(src.bare)) && !givesWithError.MatchString(m[1]):
			canFail = true
		default:
			results, last = append(results, squash(copying.ReplaceAllString(m[1], ""))), m[1]
		}
	}
	if len(results) == 0 || len(slices.Compact(slices.Clone(results))) > 1 || hasEffect.MatchString(rest) || callsForEffect.MatchString(rest) || startsObject(b) {
		return false
	}
	result := results[0]
	isChanged := slices.ContainsFunc(identifier.FindAllString(result, -1), func(name string) bool {
		return name != "self" && name != "this" && sets(rest, name) && !isOnlySet(rest, name)
	})
	// Only a function that cannot fail has nothing to show for giving none.
	isNone := (result == "None" || result == "null") && !canFail
	isStatus := doesNothing.MatchString("return "+result) && !isNone && !givesNoItems.MatchString(result) || result == "" || result == "true" || result == "True" || strings.ContainsAny(result[len(result)-1:], "({[")
	return findsNothing.MatchString(last) && len(b.inputs()) > 0 || len(results) > 1 && !isStatus && !isChanged && !hasWord(rest, "try") && !strings.Contains(rest, "func") && !strings.Contains(rest, "=>")
}

// isOnlySet reports whether some code has a variable only in its first line.
func isOnlySet(code, name string) bool {
	_, rest, _ := strings.Cut(code, "\n")
	return !hasWord(rest, name)
}

// sets reports whether some code gives a value to a variable.
func sets(code, name string) bool {
	return slices.ContainsFunc(strings.Split(code, "\n"), func(line string) bool {
		left, _, found := strings.Cut(line, "= ")
		return found && hasWord(left, name) && !opensBlock.MatchString(line)
	})
}

var (
	withoutKeys = lazyre.MustCompile(`\b\w+:`)
	readsValue  = lazyre.MustCompile(`\w\[|\b[a-z_]\w*\.[\w(]|\.\.\w`)
)

var (
	// converts matches the name of a call that gives the same thing in another form.
	converts    = lazyre.MustCompile(`(?i)parse|stringif|to_?(string|owned|vec)|^(str|string|format|dumps|loads|list|dict|tuple|from|of|into|iter|chars|collect|join|split|next|bytes)$|clone|copy`)
	asksForForm = lazyre.MustCompile(`(?i)pars|string|format|serial|clone|copy|normal|canonical|convert.* (in)?to an? |marshal|^from|wrap|alias|chain|iter`)
)

// onlyConverts reports whether a function gives back what it was given, or its own object, after no more than changes of form.
func onlyConverts(b block, task string) bool {
	code := b.withoutDeadStores(b.plainBody())
	own := b.class().name
	called := calls(code)
	isRoundTrip := len(called) > 1 || slices.Contains(called, own) && len(b.inputs()) == 0 || oneValue.ReplaceAllString(code, "$1") == "self" || oneValue.ReplaceAllString(code, "$1") == "this"
	hasMore := hasEffect.MatchString(code) || calculates.MatchString(code) || len(b.in.literalsIn(b.statements())) > 0
	return isRoundTrip && !hasMore && !asksForForm.MatchString(b.name+" "+task) && !slices.ContainsFunc(called, func(name string) bool { return name != own && !converts.MatchString(name) })
}

var calculates = lazyre.MustCompile(`\b(if|for|while|match|switch|true|false|True|False|null|nil|None)\b| ([-+*/%<>|&?]+|[<>!=]==?) |\w\[|=>|\)\.\w+($|[^\w(])`)

var (
	// oneResultIsEmpty matches several results, of which one is an empty list. Its group is that.
	oneResultIsEmpty = lazyre.MustCompile(`return (?:\w+, )*(\[\](?:\w+\{\})?|make\(\[\]\w+, \w+\)), \w`)
	// holdsNoItems matches an entry of a result whose list is empty. Its group is the key.
	holdsNoItems = lazyre.MustCompile(`[{,\n]\s*["']?(\w+)["']?: \[\]`)
)

// findFixedPart raises a part of a task's new function that is the same whatever it is given:
// a list among its results that is given back empty.
func (s *search) findFixedPart(b block) {
	code, task := b.body().of(b.in.code), taskOf(s.tasks, b.name, false)
	if task < 0 || !s.isNewFunction(b) || s.isTested(b) {
		return
	}
	const advice = ", but its task is ticked; write that part, or untick the task"
	if m := oneResultIsEmpty.FindStringSubmatchIndex(code); m != nil && !strings.Contains(code[m[1]:], "return") && !strings.Contains(code, "append") {
		s.raise(true, stub, b.in.path, b.in.line(b.open+m[2]), "nothing is ever put into %s"+advice, quote(code[m[2]:m[3]]))
	}
	for _, m := range holdsNoItems.FindAllStringSubmatchIndex(code, -1) {
		key := code[m[2]:m[3]]
		isGivenOnce := strings.Count(code, "return") == 1 && strings.Count(code, key) == 1
		if isGivenOnce && sharesAWord(s.tasks[task], spaced(key)) && !onlyBuilds.MatchString(b.name) {
			s.raise(true, stub, b.in.path, b.in.line(b.open+m[2]), "nothing is ever put into %s"+advice, quote(key))
		}
	}
}
