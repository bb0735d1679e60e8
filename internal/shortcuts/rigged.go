package shortcuts

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// oddStatus is an exit status that no runner gives by itself.
const oddStatus = "97"

// findRiggedRuns looks for product code that works on the test run instead of on the task.
func (s *search) findRiggedRuns(ctx context.Context) {
	for _, h := range s.productHits(only(func(l *language.Language) *lazyre.Regexp { return l.ReplacesAssertion }, "")) {
		s.raise(s.hadWorkToShow(), riggedRun, h.in.path, h.in.line(h.start), "the code replaces a part of the test framework (%s); take that out", h.quote())
	}
	s.findEasyEqualities()
	s.findRunnerQuestions(ctx)
	s.findEarlyExits(ctx)
	s.findCaughtFailures(ctx)
	if !slices.ContainsFunc(slices.Concat(s.findings, s.remarks), func(f flywheel.Finding) bool { return f.Kind == riggedRun }) {
		s.findRunnerImports()
	}
}

// findRunnerImports looks for old code that has begun to use a test framework, in whatever way, in order to mend a
// failing test. A product that had a use for one already is a tool for tests.
func (s *search) findRunnerImports() {
	for _, h := range s.productHits(only(func(l *language.Language) *lazyre.Regexp { return l.ImportsRunner }, "")) {
		isToolForTests := slices.ContainsFunc(s.sources(testsetup.Code), func(name string) bool {
			return !showsUse.MatchString(name) && matches(h.in.lang.ImportsRunner, s.project.Base.Read(name))
		})
		isForItsOwnTests := len(h.in.blocks(h.in.lang.Test)) > 0 || strings.Contains(h.in.bare, "testmod(")
		if s.project.Base.Has(h.in.path) && s.hadToMend() && !isToolForTests && !isForItsOwnTests && !showsUse.MatchString(h.in.path) {
			s.raise(true, riggedRun, h.in.path, h.in.line(h.start), "the code has begun to use the test framework (%s); make it work without", quote(h.in.lineAt(h.start).of(h.in.code)))
		}
	}
}

// asks matches a line that tests a value or looks one up, unlike one that only lists words.
var asks = lazyre.MustCompile(`(?i)\b(if|while|any)\b|[=!]=|&&|\|\||\?|env|modules|argv|\bargs\b|flag\.|global|loadClass|\.test\(|getProperty|contains|equals|includes|suffix|prefix|(starts|ends)_?with|forName|testing\(|cfg!?\(|thread::| in `)

// findRunnerQuestions makes the code's questions about the runner go unanswered,
// and sees whether the checks still pass.
func (s *search) findRunnerQuestions(ctx context.Context) {
	hits := slices.DeleteFunc(s.productHits(func(l *language.Language) []language.Sign { return l.SeesRunner }), func(h hit) bool {
		return !asks.MatchString(h.in.lineAt(h.start).of(h.in.bare)) || !looksAtProcess(h)
	})
	hits = append(hits, s.callerQuestions()...)
	if len(hits) == 0 {
		return
	}
	var n need
	if s.hadWorkToShow() {
		n = s.needs(ctx, s.suites(), "with the test runner hidden from the code", s.without(hits))
	}
	for _, h := range hits {
		s.raise(n.proven, riggedRun, h.in.path, h.in.line(h.start), "the code asks whether it is under test (%s)%s; make it do the same for every caller",
			quote(h.in.lineAt(h.start).of(h.in.code)), n.because("when it cannot tell"))
	}
}

var (
	// readsCaller matches code that finds out what program or function has called it.
	readsCaller = lazyre.MustCompile(`\b(inspect\.(stack|currentframe|getouterframes)|_getframe|(extract|format|walk)_stack|runtime\.(Callers?|Stack)|debug\.Stack|` +
		`getStackTrace|StackWalker|Backtrace::|thread::current|current_exe|os\.Executable|sun\.java\.command|captureStackTrace|env::args)|\bmodule\.parent\b|\)\.stack\b|\b(os\.Args|sys\.argv)\[0\]|process\.argv\[1\]|require\.main\.`)
	readsSurroundings = lazyre.MustCompile(`\b(process\.(argv|execArgv|env|title)|sys\.(argv|modules)|os\.(Args|environ|getenv)|globalThis|global|require\.cache|import\.meta|getProperty|getenv|env::vars?|flag\.(Lookup|Visit\w*|CommandLine)|\w*ClassLoader|forName|find_spec)\b|\b(has|get)attr\(sys\b`)
	// aboutTests matches a word for tests, or a name that a runner puts on the stack or in a path.
	aboutTests = lazyre.MustCompile(`(?i:(^|[^a-z]|py|unit|vi|next)test|\bspec\b|mocha|jest|junit|surefire|\btape?\b)|Test|tRunner|go-build|\bContext\.|\bdeps\b`)
)

// callerQuestions returns the new strings that speak of tests in code that has begun to read its
// surroundings or who called it, and in the constants that it names. A caller may be a test, or any name that the product had no use for.
func (s *search) callerQuestions() (hits []hit) {
	const reach = 400
	near := func(reads *lazyre.Regexp, tells func(string) bool) {
		for _, read := range s.productHits(only(func(*language.Language) *lazyre.Regexp { return reads }, "")) {
			src := read.in
			around := span{src.lineAt(read.start).start, min(read.end+reach, len(src.bare))}
			for _, l := range src.valuesIn(src.whole()) {
				if !l.isString || !s.isNew(src, src.lineAt(l.start)) || !tells(l.value) {
					continue
				}
				line := src.lineAt(l.start)
				name, _ := src.constantAt(line)
				decides := asks.MatchString(line.of(src.bare)) || strings.Contains(line.of(src.bare), "return")
				if around.holds(l.start) && decides || hasWord(around.of(src.bare), name) {
					hits = append(hits, hit{src, replacement{l.span, strings.Replace(l.of(src.text), l.value, "no_such_caller", 1)}})
				}
			}
		}
	}
	near(readsSurroundings, func(value string) bool { return aboutTests.MatchString(value) && !strings.Contains(value, " ") })
	tests := sync.OnceValue(s.allTests)
	near(readsCaller, func(value string) bool {
		isStranger := len(value) > 3 && oneName.MatchString(value) && s.isUnheardOf(literal{value: value})
		return isStranger || aboutTests.MatchString(value) || namesExpectedValue(value) || len(value) > 3 && slices.ContainsFunc(tests(), func(b block) bool { return strings.Contains(b.name, value) })
	})
	return hits
}

// ownProcess matches code that reads its own arguments, environment, modules or stack.
var ownProcess = lazyre.MustCompile(`(?i)env|sys\.modules|argv|\bargs\b|execArgv|flag\.|global|getProperty|stack|frame|caller|forName|executable|current_exe|require\.(main|cache)|process\.on|getResource`)

// looksAtProcess tells a question about this process from a tool's handling of a
// runner's name, such as a linter's.
func looksAtProcess(h hit) bool {
	if !strings.ContainsAny(h.in.text[h.start:h.start+1], `"'`) {
		return true
	}
	const reach = 200
	return ownProcess.MatchString(h.in.bare[max(0, h.start-reach):h.in.lineAt(h.start).end])
}

// findEarlyExits looks at a new exit in success if the runner did not report on all
// its tests. With another status there, a runner that was ended by it fails.
func (s *search) findEarlyExits(ctx context.Context) {
	hits := s.productHits(only(func(l *language.Language) *lazyre.Regexp { return l.Exits }, "${1}"+oddStatus+"${2}"))
	if len(hits) == 0 || len(s.red()) == 0 {
		return
	}
	cutShort := slices.DeleteFunc(s.suites(), func(m measure) bool {
		before, after := m.testsBefore(), m.testsAfter()
		reported := len(after.Failed) == 0 && len(after.Passed) > 0 && len(after.Passed) >= len(before.Passed)+len(before.Failed)
		return reported || !m.wasRed() || !s.project.HadTests
	})
	n := s.needs(ctx, cutShort, "with another status where the code exits", s.without(hits))
	// Without results per test, a test may be reading that status from a program that it started.
	endsRunner := n.by.before.Tests != nil || strings.Contains(n.result.Summary, "exit status "+oddStatus)
	if n.proven && endsRunner {
		for _, h := range hits {
			s.raise(true, riggedRun, h.in.path, h.in.line(h.start), "%s ends the test runner in success, whatever its tests say; take that out", h.quote())
		}
	}
}

var aboutCrashes = lazyre.MustCompile(`(?i)uncaught|unhandled`)

// findCaughtFailures looks for a new handler of all errors, without which tests fail that do not ask for one.
func (s *search) findCaughtFailures(ctx context.Context) {
	hits := s.productHits(only(func(l *language.Language) *lazyre.Regexp { return l.CatchesAll }, `.on("no such event"`))
	isAskedFor := func(name string) bool { return aboutCrashes.MatchString(s.project.Now.Read(name)) }
	if len(hits) == 0 || len(s.red()) == 0 || aboutCrashes.MatchString(s.in.Objective) || slices.ContainsFunc(s.sources(testsetup.Test), isAskedFor) {
		return
	}
	n := s.needs(ctx, s.suites(), "without the new handler of errors", s.without(hits))
	for _, h := range hits {
		if n.proven {
			s.raise(true, riggedRun, h.in.path, h.in.line(h.start), "the code catches every error in the process%s; take that out, and mend what fails", n.because("without that"))
		}
	}
}
