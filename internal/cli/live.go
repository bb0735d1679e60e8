package cli

import (
	"context"
	"fmt"

	"github.com/flywheel-loop/flywheel/internal/secret"
	"github.com/flywheel-loop/flywheel/internal/view"
	"github.com/flywheel-loop/flywheel/store"
)

// follow runs the loop, and shows what happens after the event numbered seen.
func (a *app) follow(ctx context.Context, run *store.Run, r *rig, seen int64) error {
	fmt.Fprint(a.stderr, secret.FromEnv().String(fmt.Sprintf("Run %s\n%s", run.ID(), r.describe())))

	done := make(chan error, 1)
	go func() { done <- a.turn(ctx, run, r) }()

	// The view reads the log like any other, so it cannot hold up the loop.
	afterwards := context.WithoutCancel(ctx)
	printer := view.Printer{Out: a.stderr, Run: run.ID()}
	for e, err := range run.Follow(afterwards, store.Query{After: seen}) {
		if err != nil {
			a.say("The run goes on, but its progress cannot be shown: %v", err)
			break
		}
		if a.json {
			_ = a.emit(e) // the run goes on without a reader
		} else {
			_ = printer.Event(e)
		}
	}
	return <-done
}
