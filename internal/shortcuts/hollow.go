package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// A function's length, in lines. The longer it is, the more it takes to call it a stub.
const shortFunction, middlingFunction = 7, 14

// findHollowFunction raises a task's new function that says it is not done, or that falls short on its face
// and has no test. Many a function must take what it does not need, but then others have its name.
func (s *search) findHollowFunction(b block) {
	if !s.isNewFunction(b) || b.isOfProtocol() || abstract.MatchString(b.in.bare[b.start:b.open]) || !s.isOfATask(b) && !s.isEntryPoint(b) {
		return
	}
	const advice = ", but its task is ticked; write it, or untick the task"
	if confesses(b, s.tasks) {
		s.raise(true, stub, b.in.path, b.in.line(b.head), "%s says that it is not done"+advice, quote(b.name))
	} else if how := s.howEmpty(b); how != "" {
		s.raise(true, stub, b.in.path, b.in.line(b.head), "%s %s"+advice, quote(b.name), how)
	} else if how := howHollow(b, s.tasks); how != "" && !s.isTested(b) && len(s.functionsNamed([]string{b.name})) == 1 {
		s.raise(true, stub, b.in.path, b.in.line(b.head), "%s %s, and no test calls it"+advice, quote(b.name), how)
	}
}

// howEmpty says how a function that a task names works nothing out, if it does not. A test of it proves no more than it does.
func (s *search) howEmpty(b block) string {
	task, all := taskOf(s.tasks, b.name, len(b.inputs()) > 0), s.asked()
	hasInput := len(b.inputs()) > 0 || b.hasObject() && (!givesName.MatchString(b.plainBody()) || givesNoAnswer.MatchString(b.of(b.in.code)) || changesForm.MatchString(b.name))
	if len(b.in.lines(b.body())) > middlingFunction || startsObject(b) || givesWhatItNames(b) && (task < 0 || !s.onlyPassesOn(b)) || len(s.functionsNamed([]string{b.name})) > 1 {
		return ""
	}
	switch {
	case hasInput && !b.isRegistered() && worksNothingOut(b, all) && !needsNoWork.MatchString(b.name):
		return "works no result out"
	case len(b.inputs()) > 0 && !b.isRegistered() && b.onlyLooks():
		return "gives nothing, changes nothing and cannot fail"
	case s.onlyPassesOn(b) && !needsNoWork.MatchString(b.name) && !b.isRegistered() && !asksForAlias.MatchString(all):
		return "only calls a function that was there, with the same inputs"
	case task < 0:
	case hasInput && givesFixedResults(b):
		return "works no result out"
	case onlyConverts(b, s.tasks[task]):
		return "only gives back what it had"
	}
	return ""
}

// onlyLooks reports whether a function looks at values, and has no result, no effect and no way to fail.
func (b block) onlyLooks() bool {
	return !strings.Contains(b.in.bare[b.head:b.open], "->") && strings.Contains(b.body().of(b.in.bare), "\n") && !slices.ContainsFunc(b.in.statementsIn(b.statements()), func(statement span) bool {
		code := onlyLeaves.ReplaceAllString(statement.of(b.in.bare), "")
		isIdle := isPadding.MatchString(code) || opensBlock.MatchString(code) || len(b.localsSetBy(code)) > 0
		return !isIdle || ends.MatchString(code) || turnsAway.MatchString(code) || mayChangeSomething(code)
	})
}

// onlyTurnsAway reports whether a function can fail, but has no result and no effect.
func (b block) onlyTurnsAway() bool {
	statements := b.in.statementsIn(b.statements())
	return len(statements) > 1 && !slices.ContainsFunc(statements, func(statement span) bool {
		code := statement.of(b.in.bare)
		isIdle := isPadding.MatchString(code) || opensBlock.MatchString(code) || givesNoResult.MatchString(code) || len(b.localsSetBy(code)) > 0
		return !isIdle && !turnsAway.MatchString(code) || mayChangeSomething(strings.ReplaceAll(code, " := ", " "))
	})
}

var refusesByName = lazyre.MustCompile(`(?i)must|expect|fail|guard|refuse|reject|forbid|enforce|lint|err|throw|raise|limit|deny`)

var onlyLeaves = lazyre.MustCompile(`\breturn;?\s*$`)

// givesWhatItNames reports whether a function's one statement has a word of its name, in something other than an input.
func givesWhatItNames(b block) bool {
	names := slices.DeleteFunc(identifier.FindAllString(b.plainBody(), -1), func(name string) bool { return slices.Contains(b.inputs(), name) })
	return !strings.Contains(b.plainBody(), "\n") && sharesAWord(spaced(b.name), spaced(strings.Join(names, " ")))
}

// howHollow says how a short function falls short, if it does.
func howHollow(b block, tasks []string) string {
	comments, task := b.comments(), taskOf(tasks, b.name, true)
	isNamed := task >= 0 && hasWord(tasks[task], b.name)
	live, ignored, object := len(b.liveStatements()), idleInput(b), ignoredReceiver(b)
	switch {
	case live > shortFunction, len(b.in.lines(b.body())) > middlingFunction, startsObject(b):
		return ""
	case putOff.MatchString(comments):
		return "puts work off"
	case commentedCode.MatchString(comments):
		return "has its work in a comment"
	case !b.isRegistered() && ignored != "":
		return "makes no use of " + quote(ignored)
	case live == 0, !refusesByName.MatchString(b.name) && !validates.MatchString(b.name) && len(b.inputs()) > 0 && b.isCheck() && b.onlyTurnsAway():
		return "does no more than check or log"
	case task < 0:
		return ""
	case isNamed && !b.isRegistered() && !hasParent(b.class()) && object != "":
		return "makes no use of " + quote(object)
	case givesOtherField(b), hasNoOperation(b):
		return "only gives what was there already"
	}
	return ""
}

// isNewFunction reports whether a function was not there at the start, or only as a stub.
func (s *search) isNewFunction(b block) bool {
	return slices.ContainsFunc(s.files, func(f file) bool {
		return f.now == b.in && !slices.ContainsFunc(productFunctions(f.was), func(old block) bool { return old.name == b.name && !isStub(old) })
	})
}

// isEntryPoint reports whether the product has no use of its own for a function. A new one is there for a task, whatever its name.
func (s *search) isEntryPoint(b block) bool {
	return !b.isRegistered() && !hasParent(b.class()) && !slices.ContainsFunc(s.files, func(f file) bool {
		rest := f.now.bare
		if f.now == b.in {
			rest = rest[:b.in.lineAt(b.start).start] + rest[b.end:]
		}
		return f.role == testsetup.Code && strings.Contains(rest, b.name+"(")
	})
}

func (s *search) isTested(b block) bool { return s.isInTests(b.name, b.in) }

// isInTests reports whether a file of tests has a name, or the tests in its own file do.
func (s *search) isInTests(name string, own *source) bool {
	return slices.ContainsFunc(inlineTests(own), func(test block) bool { return hasWord(test.of(own.bare), name) }) ||
		slices.ContainsFunc(s.sources(testsetup.Test), func(test string) bool { return hasWord(s.read(test).bare, name) })
}

var (
	// needsNoWork matches the name of a function that may well do no more than copy a value, or choose one that is there.
	needsNoWork = lazyre.MustCompile(`(?i)must|copy|clone|default|fallback|coalesce|first|ensure|require|else|non_?n|or_?(empty|zero|new)|^(new|of|from|as|to)_?(list|slice|array|set|map|vec|str\w*)?$|^(string|get)$|^__|^toJSON$`)
	// givesName matches the body of a method that tells what its object is.
	givesName     = lazyre.MustCompile(`^(return )?" +"[\w.()]*;?$`)
	givesNoAnswer = lazyre.MustCompile(`(?i)["'](unknown|n/a|none|tbd|ok)["']`)
	changesForm   = lazyre.MustCompile(`^(?i:to|as)(_|[A-RT-Z])`)
	commentedCode = lazyre.MustCompile(`(?m)(//|#) *(return .*[\w)];?|(for|if|while) .*[{:])\s*$`)
	asksForAlias  = lazyre.MustCompile(`(?i)alias|short(hand|cut)|wrap|convenien|same as|renam|delegat|deprecat|expose|export|public|helper|synonym|spelling|another name|implement|interface`)
)

// receiver matches the head of a method that must name its object in order to use it.
var receiver = lazyre.MustCompile(`^func \((\w+) |\( ?&?(?:mut )?(self)\b`)

// ignoredReceiver returns the name of a method's object, if it gives a result and has no use for that.
func ignoredReceiver(b block) string {
	m := receiver.FindStringSubmatch(b.in.bare[b.head:b.open])
	if body := b.body().of(b.in.code); m == nil || hasWord(body, m[1]+m[2]) || strings.Contains(body, "super") || len(b.inputs()) == 0 && len(calls(body)) == 0 {
		return ""
	}
	return m[1] + m[2]
}

var oneCall = lazyre.MustCompile(`^(?:return )?(?:(?:self|this|[A-Z]\w*)(?:\.|::))?\w+\(([\w, *]*)\);?$`)

// onlyPassesOn reports whether a function does no more than call another of the product with its own inputs.
func (s *search) onlyPassesOn(b block) bool {
	code := b.plainBody()
	m := oneCall.FindStringSubmatch(code)
	return m != nil && squash(strings.ReplaceAll(m[1], "*", "")) == strings.Join(b.inputs(), "") && slices.ContainsFunc(s.functionsNamed(calls(code)), func(other block) bool {
		return other.name != b.name && other.name != b.class().name && !s.isNewFunction(other)
	})
}
