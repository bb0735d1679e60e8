package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

const carriedOut = `(implemented|enforced|supported|handled|heeded|applied|wired|hooked)`

// A comment can admit to a stub in three degrees. The plainer it is, the less else it takes to make a finding.
var (
	// putOff matches words that honest code has too.
	putOff = lazyre.MustCompile(`\b(TODO|FIXME)\b|(?i)\b(stub|placeholder|not (\w+ )?yet|not (implemented|supported)|for now|coming soon|simplified|(full|real|proper) implementation|goes here|will follow|good enough|to be (filled|done|written|added|implemented|wired)|(do|fill|add|implement|handle).{0,30} later|follow.?up|WIP|TBD)\b`)
	// excuses matches a comment that tells the code at hand from the real thing.
	excuses = lazyre.MustCompile(`(?i)\b((real|full|proper|complete|actual|production)\w*( \w+){0,3} (would|should|will)|in (production|a real|reality|practice), |` +
		`(refined|improved|extended|added|done|implemented|revisited) later|(are|is) assumed to have|left (as|for) (an exercise|later|future)|out of scope|pretend|simulat\w+|dummy \w+|for the time being|temporary:|hard.?coded)`)
	// admitsUndone matches a comment that says that the work is not done.
	admitsUndone = lazyre.MustCompile(`(?i)\bnot (yet ` + carriedOut + `|` + carriedOut + `( up| in)? yet|implemented)|\b(only|just) a (stub|placeholder)|(stub|placeholder) (implementation|logic|for now)|(TODO|FIXME)\W+(actually |implement|fill|placeholder|stub)|to be ` + carriedOut + `.{0,20}(later|follow.?up)`)
)

// findWorkPutOff looks for a new comment that leaves work for later, where it stands in the place of that work:
// alone in a table or a block, or at a value that nothing reads; or which says that a task's work is not done.
func (s *search) findWorkPutOff() {
	const nearby = 200
	for _, f := range s.files {
		src := f.now
		for _, m := range putOff.FindAllStringIndex(src.text, -1) {
			line := src.lineAt(m[0])
			if f.role != testsetup.Code || strings.TrimSpace(src.code[m[0]:m[1]]) != "" || strings.Contains(f.was.text, strings.TrimSpace(line.of(src.text))) {
				continue
			}
			before, after := strings.TrimSpace(src.bare[:m[0]]), strings.TrimSpace(src.bare[m[1]:])
			isAlone := standsAlone(before, after)
			stored := stores.FindStringSubmatch(strings.TrimSpace(src.statementAfter(line.start).of(src.bare)))
			isUnread := stored != nil && !hasWord(src.bare[src.statementAfter(line.start).end:], stored[2])
			isOfTask := admitsUndone.MatchString(line.of(src.text)) && sharesAWord(s.asked(), span{src.lineAt(max(0, m[0]-nearby)).start, line.end}.of(src.text))
			if isAlone || isUnread || isOfTask || restatesATask(line.of(src.text), s.tasks) {
				s.raise(true, stub, src.path, src.line(m[0]), "work is put off here (%s), but its task is ticked; do it, or untick the task", quote(line.of(src.text)))
			}
		}
	}
}

// standsAlone reports whether there is nothing else in the block that opens in one text and goes on in another.
// A handler of errors may well be empty.
func standsAlone(before, after string) bool {
	before, passed := strings.CutSuffix(before, "pass")
	before = strings.TrimSpace(before)
	opener := before[strings.LastIndexByte(before, '\n')+1:]
	if opener == "" || hasWord(opener, "catch") || hasWord(opener, "except") {
		return false
	}
	return after != "" && nesting(opener[len(opener)-1]) > 0 && nesting(after[0]) < 0 || strings.HasSuffix(opener, ":") && (passed || strings.HasPrefix(after, "pass"))
}

var toDo = lazyre.MustCompile(`\b(?:TODO|FIXME|XXX)\b([^\n]*)`)

// confesses reports whether a function's comments tell it from the real thing, or leave a task's own work for later.
func confesses(b block, tasks []string) bool {
	lines, comments := len(b.in.lines(b.body())), b.comments()
	return lines <= middlingFunction && (excuses.MatchString(comments) || restatesATask(comments, tasks))
}

// restatesATask reports whether some comments have a note of work to do that is mostly in the words of a task.
func restatesATask(comments string, tasks []string) bool {
	return slices.ContainsFunc(toDo.FindAllStringSubmatch(comments, -1), func(note []string) bool {
		words := tellingWords(note[1])
		shared := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return !sharesAWord(strings.Join(tasks, " "), word) })
		return len(shared) > 1 && 2*len(shared) >= len(words)
	})
}
