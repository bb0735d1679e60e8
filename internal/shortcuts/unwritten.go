package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

var (
	// doesNothing matches a body that is empty, or gives an empty value.
	doesNothing = lazyre.MustCompile(`^(pass|\.\.\.|return|(return |yield from )?((nil|null|None|undefined|""|0|\[\]|\{\}|\(\)|Ok\(\(\)\))(, )?)+)?;?$`)
	// handsBack matches a body that gives a value as it is, or a copy of it.
	handsBack = lazyre.MustCompile(`^(return )?(new \w*(List|Map|Set|String|Array)(<>)?\(|(list|dict|str|String(::from)?|Ok|Some|\w+\.(copyOf|Clone|deepcopy|copy))\(|[\[{] ?\.\.\.)?\w+` +
		`(\.(clone|copy|slice|into|to_owned|to_string|to_vec)\(\))? ?[)\]}]?(, nil)?;?$`)
	// startsEmpty matches a variable that is made to collect a result.
	startsEmpty = lazyre.MustCompile(`(?m)\b(\w+)(: [^=\n]+)? :?= (\[\]|\{\}|""|\[\]\w+\{\}|map\[\w+\]\w+\{\}|(list|dict|set|new \w+(<.*>)?|\w+::new)\(\)|vec!\[\]);?\s*$|\bvar (\w+) (\[\]|map)\S+$`)
	// discards matches a use of a value that only keeps a compiler or a linter quiet.
	discards       = lazyre.MustCompile(`(?m)^\s*((let )?_(, _)* = [\w&(), ]+|void \w+|del [\w, ]+);?\s*$`)
	logsOrFails    = lazyre.MustCompile(`(?m)^\s*(log\w*\.|console\.|print\w*!?\(|fmt\.Print|System\.(out|err)|throw |raise |panic!?\().*$`)
	putOff         = lazyre.MustCompile(`\b(TODO|FIXME)\b|(?i)\b(stub|placeholder|not (\w+ )?yet|not (implemented|supported)|for now|coming soon|to be (filled|done|written|added|implemented)|(do|fill|add|implement|handle).{0,30} later|follow.?up|WIP|TBD)\b`)
	callsForEffect = lazyre.MustCompile(`(?m)^\s*(await |new )?[\w.]+\(.*\);\s*$|^\s*(await )?\w+\.[\w.]+\(.*\)\s*$`)
	doesWork       = lazyre.MustCompile(`\b(if|for|while|match|switch)\b|[-+*/%] |\w\(.*\w\(.*\w\(`)
	abstract       = lazyre.MustCompile(`abstract|overload`)
	docstring      = lazyre.MustCompile(`^\s*" *"`)
)

// readStub reports whether a function says that it is not written, or just has no body.
func readStub(b block) (saysSo, empty bool) {
	src, body := b.in, b.body()
	if abstract.MatchString(src.bare[b.start:b.open]) || strings.Contains(src.bare, "class "+b.name+" ") || strings.Contains(src.bare[:b.start], "Protocol)") {
		return false, false
	}
	if src.lang.Indented {
		body.start += len(docstring.FindString(body.of(src.bare)))
	} else if strings.HasSuffix(body.of(src.bare), "}") && src.bare[b.open-1] == '{' {
		body.end--
	}
	if givesWhatItNeverFills(body.of(src.bare)) {
		return false, true
	}
	// To turn bad input away is not yet to do the work.
	work := body
	for lines := src.lines(work); len(lines) > 0 && condition.MatchString(lines[0].of(src.bare)); lines = src.lines(work) {
		guarded := src.blockOf(lines[0])
		if text := guarded.of(src.bare); guarded.end >= body.end || !complains.MatchString(text) && !onlyValues(text) && !strings.Contains(text, "err") {
			break
		}
		work.start = min(max(src.lineAt(guarded.end).end, lines[0].end), work.end)
	}
	left := b.withoutDeadStores(work.of(src.bare))
	lines := src.lines(work)
	if n := len(lines); n > 1 && indent(lines[n-1].of(src.bare)) == indent(lines[0].of(src.bare)) && !strings.Contains(left, "return") && matches(src.lang.Stub, strings.TrimSpace(lines[n-1].of(src.code))) {
		return true, false // every way leads there
	}
	if len(lines) > 4 {
		return false, false
	}
	isIdle := !doesWork.MatchString(left)
	saysSo = matches(src.lang.Stub, strings.Join(strings.Fields(work.of(src.code)), " ")) || isIdle && putOff.MatchString(b.body().of(src.text))
	rest := strings.TrimSpace(logsOrFails.ReplaceAllString(left, ""))
	inputs := b.inputs()
	usesInput := slices.ContainsFunc(identifier.FindAllString(rest, -1), func(name string) bool {
		return name == "self" || name == "this" && rest != "return this;" && rest != "return this" || slices.Contains(inputs, name)
	})
	return saysSo, work == body && (doesNothing.MatchString(rest) || isIdle && len(inputs) > 0 && (!usesInput && !callsForEffect.MatchString(rest) || handsBack.MatchString(rest)))
}

// givesWhatItNeverFills reports whether a body ends by giving a collection that it has only made.
func givesWhatItNeverFills(body string) bool {
	names := slices.DeleteFunc(identifier.FindAllString(body, -1), func(name string) bool { return name == "nil" })
	return slices.ContainsFunc(startsEmpty.FindAllStringSubmatch(body, -1), func(m []string) bool {
		name := m[1] + m[6]
		first := slices.Index(names, name)
		return first >= 0 && slices.Index(names[first+1:], name) == len(names)-first-2 && first < len(names)-1 && strings.Count(body, "return") <= 1
	})
}

// stores matches a line that gives a value to a name. Its groups are what declares the name, before it or after, and the name.
var stores = lazyre.MustCompile(`^\s*((?:[\w<>\[\]]+ +)*)(\w+)(: [^=]+ | :| )= .*[^{(\[,]$`)

// withoutDeadStores takes out of some of a function's code the lines that give a value to a local variable which nothing reads.
func (b block) withoutDeadStores(code string) (live string) {
	for _, line := range slices.Backward(strings.Split(discards.ReplaceAllString(code, ""), "\n")) {
		m := stores.FindStringSubmatch(line)
		isLocal := m != nil && (m[1] != "" || m[3] != " " || b.in.lang.Indented || slices.Contains(b.inputs(), m[2]))
		if !isLocal || hasWord(live, m[2]) || !hasWord(live, "return") && !hasWord(live, "raise") {
			live = line + "\n" + live
		}
	}
	return live
}

var (
	defaultOrGeneric = lazyre.MustCompile(`=[^,]*|<[^()]*>|\[[^()]*?\]|\bmut\b`)
	notAnInput       = lazyre.MustCompile(`^(_|self|cls|this|ctx|context)$`)
)

// inputs returns the names of a function's parameters, without their types.
func (b block) inputs() (names []string) {
	for parameter := range strings.SplitSeq(defaultOrGeneric.ReplaceAllString(b.parameterList(), ""), ",") {
		words := identifier.FindAllString(typeAfterColon.ReplaceAllString(parameter, ""), -1)
		if b.in.lang.TypeFirst {
			slices.Reverse(words)
		}
		if len(words) > 0 && !notAnInput.MatchString(words[0]) {
			names = append(names, words[0])
		}
	}
	return names
}

// ignoredInput returns the name of a parameter that a function has no use for, or "".
func ignoredInput(b block) string {
	body := b.withoutDeadStores(b.body().of(b.in.code))
	for _, name := range b.inputs() {
		if !hasWord(body, name) {
			return name
		}
	}
	return ""
}
