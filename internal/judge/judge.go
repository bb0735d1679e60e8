package judge

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/fsutil"
	"github.com/flywheel-loop/flywheel/internal/git"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
	"github.com/flywheel-loop/flywheel/internal/text"
	"github.com/flywheel-loop/flywheel/verify"
	"github.com/flywheel-loop/flywheel/workspace"
)

// A Change is work to be judged, whoever did it.
type Change struct {
	// Dir is the folder in which the gates' commands are meant to run.
	Dir string
	// Base is the revision before the work. Without one there are no original tests
	// to run, and nothing can be protected.
	Base string
	// Head is the revision after the work, which is judged in a copy. Without one,
	// the files in Dir are judged where they are.
	Head string
	// Baseline holds the results before the work. If it is nil and there is a Base,
	// they are measured in a copy.
	Baseline []flywheel.Result
	// Reviewer, if set, has the last word on a change that no gate refuses. It is told
	// the Objective and the Claim, and needs a Base.
	Reviewer  flywheel.Worker
	Objective string
	Claim     *flywheel.Report
	// Run and Round are passed to the commands, as in a run.
	Run   string
	Round int
	// Observer, if set, hears of the commands.
	Observer flywheel.Observer

	// original is set if Dir is in its scratch copy.
	original *git.Checkout
}

// Judge puts a change before the gates, as a run does with a claim. It needs no
// loop, worker or store, and leaves the repository's refs and index as they were.
func (g Gates) Judge(ctx context.Context, c Change) (outcome Outcome, err error) {
	if c.Base == "" && c.Head == "" {
		return g.decide(ctx, nil, c.inspection(c.Dir), Change{})
	}
	err = withWorkspace(ctx, c.Dir, c.original, func(ws *workspace.Git, now flywheel.Checkpoint) error {
		for _, revision := range []*string{&c.Base, &c.Head} {
			if *revision == "" {
				continue
			}
			*revision, err = (*git.Checkout)(ws).Resolve(ctx, *revision)
			if err != nil {
				return err
			}
		}
		if c.Head == "" {
			outcome, err = g.JudgeFiles(ctx, ws, now, c)
		} else {
			outcome, err = g.JudgeCopy(ctx, ws, c)
		}
		return err
	})
	if err != nil {
		return Outcome{}, err
	}
	return outcome, nil
}

func (c Change) inspection(dir string) flywheel.Inspection {
	return flywheel.Inspection{
		Run: c.Run, Round: c.Round, Objective: c.Objective, Phase: flywheel.PhaseClaim, Claim: c.Claim, Dir: dir,
		Base: flywheel.Checkpoint{Commit: c.Base}, Baseline: c.Baseline, Observer: c.Observer,
	}
}

// WithWorkspace gives use a workspace and a checkpoint of it, neither of which outlasts the call.
func WithWorkspace(ctx context.Context, dir string, use func(*workspace.Git, flywheel.Checkpoint) error) error {
	return withWorkspace(ctx, dir, nil, use)
}

func withWorkspace(ctx context.Context, dir string, original *git.Checkout, use func(*workspace.Git, flywheel.Checkpoint) error) error {
	state, err := os.MkdirTemp("", "flywheel-judge-")
	if err != nil {
		return err
	}
	defer fsutil.Remove(state) //nolint:errcheck // what stays in the temporary folder harms nothing
	ws, err := workspace.Open(ctx, dir, state)
	if err != nil {
		return err
	}
	if original != nil {
		(*git.Checkout)(ws).Inherit(original)
	}
	name := filepath.Base(state)
	now, err := ws.Checkpoint(ctx, name+"/0")
	if err == nil {
		err = use(ws, now)
	}
	return errors.Join(err, (*git.Checkout)(ws).Repo().Forget(context.WithoutCancel(ctx), name))
}

// JudgeFiles is Judge for the files of an open workspace, of which now is a checkpoint.
// The change's Base must be a commit.
func (g Gates) JudgeFiles(ctx context.Context, ws *workspace.Git, now flywheel.Checkpoint, c Change) (Outcome, error) {
	if c.Baseline == nil {
		base, err := CopyOf(ctx, ws, c.Base, c.Observer)
		if err == nil {
			c.Baseline, err = g.Measure(ctx, base, c)
		}
		if err != nil {
			return Outcome{}, err
		}
	}
	in := c.inspection(ws.Dir())
	in.Checkpoint = now
	return g.decide(ctx, ws, in, c)
}

// Measure returns the baseline of a change, given a copy of its base.
func (g Gates) Measure(ctx context.Context, base Copy, c Change) ([]flywheel.Result, error) {
	verifiers, err := base.gates(g).Verifiers(base.of)
	if err != nil {
		return nil, err
	}
	in := c.inspection(base.Dir)
	in.Phase, in.Claim, in.Round, in.Checkpoint = flywheel.PhaseBaseline, nil, 0, in.Base
	results, err := flywheel.Inspect(testsetup.WithOwnCaches(base.enter(ctx), base.Root), in, verifiers...)
	return repointed(results, base.Root, base.of.Root()), err
}

// JudgeCopy is Judge for a commit of an open workspace, the change's Head. It is judged
// as the files of a copy, which is a repository of its own.
func (g Gates) JudgeCopy(ctx context.Context, ws *workspace.Git, c Change) (Outcome, error) {
	head, err := CopyOf(ctx, ws, c.Head, c.Observer)
	if err != nil {
		return Outcome{}, err
	}
	c.Dir, c.Head, c.original = head.Dir, "", (*git.Checkout)(ws)
	c.Baseline = repointed(c.Baseline, ws.Root(), head.Root)
	outcome, err := head.gates(g).Judge(head.enter(ctx), c)
	outcome.Baseline, outcome.Results = repointed(outcome.Baseline, head.Root, ws.Root()), repointed(outcome.Results, head.Root, ws.Root())
	return outcome, err
}

// decide runs the gates on a claim. Ws is nil if there is no base to compare with.
func (g Gates) decide(ctx context.Context, ws *workspace.Git, in flywheel.Inspection, c Change) (Outcome, error) {
	verifiers, err := g.Verifiers(ws)
	if err != nil {
		return Outcome{}, err
	}
	if ws == nil {
		verifiers = slices.DeleteFunc(verifiers, func(v flywheel.Verifier) bool {
			switch v.(type) {
			case withTaskChecks, lateCheck: // the original tests and the short cuts
				return true
			}
			return false
		})
	}
	forChecks, reviewer := ctx, c.Reviewer
	if c.original != nil { // the reviewer's environment stays as it is
		forChecks = testsetup.WithOwnCaches(ctx, ws.Root())
	}
	results, err := flywheel.Inspect(forChecks, in, verifiers...)
	if err != nil {
		return Outcome{}, err
	}
	if _, refusal := flywheel.Decide(results, true); reviewer != nil && refusal == "" {
		in.Results = results
		results, err = flywheel.Inspect(ctx, in, verify.Reviewer{Worker: reviewer, Workspace: ws})
		if ctx.Err() != nil {
			return Outcome{}, context.Cause(ctx)
		}
		if err != nil {
			silence := flywheel.Result{Gate: "reviewer", Status: flywheel.Failed, Summary: "it gave no verdict: " + text.Line(err.Error(), 600)}
			results = slices.Concat(in.Results, []flywheel.Result{silence})
		}
	}
	outcome := Outcome{Baseline: in.Baseline, Results: results}
	outcome.VerifiedBy, outcome.Refusal = flywheel.Decide(results, reviewer != nil)
	return outcome, nil
}
