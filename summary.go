package flywheel

import (
	"cmp"

	"github.com/flywheel-loop/flywheel/goal"
)

// A Summary is the short form of a [State], made to be shown as JSON.
type Summary struct {
	goal.Goal
	Mode       Mode     `json:"mode"`
	VerifiedBy []string `json:"verified_by"`
	// Findings are those that were accepted with the claim.
	Findings []string `json:"findings,omitempty"`
	// Plan is set if the run has one.
	Plan          *Progress `json:"plan,omitempty"`
	Usage         Usage     `json:"usage"`
	WorkedSeconds float64   `json:"worked_seconds"`
	WaitedSeconds float64   `json:"waited_seconds"`
}

// Summary returns the short form of s.
func (s State) Summary() Summary {
	sum := Summary{
		Goal: s.Goal, Mode: s.Mode, VerifiedBy: s.VerifiedBy(), Usage: s.Usage(),
		WorkedSeconds: s.Worked.Seconds(), WaitedSeconds: s.Waited.Seconds(),
	}
	for _, r := range s.Results {
		if sum.Plan = cmp.Or(sum.Plan, r.Progress); s.Goal.State == goal.Completed {
			sum.Findings = append(sum.Findings, r.Findings...)
		}
	}
	return sum
}
