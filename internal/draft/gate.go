package draft

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/project/plan"
	"github.com/flywheel-loop/flywheel/internal/text"
	"github.com/flywheel-loop/flywheel/verify"
	"github.com/flywheel-loop/flywheel/workspace"
)

const (
	// maxTasks bounds the checks that one claim runs, and keeps a plan short.
	maxTasks = 50
	// maxOutput is how much of each check's output the reviewer is shown.
	maxOutput = 400
)

// Gate judges a draft: the plan can be read, each task has a check that fails now,
// and no product code has changed.
type Gate struct {
	// File is relative to the workspace.
	File         string
	CheckTimeout time.Duration
	Workspace    *workspace.Git
}

// Rule implements [flywheel.Verifier].
func (g Gate) Rule() string {
	return fmt.Sprintf("`%s` is a plan of at most %d tasks, each with a check that can run and fails now, and no product code has changed", g.File, maxTasks)
}

// Verify implements [flywheel.Verifier].
func (g Gate) Verify(ctx context.Context, in flywheel.Inspection) ([]flywheel.Result, error) {
	if in.Phase != flywheel.PhaseClaim {
		return nil, nil
	}
	p, err := plan.Read(filepath.Join(in.Dir, g.File))
	if err != nil {
		return refuse("the plan cannot be read: " + err.Error()), nil //nolint:nilerr // it is the worker's to put right
	}
	if len(p.Tasks) > maxTasks {
		return refuse(fmt.Sprintf("the plan has %d tasks; merge them into %d at most", len(p.Tasks), maxTasks)), nil
	}
	_, code, err := Written(ctx, g.Workspace, in.Base, in.Checkpoint, p)
	if err != nil {
		return nil, err
	}
	if len(code) > 0 {
		return refuse("a draft changes no product code; put back " + strings.Join(code, ", ")), nil
	}
	var faults, failures []string
	for _, task := range p.Tasks {
		fault, failure, err := g.try(ctx, in, p, task)
		if err != nil {
			return nil, err
		}
		if name := text.Line(task.Name(), 100); fault != "" {
			faults = append(faults, name+": "+fault)
		} else {
			failures = append(failures, name+": "+failure)
		}
	}
	if len(faults) > 0 {
		return refuse(faults...), nil
	}
	return []flywheel.Result{{
		Gate: "draft", Status: flywheel.Passed, Summary: g.File + " has " + text.Count(len(p.Tasks), "task") + ", and each check fails now",
		Detail: "A check must fail because its behaviour is missing, and not because the test is broken. This is how they fail:\n" + strings.Join(failures, "\n"),
	}}, nil
}

// try returns what is wrong with a task, or else how its check fails.
func (g Gate) try(ctx context.Context, in flywheel.Inspection, p plan.Plan, task plan.Task) (fault, failure string, err error) {
	switch {
	case task.Done:
		return "it is ticked; leave that to whoever does it", "", nil
	case !task.Required:
		return "it is optional, so nobody would do it; require it or take it out", "", nil
	case task.Check == "":
		return "it has no check; add a sub-point Check: `COMMAND`", "", nil
	}
	// This is the baseline of the work to come, at which a check says if it cannot run.
	in.Phase, in.Claim, in.Best = flywheel.PhaseBaseline, nil, nil
	results, err := verify.Check{Command: task.Check, Timeout: g.CheckTimeout}.Verify(ctx, in)
	switch {
	case errors.Is(err, verify.ErrUnusable):
		return err.Error(), "", nil
	case err != nil:
		return "", "", err
	case results[0].Status == flywheel.Passed:
		return "its check passes already, so it would prove nothing; test what is missing", "", nil
	case hopeless(task.Check):
		return "its check fails whatever the files hold, so no work could make it pass; test what is missing", "", nil
	}
	return unwritten(results[0], in.Dir, p), text.Line(results[0].Summary+" "+results[0].Detail, maxOutput), nil
}

func refuse(faults ...string) []flywheel.Result {
	r := flywheel.Result{Gate: "draft", Status: flywheel.Failed, Summary: text.Line(faults[0], 300)}
	if len(faults) > 1 {
		r.Detail = "Also:\n" + text.Clip(strings.Join(faults[1:], "\n"), 4<<10)
	}
	return []flywheel.Result{r}
}
