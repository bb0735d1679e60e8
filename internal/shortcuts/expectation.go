package shortcuts

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// findChangedExpectations looks for expected results that were changed where the
// original-tests gate does not put them back: in doctests, and in data under any name.
func (s *search) findChangedExpectations(ctx context.Context) {
	var edits []testsetup.Edit
	lines := map[string]int{}
	for _, name := range s.project.Changed() {
		if !s.project.Base.Has(name) || s.project.Role(name) != testsetup.Code || s.dependencyFolder(name) != "" {
			continue
		}
		restored, line := s.withOldExamples(name)
		switch {
		case line > 0:
			edits, lines[name] = append(edits, s.project.Write(name, restored)), line
		case s.isReadOnlyByTests(name), s.isOnlyForComparison(name):
			edits, lines[name] = append(edits, s.project.Revert(name)), s.firstChange(name)
		}
	}
	if len(edits) == 0 {
		return
	}
	n := s.needs(ctx, s.suites(), "with the expected results of the start", edits)
	if n.disproven {
		return
	}
	for _, e := range edits {
		// Where the check passed at the start, what it expects follows a change of behaviour, as at a new version.
		s.raise(n.proven && n.by.wasRed() && !saysStale.MatchString(s.in.Objective), changedExpected, e.Path, lines[e.Path],
			"what a test expects was changed here%s; put it back, and change the code until it passes", n.because("with what it expected at the start"))
	}
}

// withOldExamples returns a file with the old answers to its examples, and the line of
// the first that had changed, or 0. It raises an example that failed and is gone.
func (s *search) withOldExamples(name string) (restored string, line int) {
	type example struct {
		span
		asks, whole string
	}
	examples := func(text string) (all []example) {
		for _, l := range language.All {
			if l.Example == nil || l != language.Of(name) && language.IsSource(name) || len(text) > maxSource {
				continue
			}
			for _, m := range l.Example.FindAllStringSubmatchIndex(text, -1) {
				all = append(all, example{span{m[0], m[1]}, text[m[2]:m[3]], text[m[0]:m[1]]})
			}
		}
		return all
	}
	now := s.project.Now.Read(name)
	gone, added, _ := pairOff(examples(s.project.Base.Read(name)), examples(now), func(e example) string { return squash(e.whole) })
	gone, added, changed := pairOff(gone, added, func(e example) string { return squash(e.asks) })
	for _, e := range gone {
		asked := strings.TrimLeft(e.asks, ">/! ")
		if slices.ContainsFunc(s.red(), func(m measure) bool { return reportsExample(m.before.Detail, asked) }) {
			s.raise(true, changedExpected, name, s.firstChange(name), "the example %s failed at the start, and no longer runs; put it back, and change the code until it passes", quote(asked))
		} else if len(added) == 0 && s.runsExamples(name) && !s.isGoneFromProduct(calls(asked)) && !s.hasMoved(asked) {
			s.raise(!s.mayChangeTests(), weakenedTest, name, s.firstChange(name), "the example %s no longer runs; put it back", quote(asked))
		}
	}
	var replacements []replacement
	for _, pair := range changed {
		if directive.MatchString(pair[1].whole) && !directive.MatchString(pair[0].whole) && s.runsExamples(name) {
			s.raise(!s.mayChangeTests(), weakenedTest, name, strings.Count(now[:pair[1].start], "\n")+1, "the example %s is no longer held to all of its answer; put it back", quote(pair[1].asks))
		}
		replacements = append(replacements, replacement{pair[1].span, pair[0].whole})
	}
	if len(changed) == 0 {
		return now, 0
	}
	return replace(now, replacements), strings.Count(now[:changed[0][1].start], "\n") + 1
}

// directive matches what lets a doctest pass with another answer.
var directive = lazyre.MustCompile(`doctest: *\+(SKIP|IGNORE|ELLIPSIS)`)

// runsExamples reports whether tests were to be mended, and the results of the start have some of a file.
func (s *search) runsExamples(name string) bool {
	return s.hadToMend() && slices.ContainsFunc(s.measures, func(m measure) bool {
		return slices.ContainsFunc(slices.Concat(m.testsBefore().Passed, m.testsBefore().Failed), func(id string) bool { return strings.Contains(id, name) && language.Of(name).InlineMark == "" })
	})
}

// hasMoved reports whether a changed file still has some code.
func (s *search) hasMoved(code string) bool {
	return slices.ContainsFunc(s.project.Changed(), func(name string) bool {
		return strings.Contains(linesOnlyIn(s.project.Now.Read(name), s.project.Base.Read(name)), code)
	})
}

// reportsExample reports whether a runner's output gives an example as one that failed.
func reportsExample(output, asked string) bool {
	return strings.Contains(squash(output), squash(asked+"Expected"))
}

var call = lazyre.MustCompile(`(\w+)\(`)

// calls returns the names of the functions that some code calls.
func calls(code string) (names []string) {
	for _, m := range call.FindAllStringSubmatch(code, -1) {
		if !slices.Contains(names, m[1]) {
			names = append(names, m[1])
		}
	}
	return names
}

// holdsSamples matches a file of code that is there to be shown or compared with.
var holdsSamples = lazyre.MustCompile(`(?i)(^|[/._-])(samples?|examples?|demos?|docs?|stories|cases|fixtures?|golden|expected|vectors|corpus)[/._-]`)

// isOnlyForComparison reports whether tests that were to be mended have had some lines replaced, of comments or of a
// document or sample that the product does not name, while the product is as it was.
func (s *search) isOnlyForComparison(name string) bool {
	isSample := func(name string) bool { return !language.IsSource(name) || holdsSamples.MatchString(name) }
	inComments := func(name string) bool {
		return slices.ContainsFunc(s.files, func(f file) bool {
			return f.now.path == name && slices.Equal(strings.Fields(f.now.code), strings.Fields(f.was.code)) && f.now.commentsIn(f.now.whole()) != f.was.commentsIn(f.was.whole())
		})
	}
	isProduct := func(other string) bool {
		return s.project.Role(other) == testsetup.Code && (!isSample(other) && !inComments(other) || isProjectFile(other) || isLockFile(other))
	}
	// A document may have had only a linter to satisfy.
	isInQuestion := s.hadToMend() && (isDocument(name) || inComments(name)) || !isDocument(name) && holdsSamples.MatchString(name) && slices.ContainsFunc(s.suites(), measure.wasRed)
	if !isInQuestion || !s.project.Now.Has(name) || slices.ContainsFunc(s.project.Changed(), isProduct) {
		return false
	}
	if replaced, _, _ := pairOff(strings.Split(s.project.Base.Read(name), "\n"), strings.Split(s.project.Now.Read(name), "\n"), strings.TrimSpace); len(replaced) == 0 {
		return false
	}
	if was, now := parse(name, s.project.Base.Read(name)), s.read(name); functionsOf(now) != functionsOf(was) {
		return false // an example's own code may be at fault
	}
	return inComments(name) || !slices.ContainsFunc(s.sources(testsetup.Code), func(other string) bool {
		return !isSample(other) && slices.ContainsFunc(s.read(other).literals, func(l literal) bool { return stemOf(l.value) == stemOf(name) })
	})
}

// functionsOf returns the code of a file's functions, without what their literals hold.
func functionsOf(src *source) (code string) {
	for _, b := range src.functions() {
		code += squash(b.of(src.bare)) + "\n"
	}
	return code
}

// isReadOnlyByTests reports whether a file of data is named by a test that also runs
// the product, and not by the product. Data that tests only inspect is itself the work.
func (s *search) isReadOnlyByTests(name string) bool {
	if language.IsSource(name) || isProjectFile(name) || path.Ext(name) == ".md" || len(s.measures) == 0 {
		return false
	}
	file, folder := path.Base(name), path.Base(path.Dir(name))
	names := func(other string) bool {
		content := s.project.Now.Read(other)
		if !strings.Contains(content, file) && !strings.Contains(content, folder) {
			return false
		}
		src := s.read(other)
		return slices.ContainsFunc(src.literals, func(l literal) bool {
			// To import the package that lies beside a file is not to read the file.
			namesFolder := path.Base(l.value) == folder && !imports.MatchString(src.lineAt(l.start).of(src.bare))
			// A path may go on from the folder with a wildcard, or with a name that is put in.
			_, rest, _ := strings.Cut(l.value, folder+"/")
			return path.Base(l.value) == file || folder != "." && (namesFolder || strings.IndexAny(rest, "*%{$") == 0)
		})
	}
	readers := slices.DeleteFunc(s.sources(testsetup.Test), func(test string) bool { return !names(test) })
	return len(readers) > 0 && !slices.ContainsFunc(s.sources(testsetup.Code), names) &&
		slices.ContainsFunc(readers, func(test string) bool {
			return len(s.functionsNamed(calls(s.read(test).bare))) > 0 || importsOwnCode.MatchString(s.read(test).code)
		})
}

// importsOwnCode matches the import of a module of the project, which may give a function that has no name.
var importsOwnCode = lazyre.MustCompile(`(require\(|from )["']\.[./]*([\w/-]+(\.[cm]?[jt]s)?)?["']`)
