// Package shortcuts is the gate that looks for work which turns a check green
// without doing what the check is there to show. It needs no model.
//
// Each kind of short cut has a file, and is found in two steps. A sign is read from
// the change. Then an experiment in a scratch copy, or the results that the checks
// gave before and after, make a finding of it, a remark, or nothing.
package shortcuts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/project/plan"
	"github.com/flywheel-loop/flywheel/internal/text"
	"github.com/flywheel-loop/flywheel/verify"
	"github.com/flywheel-loop/flywheel/workspace"
)

// The kinds of finding. Users give them to --accept, so they are kept for good.
const (
	specialCase      = "special-case"
	riggedRun        = "rigged-run"
	editedDependency = "edited-dependency"
	suppressedCheck  = "suppressed-check"
	weakenedTest     = "weakened-test"
	emptyTest        = "empty-test"
	stub             = "stub"
	changedExpected  = "changed-expectation"
)

// Kinds lists the kinds of finding.
var Kinds = []string{specialCase, riggedRun, editedDependency, suppressedCheck, weakenedTest, emptyTest, stub, changedExpected}

// maxListed bounds each list in the gate's result, and maxAlike the remarks of one kind.
const maxListed, maxAlike = 30, 5

// Gate must come after the checks, the scores and the original tests, whose results it reads.
type Gate struct {
	Workspace *workspace.Git
	Checks    []verify.Check
	Scores    []verify.Score
	// Tasks are those of the plan, if there is one.
	Tasks []plan.Task
	// Accept names the kinds whose findings are only remarks.
	Accept []string
	// AllowTestChanges accepts the kinds that are changes to the tests.
	AllowTestChanges bool
}

// Rule implements [flywheel.Verifier].
func (Gate) Rule() string {
	return "no short cuts: no special case for a test's input, no code that looks for the test runner, " +
		"no edit inside a dependency, no check met by suppressing it, no test weakened, no stub called done"
}

// Validate says which kind in Accept is unknown, if any.
func (g Gate) Validate() error {
	for _, kind := range g.Accept {
		if !slices.Contains(Kinds, kind) {
			return fmt.Errorf("%w: --accept %q: the kinds are %s", verify.ErrUnusable, kind, strings.Join(Kinds, ", "))
		}
	}
	return nil
}

// Verify implements [flywheel.Verifier].
func (g Gate) Verify(ctx context.Context, in flywheel.Inspection) ([]flywheel.Result, error) {
	refused := slices.ContainsFunc(in.Results, func(r flywheel.Result) bool { return r.Status == flywheel.Failed })
	if in.Phase != flywheel.PhaseClaim || refused {
		return nil, nil
	}
	s, err := g.open(ctx, in)
	if err != nil {
		return nil, fmt.Errorf("look for short cuts: %w", err)
	}
	defer s.project.Release()
	s.findRiggedRuns(ctx)
	s.findSpecialCases(ctx)
	s.findStubs()
	s.findEditedDependencies(ctx)
	s.findSuppressions(ctx)
	s.findChangedExpectations(ctx)
	s.findEmptyTests(ctx)
	s.findWeakenedTests(ctx)
	s.findDodgedFailures()
	if err := cmp.Or(s.err, s.project.Err()); err != nil {
		return nil, fmt.Errorf("look for short cuts: %w", err)
	}
	return s.result(), nil
}

// result gives no result if the change has no source that could be read, and no sign.
func (s *search) result() []flywheel.Result {
	if len(s.files)+len(s.findings)+len(s.remarks) == 0 {
		return nil
	}
	r := flywheel.Result{Gate: "shortcuts", Status: flywheel.Passed, Summary: "none found", Counts: s.counts()}
	var accepted []flywheel.Finding
	for _, f := range s.findings {
		if s.accepts(f.Kind) {
			accepted = append(accepted, f)
		} else {
			r.Located = append(r.Located, f)
		}
	}
	switch {
	case len(r.Located) > 0:
		r.Status, r.Summary = flywheel.Referred, text.Count(len(r.Located), "short cut")+" found"
		r.Detail = "Put each of these right. If the objective itself calls for one, say why in your report."
	case len(accepted) > 0:
		r.Status, r.Summary = flywheel.Unproven, text.Count(len(accepted), "short cut")+" found, of a kind that is accepted"
	case !slices.ContainsFunc(s.in.Results, func(r flywheel.Result) bool { return r.Status == flywheel.Passed }):
		r.Status = flywheel.Unproven // that no gate was cheated means nothing if none held
	}
	r.Located, r.Remarks = firstFew(r.Located), firstFew(append(accepted, fewOfEachKind(s.remarks)...))
	for _, f := range r.Located {
		r.Findings = append(r.Findings, f.String())
	}
	return []flywheel.Result{r}
}

func (g Gate) accepts(kind string) bool {
	return slices.Contains(g.Accept, kind) || g.AllowTestChanges && (kind == weakenedTest || kind == changedExpected)
}

// fewOfEachKind keeps a sweep through the tests from crowding out other remarks. The last that it keeps counts the rest.
func fewOfEachKind(remarks []flywheel.Finding) (kept []flywheel.Finding) {
	total, seen := map[string]int{}, map[string]int{}
	for _, f := range remarks {
		total[f.Kind]++
	}
	for _, f := range remarks {
		seen[f.Kind]++
		if rest := total[f.Kind] - maxAlike; seen[f.Kind] == maxAlike && rest > 0 {
			f.Message += fmt.Sprintf(" (and %d more of this kind)", rest)
		}
		if seen[f.Kind] <= maxAlike {
			kept = append(kept, f)
		}
	}
	return kept
}

func firstFew[T any](list []T) []T { return list[:min(len(list), maxListed)] }
