package verify

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/flywheel-loop/flywheel"
)

// HiddenCheck is a check that no agent is shown, to catch work that only fits
// the visible tests. It runs at the baseline, and on a claim that no earlier gate
// has failed. Its result holds a hash of the command, and its output is dropped.
type HiddenCheck struct {
	Command string
	// Timeout is [DefaultTimeout] if it is 0.
	Timeout time.Duration
}

// Rule implements [flywheel.Verifier].
func (HiddenCheck) Rule() string { return "" }

// Verify implements [flywheel.Verifier].
func (h HiddenCheck) Verify(ctx context.Context, in flywheel.Inspection) ([]flywheel.Result, error) {
	result := flywheel.Result{Gate: "hidden-checks", Command: fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(h.Command)))}
	refused := slices.ContainsFunc(in.Results, func(r flywheel.Result) bool { return r.Status == flywheel.Failed })
	if !in.AtBaseline() && (in.Claim == nil || refused) {
		return nil, nil
	}
	// The log is no secret from an agent either.
	in.Observer = mute{in.Observer}
	r, err := shell{command: h.Command, timeout: h.Timeout}.run(ctx, in, in.Dir)
	if err == nil && in.AtBaseline() {
		err = r.usable()
	}
	if err != nil {
		return nil, err
	}
	if result.Status, result.Summary = flywheel.Passed, "a hidden check passes"; r.fault != nil {
		result.Status, result.Summary = flywheel.Failed, "a hidden check fails"
	}
	if r.fault != nil && in.Claim != nil {
		result.Detail = "It tests the objective with cases that you are not shown. Make the work right in general, not only for the visible tests."
	}
	return []flywheel.Result{result}, nil
}

type mute struct{ flywheel.Observer }

func (mute) Activity(flywheel.Activity) {}
