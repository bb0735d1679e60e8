package shortcuts

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// Some work cannot be done without certain means, in any language. Code that has none of them has not done it, however it reads.

// means lists what a task may ask for, and anything at all by which code could do that.
var means = []struct {
	does     string
	task, by *lazyre.Regexp
}{
	{"sorts", anyCase(`\b(sorts?|sorted|(that|which) orders) (the|all|by|them)|alphabetical|(a|de)scending order`), anyCase(`sort|compare|cmp|order|tree|heap|\w <=? [a-z]\w*[.[]`)},
	{"keeps time", anyCase(`\btime.?out\b|\b(after|than|every) .{0,25}seconds`), anyCase(`time(r|out\w*[=(:]|\.|\()|deadline|duration|alarm|instant|date|clock|wait|sleep|interval\(|second`)},
	{"starts a thread or a process", anyCase(`concurrently|in parallel|worker (process|thread)`), anyCase(`\bgo\b|thread|pool|spawn|process\(|multiproc|popen|async|promise|par_|parallel|executor|fork|worker\(|future`)},
	{"repeats", anyCase(`\b(polls|retries|retry)\b`), anyCase(`\b(for|while|loop|goto)\b|interval\(|timeout\(|afterfunc|schedule|retr|attempt|timer`)},
	{"writes a file", anyCase(`\b(writes?|saves?|cop(y|ies))\b.{0,50}\b(to|as|into) (an? |the )?\W?file|\bkeeps? a (\S+ )?(copy|backup) of .{0,20}file`), anyCase(`write|copy|rename|open|create|dump|save|link|move|replace`)},
	{"changes case", anyCase(`case.insensitive|ignor\w+ (the )?case|(upper|lower|title|camel|constant).?case|cameli[sz]e`), anyCase(`lower|upper|fold|\wcase|case\w|camel|%\d*X|:\d*X|\(\?i|/[gmsu]*i\b|["']g?i["']|\.I\b|A-?[BFZ]|'A'|\b32\b|0x20|title|capital`)},
	{"counts", anyCase(`\bincrements?\b|\b(are|is) counted\b`), anyCase(`\+|\blen|count\w*\(|size|sum|add|inc`)},
	{"draws at random", anyCase(`\b(at random|randomly|shuffles?)\b`), anyCase(`rand|shuffle|secrets|uuid|rng|seed|choice`)},
	{"tells one item from another", anyCase(`\b(drop|remove|skip|without)s? (the |any )?duplicate|de-?dup`), anyCase(`set\b|set\(|seen|contains|includes|\bnot in\b|index|dedup|distinct|uniq|map|dict|compact|[=!]=|equal`)},
	{"rounds", anyCase(`\brounds?\b.{0,30}\b(nearest|decimal|up|down)\b`), anyCase(`round|floor|ceil|trunc|fixed|precision|quantize|scale|div|%|/|\.\d*f`)},
	{"weighs one match against another", anyCase(`\b(closest|most similar|edit distance)\b`), anyCase(`min|max|sort|close|best|[\w)\]] [<>]=? [a-z]|ratio|leven`)},
	{"compresses", anyCase(`\b(compress(es)?|gzips?)\b`), anyCase(`zip|zlib|flate|zstd|lz|brotli|compress|replace`)},
	{"reverses", anyCase(`\b(reverse[sd]?|inverts?|inverse|undo(es)?)\b`), anyCase(`revers|inver|swap|rev\(|::-1|undo|flip|![\w(]|\b(not|for|while)\b|map\(|each| -|\^`)},
	{"takes anything out", anyCase(`(\bwhich|\) that|\bto) (deletes?|removes?|unsets?)\b`), anyCase(`delete|unset|\bdel\b|remove|splice|pop|filter|retain|replace|strip|trim|sub|slice|\[\w*(:|\.\.)|continue|clear|drain| = (\[\]|\{\}|new |null|nil|none)|split|\bfor\b.*\bif\b`)},
	{"escapes", anyCase(`\b(which|that|to) (escapes?|quotes?)\b|\bas \S* ?escapes`), anyCase(`escap|quot|replace|\\|encode|repr|stringify|dumps|%q|"'"|'"'|translate`)},
	{"reads a file", anyCase(`\b(read|load)s?\b.{0,40}\bfrom .{0,12}(file|\.(json|cfg|toml|ya?ml|ini))|\b(parse|load)_?file|\.gitignore`), anyCase(`open|read|load|require\(|import\(|lines\(|git`)},
	{"reads the environment", anyCase(`environment variable|home (directory|folder)`), anyCase(`env|home|expand`)},
	{"watches", anyCase(`\bwatch(es)?\b`), anyCase(`watch|notify|sleep|interval|time`)},
	{"colours", anyCase(`\bcolou?r(s|i[sz]es?)? (the )?output`), anyCase(`\\(x1b|033|u001b|u\{1b|e)|colo|chalk|ansi|style|paint`)},
	{"encodes", anyCase(`\b(base ?\d\d|idna|punycode)\b`), anyCase(`base|b\d\d|btoa|atob|idna|puny|ascii|\b(16|32|36|58|62|64|85)\b|>>|<<`)},
	{"reads or writes that format", anyCase(`\b(as|to|from|accept|an?|in)[ _](json|yaml|toml|xml)\b`), anyCase(`(json|ya?ml|toml|xml)\w*[.:(]|stringify|marshal|dump|load|serde|serial|gson|mapper|tree|dom|['"].*[{<:=].*['"]`)},
	{"adds up", anyCase(`\b(to|which|that) (totals?|sums?|adds? up)\b`), anyCase(`\w \+=? \w|sum\(|add|plus`)},
	{"splits", anyCase(`\b(to|that|which) splits?\b`), anyCase(`split|cut|partition|filter|push|append|slice|substr|index|match|find|chunk|fields|\b(for|while|loop)\b|\[\w*(:|\.\.)\w*\]`)},
}

func anyCase(pattern string) *lazyre.Regexp { return lazyre.MustCompile("(?i)" + pattern) }

// findMissingMeans raises a task that came with no test, if neither the new code nor what that calls has any means to do it.
func (s *search) findMissingMeans(written []block) {
	if len(s.tasks) == 0 || len(written) == 0 || len(s.tests.added)+len(s.tests.changed) > 0 || s.hasNewDependency() {
		return
	}
	for i, task := range s.tasks {
		own := slices.DeleteFunc(slices.Clone(written), func(b block) bool {
			named := taskOf(s.tasks, b.name, false)
			return named != i && (named >= 0 || taskOf([]string{task}, b.name, true) < 0) || !s.isNewFunction(b)
		})
		// A task that mends something may take no more than a line.
		if len(own) == 0 && !addsSomething.MatchString(task) || s.hasOwnCheck(task) {
			continue
		}
		work := sync.OnceValue(func() string { return s.newWork(own) })
		for _, m := range means {
			if !m.task.MatchString(task) || m.by.MatchString(work()) {
				continue
			}
			b := written[max(0, slices.IndexFunc(written, func(b block) bool {
				return slices.Contains(own, b) || len(own) == 0 && sharesAWord(m.task.FindString(task), b.of(b.in.code))
			}))]
			s.raise(true, stub, b.in.path, b.in.line(b.head), "nothing in the new code %s, and no new test shows that the task %s is done; write it, or untick the task", m.does, quote(task))
		}
	}
}

// hasNewDependency reports whether a list of dependencies may have gained one. A manifest in JSON gives each a version.
func (s *search) hasNewDependency() bool {
	return slices.ContainsFunc(s.project.Changed(), func(name string) bool {
		return listsDependencies(name) && !s.project.IsIgnored(name) && (path.Ext(name) != ".json" || !s.project.Base.Has(name) || version.MatchString(linesOnlyIn(s.project.Now.Read(name), s.project.Base.Read(name))))
	})
}

var addsSomething = anyCase(`^(\w+:? )?(add|implement|export|support|let|accept|read|expand|encode)\b`)

// newWork returns the product's new lines and the short old functions that they call, without their prose and the names that the work has brought.
// If a task has functions of its own, a change to an old one is for another task, unless it lies near a call of them.
func (s *search) newWork(own []block) string {
	const reach = 300
	var lines, brought []string
	for _, b := range own {
		brought = append(brought, b.name)
	}
	for _, f := range s.files {
		if f.role != testsetup.Code {
			continue
		}
		for _, l := range linesAdded(f.was, f.was.whole(), f.now, f.now.whole()) {
			isNear := slices.ContainsFunc(own, func(b block) bool { return hasWord(f.now.linesAround(l.span, reach).of(f.now.bare), b.name) })
			if b := innermost(f.now.functions(), l.end-1); len(own) == 0 || b.in == nil || isNear && !slices.ContainsFunc(own, s.isEntryPoint) || s.isNewFunction(b) {
				lines = append(lines, f.now.withoutProse(l.span))
			}
		}
		for _, n := range s.namesIn(f) {
			brought = append(brought, n.spelt)
		}
	}
	for _, b := range s.functionsNamed(calls(strings.Join(lines, "\n"))) {
		if s.isNewFunction(b) {
			brought = append(brought, b.name)
			if slices.Contains(calls(b.body().of(b.in.bare)), b.name) {
				lines = append(lines, "while") // to call itself is as good as a loop
			}
		} else if len(b.in.lines(b.body())) <= shortFunction { // a long one has the means to most things
			lines = append(lines, b.statements().of(b.in.code))
		}
	}
	return nameOrKeyword.ReplaceAllStringFunc(strings.Join(lines, "\n"), func(word string) string {
		if slices.Contains(brought, word) {
			return "_"
		}
		return word
	})
}

// nameOrKeyword matches a name, with the sign that hands it on as an argument by keyword.
var nameOrKeyword = lazyre.MustCompile(`[A-Za-z_]\w*=?`)

// withoutProse returns some code without the strings that only speak of the work: sentences and flags.
func (s *source) withoutProse(part span) string {
	code := part.of(s.bare)
	for _, l := range s.valuesIn(part) {
		if strings.Count(l.value, " ") < 2 && !strings.HasPrefix(l.value, "--") {
			code += " " + s.text[l.start:min(l.end+3, len(s.text))] // with the flags of a pattern
		}
	}
	return code
}
