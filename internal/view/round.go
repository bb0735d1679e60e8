package view

import (
	"context"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/store"
)

// A Round is one round's events, gathered. Round 0 is the baseline.
type Round struct {
	Number int
	// From is what the worker started from, and To what it left.
	From, To flywheel.Checkpoint
}

// ReadRound gathers round n of a run.
func ReadRound(ctx context.Context, run *store.Run, n int) (Round, error) {
	r := Round{Number: n}
	for e, err := range run.Read(ctx, store.Query{Round: &n, NoActivity: true}) {
		if err != nil {
			return r, err
		}
		r.add(e)
	}
	return r, nil
}

func (r *Round) add(e flywheel.Event) {
	switch e.Type {
	case flywheel.EventBaseline:
		r.From, r.To = e.Checkpoint, e.Checkpoint
	case flywheel.EventRoundStarted:
		r.From = e.Checkpoint
	case flywheel.EventWorked:
		r.To = e.Checkpoint
	}
}
