package verify

import (
	"context"
	"fmt"
	"time"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/text"
)

const gateChecks = "checks"

// Check is a shell command that must exit 0. It runs in the workspace with CI=1
// and no standard input: at the baseline, after each change, and on each claim.
type Check struct {
	Command string
	// Timeout is [DefaultTimeout] if it is 0. A check that times out has failed.
	Timeout time.Duration
	// Detected marks a check that the user did not ask for. What it already
	// failed on at the baseline may have nothing to do with the objective, so
	// those same failures go to the reviewer as a finding.
	Detected bool
}

// Rule implements [flywheel.Verifier].
func (c Check) Rule() string { return "`" + text.Clip(c.Command, 600) + "` exits 0" }

// Verify implements [flywheel.Verifier].
func (c Check) Verify(ctx context.Context, in flywheel.Inspection) ([]flywheel.Result, error) {
	r, err := shell{c.Command, c.Timeout}.run(ctx, in, in.Dir)
	if err == nil && in.AtBaseline() {
		err = r.usable()
	}
	if err != nil {
		return nil, err
	}
	result := flywheel.Result{Gate: gateChecks, Command: c.Command, Status: flywheel.Passed, Summary: r.name()}
	if r.fault == nil {
		return []flywheel.Result{result}, nil
	}
	result.Status, result.Summary = flywheel.Failed, fmt.Sprintf("%s: %s", r.name(), r.fault)
	result.Detail, result.Fingerprint = telling(r.output), fingerprint(r)
	if c.Detected && in.AtBaseline() {
		in.Observer.Activity(flywheel.Activity{
			Kind: flywheel.ActivityNotice,
			Text: r.name() + " already fails. If the same failures remain at a claim, only a reviewer can accept them",
		})
	}
	if c.Detected && in.Claim != nil && !in.Implied && nothingNew(result.Fingerprint, find(in.Baseline, result).Fingerprint) {
		result.Status = flywheel.Referred
		result.Findings = []string{r.name() + " still fails as it did before the run, with no new failures"}
	}
	return []flywheel.Result{result}, nil
}

// find returns the result of the same gate and command, or the zero Result.
func find(results []flywheel.Result, like flywheel.Result) flywheel.Result {
	for _, r := range results {
		if r.Gate == like.Gate && r.Command == like.Command {
			return r
		}
	}
	return flywheel.Result{}
}
