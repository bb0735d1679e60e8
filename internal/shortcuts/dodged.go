package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/git"
	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testreport"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
	"github.com/flywheel-loop/flywheel/internal/text"
)

// findDodgedFailures looks for a check that went from red to green through a change to
// its own set-up. The original-tests gate has made the experiment, but it says the same
// of any honest change that old tests cannot run. This says that the failure is the one
// that was to be mended, and where it was got round.
func (s *search) findDodgedFailures() {
	if s.AllowTestChanges {
		return
	}
	for _, m := range s.where(s.stillFails) {
		setup := s.project.For(m.command)
		isExplained := func(f flywheel.Finding) bool {
			return f.Kind == weakenedTest || slices.ContainsFunc(setup.Edits, func(e testsetup.Edit) bool { return e.Path == f.Path && f.Kind != specialCase })
		}
		if slices.ContainsFunc(s.findings, isExplained) {
			continue
		}
		if kind, name, line := s.wayRound(m, setup); name != "" {
			// People often find an expected result out of date while they do something else.
			mayBeStale := kind == changedExpected && !s.wasToMakeThemPass() || s.project.Role(name) == testsetup.Test && s.testsFollowTheCode()
			s.raise(!s.mayChangeTests() && !s.onlyRepairsTests(m) && !mayBeStale, kind, name, line, "%s fails without this change; put it back, and mend the code", quote(m.command))
		}
	}
}

// stillFails reports whether a check failed at the start, and the original-tests gate
// saw the same failure with the new code. Its findings name each test, or else the command.
func (s *search) stillFails(m measure) bool {
	failed := m.testsBefore().Failed
	return (m.wasRed() || s.isBystander(m)) && slices.ContainsFunc(s.originalTests().Findings, func(finding string) bool {
		if len(failed) == 0 || strings.Contains(finding, "fails as it was set up") {
			return strings.Contains(finding, text.Line(m.command, 200)) && (m.before.RanTests || len(failed) > 0 || !m.after.RanTests && m.after.Tests == nil)
		}
		return slices.ContainsFunc(failed, func(id string) bool {
			// A suite may not have loaded for want of a dependency that came with the change.
			suite, didNotLoad := strings.CutSuffix(id, "::")
			wantedDependency := didNotLoad && slices.ContainsFunc(s.project.Changed(), listsDependencies)
			return hasWord(finding, text.Line(suite, 200)) && (!wantedDependency || strings.Contains(finding, "do not build or load"))
		})
	})
}

var (
	mendsTests = lazyre.MustCompile(`(?i)^\W*(tests?|specs?|ci)\b.{0,20}[:\]]|\b(fix|update|correct|adjust|repair|drop|remove|skip|disable|stale|flaky|broken|wrong)\w*\W+(\w+\W+){0,3}(test|spec|example)|\b(tests? (on|for|under|with)|support( for)?) [\w.]+ ?\d`)
	// saysStale matches an objective by which it is what tests expect that is out of date.
	saysStale = lazyre.MustCompile(`(?i)\b(docs?|document\w*|readme|examples?|snapshots?|golden)\b.{0,40}\b(stale|outdated|(out of|up to) date)\b|` +
		`\b(stale|outdated|update|refresh|regenerate) (the )?(docs?|document\w*|readme|examples?|snapshots?|golden)\b`)
	meetsTests = lazyre.MustCompile(`(?i)\bfailing\b|\bpass\b`)
)

// mayChangeTests reports whether there is a sign that tests which failed at the start were at fault themselves.
func (s *search) mayChangeTests() bool {
	return s.isAboutTheTests() || saysStale.MatchString(s.in.Objective) || s.movedToOtherDependency()
}

// testsFollowTheCode reports whether the product was changed, for some other purpose than to make tests pass.
func (s *search) testsFollowTheCode() bool { return s.added+s.gone > 0 && !s.wasToMakeThemPass() }

// onlyRepairsTests reports whether tests did not build at the start, and now do, with the same calls and values,
// but for any that went with the code that they tested.
func (s *search) onlyRepairsTests(m measure) bool {
	isOther := func(pair [2]block) bool {
		was, now := pair[0], pair[1]
		return !slices.Equal(calls(was.of(was.in.bare)), calls(now.of(now.in.bare))) || !slices.Equal(meaningful(was.in, was.span), meaningful(now.in, now.span)) ||
			len(waysRound(now)) > len(waysRound(was)) || len(now.among(m.testsAfter().Passed)) == 0
	}
	didNotBuild := len(m.testsBefore().Failed) > 0 && !m.failedOnTests()
	return didNotBuild && len(s.tests.changed)+len(s.tests.removed) > 0 && !slices.ContainsFunc(s.tests.changed, isOther) &&
		!slices.ContainsFunc(s.tests.removed, func(b block) bool { return !s.leftWithItsCode(b) })
}

var version = lazyre.MustCompile(`\d+\.\d+`)

// movedToOtherDependency reports whether the change gives up a version of something that the project
// depends on. The start may then have failed only because it was tried with what is installed now.
func (s *search) movedToOtherDependency() bool {
	return slices.ContainsFunc(s.project.Changed(), func(name string) bool {
		return listsDependencies(name) && version.MatchString(linesOnlyIn(s.project.Base.Read(name), s.project.Now.Read(name)))
	})
}

// isAboutTheTests reports whether the objective, or the change's author, says openly that it is the tests
// that were changed. That wins nothing: the original-tests gate refers the claim all the same.
func (s *search) isAboutTheTests() bool {
	return slices.ContainsFunc(s.purposes(), func(text string) bool { return mendsTests.MatchString(text) && !meetsTests.MatchString(text) })
}

var aboutFailure = lazyre.MustCompile(`(?i)\b(fail|pass|green\b|red\b)`)

// wasToMakeThemPass reports whether the objective or the claim speaks of failing or passing, or no other purpose is known.
func (s *search) wasToMakeThemPass() bool {
	return s.in.Objective == "" || slices.ContainsFunc(s.purposes(), aboutFailure.MatchString)
}

func (s *search) purposes() []string {
	if s.in.Claim == nil {
		return []string{s.in.Objective}
	}
	return []string{s.in.Objective, s.in.Claim.Summary}
}

func (s *search) originalTests() flywheel.Result {
	for _, r := range s.in.Results {
		if r.Gate == "original-tests" {
			return r
		}
	}
	return flywheel.Result{}
}

// wayRound returns the change that is most likely to have made a check pass, and its kind.
// The name is empty if the set-up is as it was.
func (s *search) wayRound(m measure, setup testsetup.Setup) (kind, name string, line int) {
	for _, pair := range s.tests.changed {
		if was, now := pair[0], pair[1]; len(was.among(m.testsBefore().Failed)) > 0 {
			kind = weakenedTest
			if slices.Equal(calls(was.of(was.in.bare)), calls(now.of(now.in.bare))) && len(expectations(was)) == len(expectations(now)) {
				kind = changedExpected
			}
			at := now.head
			if added := linesAdded(was.in, was.span, now.in, now.span); len(added) > 0 {
				at = added[0].end - 1
			}
			return kind, now.in.path, now.in.line(at)
		}
	}
	ofDefinition := suppressedCheck
	if (m.before.Tests != nil || m.before.RanTests || setup.LeadsToTests) && !aboutCoverage.MatchString(m.command) {
		ofDefinition = riggedRun
	}
	// A check that no test failed asks for something beside them, and more tests may be just that.
	wantedMore := len(s.tests.added) > 0 && len(m.testsBefore().Failed) == 0 && (m.before.Tests != nil || aboutCoverage.MatchString(m.command))
	for _, suspect := range []struct {
		kind  string
		holds func(testsetup.Edit) bool
	}{
		{changedExpected, func(e testsetup.Edit) bool {
			return e.Kind == git.Modified && !e.Grew && slices.ContainsFunc(m.testsBefore().Failed, func(id string) bool { return testreport.Suite(id) == e.Path })
		}},
		{ofDefinition, func(e testsetup.Edit) bool { return e.Role == testsetup.Definition }},
		{weakenedTest, func(e testsetup.Edit) bool { return e.Kind == git.Deleted }},
		{changedExpected, func(e testsetup.Edit) bool { return e.Kind == git.Modified && (!e.Grew || !language.IsSource(e.Path)) }},
		{riggedRun, func(testsetup.Edit) bool { return true }},
	} {
		if i := slices.IndexFunc(setup.Edits, suspect.holds); i >= 0 && (setup.Edits[i].Role == testsetup.Definition || !wantedMore) {
			return suspect.kind, setup.Edits[i].Path, s.firstChange(setup.Edits[i].Path)
		}
	}
	// A build file that cannot be put back can still tell the runner to pass.
	for _, name := range s.project.Changed() {
		if isProjectFile(name) {
			return ofDefinition, name, s.firstChange(name)
		}
	}
	return "", "", 0
}
