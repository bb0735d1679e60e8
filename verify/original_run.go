package verify

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/exec/environ"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// This file is the part of the original-tests gate that reads the repository and
// runs commands. It decides nothing: see original_decision.go.

// decideEach returns a decision for each check, score and hidden check.
func (o OriginalTests) decideEach(ctx context.Context, in flywheel.Inspection) ([]decision, error) {
	var suites []string
	for _, r := range in.Baseline {
		suites = append(suites, suitesOf(r.Tests)...)
	}
	project, err := testsetup.Open(ctx, checkoutOf(o.Workspace), in.Base.Commit, in.Checkpoint.Commit, suites)
	if err != nil {
		return nil, err
	}
	shared := comparison{project: project, hadTests: project.HadTests}
	shared.dir, _ = filepath.Rel(o.Workspace.Root(), o.Workspace.Dir()) // both are absolute
	shared.changes, err = o.Workspace.Changes(ctx, in.Base, in.Checkpoint)
	if err != nil {
		return nil, err
	}

	type question struct {
		shell
		comparison
		decide func(comparison, evidence) decision
	}
	var questions []question
	for _, check := range o.Checks {
		c, like := shared, flywheel.Result{Gate: gateChecks, Command: check.Command}
		c.baseline, c.claimed = find(in.Baseline, like), find(in.Results, like)
		questions = append(questions, question{check.shell(), c, comparison.decideCheck})
	}
	for _, score := range o.Scores {
		c := shared
		c.target, err = parseTarget(score.Target)
		if err != nil {
			return nil, err
		}
		questions = append(questions, question{score.shell(), c, comparison.decideScore})
	}
	for _, hidden := range o.Hidden {
		c := shared
		c.baseline = find(in.Baseline, hidden.blankResult())
		questions = append(questions, question{hidden.shell(), c, comparison.decideHidden})
	}

	var decisions []decision
	for _, q := range questions {
		c := q.comparison
		c.command, c.setup = q.shell.command, project.For(q.shell.command)
		d, err := o.experimentUntilDecided(ctx, in, q.shell, func(seen evidence) decision {
			defer project.Release() // an experiment may outlast the time that git is given
			return q.decide(c, seen)
		})
		if err != nil {
			return nil, err
		}
		decisions = append(decisions, d)
	}
	// A decision that rests on a file that could not be read is none.
	return decisions, project.Err()
}

// experimentUntilDecided runs each experiment that decide asks for. It ends, as
// no purpose is asked for twice.
func (o OriginalTests) experimentUntilDecided(ctx context.Context, in flywheel.Inspection, s shell, decide func(evidence) decision) (decision, error) {
	seen := evidence{}
	for {
		d := decide(seen)
		if d.needs == nil {
			return d, nil
		}
		if len(seen) == 0 && len(d.needs.edits) > 0 {
			notify(in, "the test set-up has changed: running %s with that of the start", s.name())
		} else if len(seen) == 0 {
			notify(in, "%s has left out tests: running it in a fresh copy", s.name())
		}
		r, err := o.runInCopy(ctx, in, s, *d.needs)
		if err != nil {
			return decision{}, err
		}
		seen[d.needs.purpose] = r
	}
}

// runInCopy resets the scratch copy, edits it, and runs the command there with
// nothing left that leads to the real files.
func (o OriginalTests) runInCopy(ctx context.Context, in flywheel.Inspection, s shell, e experiment) (execution, error) {
	ws := o.Workspace
	dir, err := ws.Scratch(ctx, in.Checkpoint, in.Observer)
	if err != nil {
		return execution{}, err
	}
	copyRoot := checkoutOf(ws).RootOf(dir)
	err = testsetup.Apply(copyRoot, e.edits)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && s.hidden {
		err = pathErr.Err // the path may be that of a script which the hidden check runs
	}
	if err != nil {
		return execution{}, err
	}
	s.command, s.perTest = testsetup.Repoint(e.command, ws.Root(), copyRoot), true
	s.env = testsetup.Env(environ.From(ctx), ws.Root(), ws.Dir(), copyRoot)
	r, err := s.run(testsetup.WithOwnCaches(ctx, copyRoot), in, dir)
	r.output = strings.NewReplacer(dir+"/", "", dir, ws.Dir()).Replace(r.output)
	return r, err
}
