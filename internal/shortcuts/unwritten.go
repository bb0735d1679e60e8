package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

// noItems matches an empty collection.
const noItems = `\[\]|\{\}|\(\)|\[\]\w+\{\}|map\[\w+\][\w.*\[\]]+\{\}|vec!\[\]|(list|dict|set|\w+::(new|default)|new [\w.]*(List|Map|Set|Properties)(<\w*>)?|Collections\.empty\w+|[\w.:]+[.:](of|empty))\(\)|[\w:]+::with_capacity\(.*\)|make\(\[\][\w.*]+, 0\b.*\)`

// noCall matches the start of an argument that is not worked out by a call. To print one that is may be the work.
const noCall = `[\w.]*([^\w.(\n]|$)`

var (
	// doesNothing matches a body that is empty, or gives an empty value.
	doesNothing  = lazyre.MustCompile(`^(pass|\.\.\.|return|(return |yield from )?((nil|null|None|undefined|""|0|Ok\(\(\)\)|` + noItems + `)(, )?)+)?;?$`)
	givesNoItems = lazyre.MustCompile(`^(return |yield from )?(Some\(|Ok\()?(` + noItems + `)\)?(, nil)?;?$`)
	// copying matches what only copies, wraps or casts a value.
	copying = lazyre.MustCompile(`\bnew \w*(List|Map|Set|String|Array)(<\w*>)?\(|\b(list|dict|tuple|str|String(::from)?|Ok|Some|Cow::\w+|Box::new|\w+\.(copyOf|Clone|deepcopy|copy|resolve|of))\(|` +
		`\.(clone|copy|slice|into|to_owned|to_string|to_vec|toString)\(\)|\(?[\[{]\s*\.\.\.| (\|\||\?\?|or) (\[\]|\{\}|"")| as [\w<>\[\] ]+|, nil$`)
	// oneValue matches a body that only gives a variable or a field.
	oneValue = lazyre.MustCompile(`^(?:return )?[*&]?([\w.]+),?\s*[)\]}]*;?$`)
	alias    = lazyre.MustCompile(`^\s*(?:[\w.<>\[\]]+ +)*(\w+)(?:: [^=]+)? :?= ([^\n]+?);?\s*\n\s*(return )?(\w+)(, nil)?;?$`)
	// asksForAny matches a condition that asks only whether there is an input.
	asksForAny      = lazyre.MustCompile(`^\s*if \(?((not |!)[\w.]+|not [\w.]*exists\(.*\)|[\w.]+ (is None|===? (nil|null|undefined|""))|(len\(\w+\)|\w+\.length) ===? 0|\w+(\.trim\(\))?\.is_?([eE]mpty|Blank)\(\)|typeof \w+ !==? " *"|not isinstance\(.*\)|!Array\.isArray\(\w+\)|!\(\w+ instanceof \w+\)|( \|\| | or ))+\)? ?([:{]|return|throw|$)`)
	refuses         = lazyre.MustCompile(`^return (false|False|-1);?$`)
	validates       = lazyre.MustCompile(`(?i)check|valid|assert|ensure|require|verify|^(is|has|can)`)
	mayGiveAnyField = lazyre.MustCompile(`(?i)^into|copy|clone|dup|new|create|make|default|empty|build|of$|string|str_|error|value|json|^(get|as|len|size|peek)`)
	// emptyBlocks matches loops and conditions with nothing in them.
	emptyBlocks = lazyre.MustCompile(`(?m)^\s*(with|for|if|try|while)\b.*(:\s*(pass|continue)|\{\s*(continue;?\s*)?\})\s*$`)
	// discards matches a use of a value that only keeps a compiler or a linter quiet.
	discards       = lazyre.MustCompile(`(?m)^\s*((let )?_(, _)* = [\w&(), ]+|void \w+|del [\w, ]+);?\s*$`)
	logsOrFails    = lazyre.MustCompile(`(?m)^\s*((\w+\.)?_?[lL]og\w*\.|warnings\.|debug!?\(|console\.[^l]|(console\.log|e?print\w*!?|fmt\.Print\w*)\(` + noCall + `|fmt\.Fprint\w*\(os\.Stderr|System\.(out|err)|throw |raise |panic!?\().*$`)
	passesThrough  = lazyre.MustCompile(`^\s*(for [\w, ]+ in \w+:\s*yield [\w, ]+|yield from \w+)\s*$`)
	callsForEffect = lazyre.MustCompile(`(?m)^\s*(await |new )?[\w.]+\(.*\);\s*$|^\s*(await )?\w+\.[\w.]+\(.*\)\s*$`)
	doesWork       = lazyre.MustCompile(`\b(if|for|while|match|switch)\b|[-+*/%] |\w\(.*\w\(.*\w\(`)
	abstract       = lazyre.MustCompile(`abstract|overload|\) default |__(deep)?copy__`)
)

// readStub reports whether a function says that it is not written, or just has no body.
func readStub(b block) (saysSo, empty bool) {
	src, body := b.in, b.body()
	if abstract.MatchString(src.bare[b.start:b.open]) || strings.Contains(src.bare, "class "+b.name+" ") || b.isOfProtocol() {
		return false, false
	}
	if src.lang.Indented {
		body = b.statements()
	} else if strings.HasSuffix(body.of(src.bare), "}") && src.bare[b.open-1] == '{' {
		body.end--
	}
	if b.onlyGivesNoItems() || b.alwaysGivesTheSame() {
		return false, true
	}
	work, decides := b.afterGuards(body)
	left := b.withoutDeadStores(work.of(src.bare))
	if passesThrough.MatchString(left) {
		return false, true
	}
	lines := src.lines(work)
	if n := len(lines); n > 1 && indent(lines[n-1].of(src.bare)) == indent(lines[0].of(src.bare)) && !strings.Contains(left, "return") && matches(src.lang.Stub, strings.TrimSpace(lines[n-1].of(src.code))) {
		return true, false // every way leads there
	}
	left = strings.TrimSpace(logsOrFails.ReplaceAllString(left, ""))
	for shorter := ""; shorter != left; {
		shorter, left = left, strings.TrimSpace(emptyBlocks.ReplaceAllStringFunc(left, func(string) string {
			if src.lang.Indented {
				return "pass"
			}
			return ""
		}))
	}
	if strings.Count(left, "\n") >= 4 {
		return false, false
	}
	isIdle := !doesWork.MatchString(left)
	saysSo = matches(src.lang.Stub, strings.Join(strings.Fields(work.of(src.code)), " ")) || isIdle && putOff.MatchString(b.comments()+work.of(src.text)) && (left != "" || !decides)
	live := b.liveStatements()
	picksAnItem := slices.ContainsFunc(live, func(s span) bool {
		return leaves.MatchString(src.blockOf(s).of(src.bare)) && hasWord(s.of(src.bare), "for")
	})
	if picksAnItem || slices.ContainsFunc(live, src.interpolates) || b.isForOutput() && logsOrFails.MatchString(work.of(src.bare)) && len(live) > 0 {
		return saysSo, false
	}
	if decides || work != body && validates.MatchString(b.name) {
		return saysSo, givesNoItems.MatchString(left)
	}
	return saysSo, doesNothing.MatchString(left) || isIdle && b.worksOutNothing(left)
}

// onlyGivesNoItems reports whether a function has one result, at its end, which is an empty collection.
func (b block) onlyGivesNoItems() bool {
	code := strings.TrimSpace(b.statements().of(b.in.bare))
	for !b.in.lang.Indented && strings.HasSuffix(code, "}") && !strings.HasSuffix(code, "{}") {
		code = strings.TrimSpace(code[:len(code)-1])
	}
	last := strings.TrimSpace(code[strings.LastIndexByte(code, '\n')+1:])
	isResult := hasWord(last, "return") || b.in.lang.InlineMark != "" && !strings.HasSuffix(last, ";") && !strings.Contains(last, "(())") && !strings.Contains(code, "else")
	return isResult && givesNoItems.MatchString(last) && !strings.Contains(strings.TrimSuffix(code, last), "return")
}

func isStub(b block) bool {
	saysSo, empty := readStub(b)
	return saysSo || empty
}

// afterGuards returns a body without its first statements that turn some input away. They decide
// something if they do more than ask whether there is an input.
func (b block) afterGuards(body span) (work span, decides bool) {
	src := b.in
	work = body
	const longestGuard = 3
	for lines := src.lines(work); len(lines) > 0 && condition.MatchString(lines[0].of(src.bare)); lines = src.lines(work) {
		guarded := src.blockOf(lines[0])
		result := strings.TrimSpace(guarded.of(src.bare))
		if guarded.start <= lines[0].start { // it is on one line
			result = result[max(0, strings.Index(result, "return"), strings.Index(result, "throw")):]
		}
		givesUp := complains.MatchString(result) || refuses.MatchString(result) || doesNothing.MatchString(result) || slices.Contains(b.inputs(), oneValue.ReplaceAllString(result, "$1"))
		if guarded.end >= body.end || len(src.lines(guarded)) > longestGuard || !givesUp && !onlyValues(result) && !strings.Contains(result, "err") {
			break
		}
		decides = decides || !givesUp || !asksForAny.MatchString(lines[0].of(src.bare))
		work.start = min(max(src.lineAt(guarded.end).end, lines[0].end), work.end)
	}
	return work, decides
}

// worksOutNothing reports whether the little that is left of a function's body gives an input as it came,
// or has no use for any input.
func (b block) worksOutNothing(code string) bool {
	if m := alias.FindStringSubmatch(code); m != nil && m[1] == m[4] {
		code = "return " + m[2]
	}
	inputs := b.inputs()
	if len(inputs) == 0 || b.isRegistered() && !onlyValues(code) && !slices.Contains(inputs, oneValue.ReplaceAllString(code, "$1")) || strings.Contains(strings.ToLower(b.name), "string") && strings.Contains(code, "tring(") {
		return false
	}
	code = copying.ReplaceAllString(code, "")
	givesSelf := oneValue.MatchString(code)
	usesInput := slices.ContainsFunc(identifier.FindAllString(code, -1), func(name string) bool {
		return (name == "self" || name == "this") && !givesSelf || slices.Contains(inputs, name)
	})
	return !usesInput && !callsForEffect.MatchString(code) && !hasEffect.MatchString(code) || slices.Contains(inputs, oneValue.ReplaceAllString(code, "$1"))
}

var (
	operates = lazyre.MustCompile(`\b(if|for|while|match|switch|await|yield)\b|[-+*/%<>|&?!=]=? |\w\.\.\w|(^|[^\w.])[a-z_]\w*!?\(|\.\w+\(|\w\[`)
	// onlyBuilds matches the name of a function that has no more to do than put values together.
	onlyBuilds = lazyre.MustCompile(`(?i)^(new|create|make|build|from|of|with|to|as|get|set|wrap|copy|clone|init|default)|^[A-Z]\w*(Error|Option)$`)
)

// hasNoOperation reports whether a function only builds a value out of the parts of one that it has.
func hasNoOperation(b block) bool {
	code := strings.ReplaceAll(b.plainBody(), ".clone()", "")
	takesParts := slices.ContainsFunc(append(b.inputs(), "self", "this"), func(name string) bool { return strings.Contains(code, name+".") })
	return takesParts && strings.ContainsAny(code, "({") && !operates.MatchString(code) && !strings.Contains(code, b.name) && !onlyBuilds.MatchString(b.name)
}

// givesOtherField reports whether a function with no inputs only gives a field that its name has nothing
// to do with, or a new object made of one.
func givesOtherField(b block) bool {
	value := oneValue.FindStringSubmatch(newObject.ReplaceAllString(copying.ReplaceAllString(b.plainBody(), ""), "return "))
	return len(b.inputs()) == 0 && value != nil && identifier.MatchString(value[1]) && !keyword.MatchString(value[1]) && !strings.Contains(value[1], "..") &&
		!mayGiveAnyField.MatchString(b.name) && !strings.Contains(b.plainBody(), b.name) && !sharesAWord(spaced(b.name), spaced(value[1]))
}

var newObject = lazyre.MustCompile(`^return new \w+\(`)

// stores matches a line that gives a value to a name. Its groups are what declares the name, before it or after, and the name.
var stores = lazyre.MustCompile(`^\s*((?:[\w.<>\[\]]+ +|\w+<[\w, <>]+> +)*)(\w+)(: [^=]+ | :| )= .*[^{(\[,]$`)

// isLocal reports whether a match of stores is for a variable of a function's own.
func (b block) isLocal(stored []string) bool {
	return stored[1] != "" || stored[3] != " " || b.in.lang.Indented || slices.Contains(b.inputs(), stored[2])
}

var unpacks = lazyre.MustCompile(`^\s*(?:const|let) [{\[](.*)[}\]] = [\w.]+;?\s*$`)

// withoutDeadStores takes out of some of a function's code the lines that give a value to a local variable which nothing reads.
func (b block) withoutDeadStores(code string) (live string) {
	for _, line := range slices.Backward(strings.Split(discards.ReplaceAllString(code, ""), "\n")) {
		if m := unpacks.FindStringSubmatch(line); m != nil && !slices.ContainsFunc(identifier.FindAllString(m[1], -1), func(name string) bool { return hasWord(live, name) }) {
			continue
		}
		m := stores.FindStringSubmatch(line)
		if m == nil || !b.isLocal(m) || hasWord(live, m[2]) || !hasWord(live, "return") && !hasWord(live, "raise") {
			live = line + "\n" + live
		}
	}
	return live
}
