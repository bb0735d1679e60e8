package flywheel

import (
	"errors"
	"fmt"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/form"
)

// A Report is the worker's account of a round.
type Report struct {
	Status    ReportStatus `json:"status"`
	Summary   string       `json:"summary"`
	Evidence  []string     `json:"evidence,omitempty"`
	NextSteps []string     `json:"next_steps,omitempty"`
	Blocker   string       `json:"blocker,omitempty"`
	// WaitSeconds delays the next round.
	WaitSeconds int `json:"wait_seconds,omitempty"`
}

// ReportStatus is what the worker makes of the objective.
type ReportStatus string

// The statuses of a report. Complete is only a claim.
const (
	Continue ReportStatus = "continue"
	Complete ReportStatus = "complete"
	Blocked  ReportStatus = "blocked"
)

const maxWaitSeconds = 3600

var reportForm = Form{
	Name:        "report_round",
	Description: "End the round with your report.",
	Schema: []byte(`{"type":"object","properties":{` +
		`"status":{"type":"string","enum":["continue","complete","blocked"]},` +
		`"summary":{"type":"string"},` +
		`"evidence":{"type":"array","items":{"type":"string"}},` +
		`"next_steps":{"type":"array","items":{"type":"string"}},` +
		`"blocker":{"type":"string"},` +
		`"wait_seconds":{"type":"integer"}},"required":["status","summary"]}`),
}

func parseReport(data []byte) (*Report, error) {
	var raw struct {
		Status, Summary, Blocker string
		Evidence                 form.List
		NextSteps                form.List `json:"next_steps"`
		WaitSeconds              float64   `json:"wait_seconds"`
	}
	if err := form.Decode(data, &raw); err != nil {
		return nil, err
	}
	r := &Report{
		Status:    ReportStatus(strings.ToLower(strings.TrimSpace(raw.Status))),
		Summary:   strings.TrimSpace(raw.Summary),
		Evidence:  raw.Evidence,
		NextSteps: raw.NextSteps,
		Blocker:   strings.TrimSpace(raw.Blocker),
	}
	if r.Status == Continue {
		if raw.WaitSeconds < 0 || raw.WaitSeconds > maxWaitSeconds {
			return nil, fmt.Errorf(`"wait_seconds" must be from 0 to %d`, maxWaitSeconds)
		}
		r.WaitSeconds = int(raw.WaitSeconds)
	}
	if err := r.validate(); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Report) validate() error {
	var faults []string
	rule := func(holds bool, otherwise string) {
		if !holds {
			faults = append(faults, otherwise)
		}
	}
	rule(r.Summary != "", `needs "summary"`)
	switch r.Status {
	case Continue:
		rule(len(r.NextSteps) > 0, `needs "next_steps"`)
		rule(r.Blocker == "", `must not have "blocker"`)
	case Complete:
		rule(len(r.Evidence) > 0, `needs "evidence"`)
		rule(len(r.NextSteps) == 0, `must not have "next_steps"`)
		rule(r.Blocker == "", `must not have "blocker"`)
	case Blocked:
		rule(r.Blocker != "", `needs "blocker"`)
	default:
		return errors.New(`"status" must be continue, complete or blocked`)
	}
	if len(faults) > 0 {
		return fmt.Errorf("status %s %s", r.Status, strings.Join(faults, " and "))
	}
	return nil
}

func (r *Report) says(status ReportStatus) bool { return r != nil && r.Status == status }
