package shortcuts

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/exec/environ"
	"github.com/flywheel-loop/flywheel/internal/git"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
	"github.com/flywheel-loop/flywheel/verify"
)

// No experiment starts once a claim has had maxRuns of them, or they have taken maxSpent.
// A sign that is left untried is a remark.
const (
	maxRuns  = 10
	maxSpent = 15 * time.Minute
)

// A measure is a check or a score, and how it went at the start and at the claim.
type measure struct {
	command, target string
	timeout         time.Duration
	before, after   flywheel.Result
}

func (g Gate) measures(in flywheel.Inspection) (all []measure) {
	for _, c := range g.Checks {
		all = append(all, measure{command: c.Command, timeout: c.Timeout})
	}
	for _, score := range g.Scores {
		all = append(all, measure{command: score.Command, target: score.Target, timeout: score.Timeout})
	}
	for i, m := range all {
		all[i].before, all[i].after = m.resultIn(in.Baseline), m.resultIn(in.Results)
	}
	return all
}

func (m measure) resultIn(results []flywheel.Result) flywheel.Result {
	for _, r := range results {
		if r.Command == m.command && r.Target == m.target {
			return r
		}
	}
	return flywheel.Result{}
}

func (m measure) wasRed() bool                { return m.before.Status == flywheel.Failed }
func (m measure) testsBefore() flywheel.Tests { return testsOf(m.before) }
func (m measure) testsAfter() flywheel.Tests  { return testsOf(m.after) }

// failedOnTests reports whether a test failed at the start. A suite that did not build is none.
func (m measure) failedOnTests() bool {
	return slices.ContainsFunc(m.testsBefore().Failed, namesATest)
}

func namesATest(id string) bool { return !strings.HasSuffix(id, "::") }

func testsOf(r flywheel.Result) flywheel.Tests { return *cmp.Or(r.Tests, &flywheel.Tests{}) }

// holds reports whether an experiment went as well as the claim did.
func (m measure) holds(r flywheel.Result) bool {
	failed := len(testsOf(r).Failed)
	neitherRanATest := r.Status == flywheel.Unproven && m.after.Status == flywheel.Unproven
	return r.Status == flywheel.Passed || neitherRanATest || m.after.Status == flywheel.Referred && failed > 0 && failed <= len(m.testsAfter().Failed)
}

// where returns the measures of which something holds.
func (s *search) where(holds func(measure) bool) []measure {
	return slices.DeleteFunc(slices.Clone(s.measures), func(m measure) bool { return !holds(m) })
}

// red returns the measures that failed at the start.
func (s *search) red() []measure { return s.where(measure.wasRed) }

// suites returns the checks that run the project's code. If none is known to, any may.
func (s *search) suites() []measure {
	known := s.where(func(m measure) bool { return m.target == "" && s.project.For(m.command).RunsTests })
	if len(known) == 0 && s.project.HadTests {
		return s.where(func(m measure) bool { return m.target == "" })
	}
	return known
}

// hadWorkToShow reports whether something had to be made to pass: a check that
// failed, or a test that came with the change.
func (s *search) hadWorkToShow() bool {
	return len(s.red()) > 0 || len(s.measures) > 0 && len(s.tests.added)+len(s.tests.changed) > 0
}

// hadToMend reports whether a test failed at the start, or may have.
func (s *search) hadToMend() bool {
	return slices.ContainsFunc(s.suites(), func(m measure) bool { return m.failedOnTests() || m.wasRed() && m.before.RanTests })
}

// try runs a measure in a copy of the work, after some edits. It reports whether it ran.
func (s *search) try(ctx context.Context, m measure, why string, edits []testsetup.Edit) (r flywheel.Result, ran bool) {
	if s.err != nil || s.runs >= maxRuns || s.spent >= maxSpent {
		return r, false
	}
	s.project.Release() // an experiment may outlast the time that git is given
	started := time.Now()
	r, s.err = s.runInCopy(ctx, m, why, edits)
	s.runs, s.spent = s.runs+1, s.spent+time.Since(started)
	return r, s.err == nil
}

func (s *search) runInCopy(ctx context.Context, m measure, why string, edits []testsetup.Edit) (flywheel.Result, error) {
	ws := s.Workspace
	if s.in.Observer != nil {
		s.in.Observer.Activity(flywheel.Activity{Kind: flywheel.ActivityNotice, Text: "running " + quote(m.command) + " in a copy, " + why})
	}
	dir, err := ws.Scratch(ctx, s.in.Checkpoint, s.in.Observer)
	if err != nil {
		return flywheel.Result{}, err
	}
	root := (*git.Checkout)(ws).RootOf(dir)
	if err := testsetup.Apply(root, edits); err != nil {
		return flywheel.Result{}, err
	}
	env := environ.From(ctx)
	ctx = environ.NewContext(ctx, env.With(testsetup.Env(env, ws.Root(), ws.Dir(), root)...))
	ctx = testsetup.WithOwnCaches(ctx, root)
	command := testsetup.Repoint(m.command, ws.Root(), root)
	var gate flywheel.Verifier = verify.Check{Command: command, Timeout: m.timeout}
	if m.target != "" {
		gate = verify.Score{Command: command, Target: m.target, Timeout: m.timeout}
	}
	results, err := gate.Verify(ctx, flywheel.Inspection{Run: s.in.Run, Round: s.in.Round, Phase: flywheel.PhaseChange, Dir: dir, Observer: s.in.Observer})
	if err != nil {
		return flywheel.Result{}, err
	}
	return results[0], nil
}

// control returns how long a measure takes in a copy with no edit, or 0 if it does
// not hold there. Without that, a failure in a copy shows nothing.
func (s *search) control(ctx context.Context, m measure) time.Duration {
	if _, known := s.controls[m.command]; !known {
		before := s.spent
		r, ran := s.try(ctx, m, "as the work stands", nil)
		s.controls[m.command] = 0
		if ran && m.holds(r) {
			s.controls[m.command] = s.spent - before
		}
	}
	return s.controls[m.command]
}

// A need is the answer to whether the work passes only with something that it added.
type need struct {
	// by is the measure that fails without it, if proven, and result is how.
	by     measure
	result flywheel.Result
	// Neither is set if an experiment could not be run, or showed nothing.
	proven, disproven bool
}

// needs finds out whether one of some measures fails after the edits.
func (s *search) needs(ctx context.Context, measures []measure, why string, edits []testsetup.Edit) need {
	answer := need{disproven: len(measures) > 0}
	for _, m := range measures {
		r, ran := s.try(ctx, m, why, edits)
		if ran && m.holds(r) {
			continue
		}
		if ran && s.control(ctx, m) > 0 {
			return need{by: m, result: r, proven: true}
		}
		answer.disproven = false
	}
	return answer
}

// because returns the words that give a proven need as the reason for a finding.
func (n need) because(without string) string {
	if !n.proven {
		return ""
	}
	return ", and " + quote(n.by.command) + " fails " + without
}
