package runner

import (
	"context"
	"errors"
	"fmt"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/goal"
)

// readyToPublish finds out before the work what would keep --pr from proposing it.
func (r *Run) readyToPublish(ctx context.Context) error {
	s := &r.settings
	if !s.Publish {
		return nil
	}
	s.UsesForge, s.Worktree = true, s.Worktree || !s.Commit
	h, err := r.runner.openHost(ctx, r.workspace.Dir(), DefaultRemote, *s)
	if err == nil {
		_, err = h.Tip(ctx, r.branch()) // to see that git gets in
	}
	if err != nil {
		return Refusef("--pr: %w", err)
	}
	if h.repo == nil {
		r.runner.say(onlyTheBranch, h.noRepo)
	}
	return nil
}

// publishIfAsked is the end of a run with --pr. One that was paused pushes nothing.
func (r *Run) publishIfAsked(ctx context.Context, state flywheel.State) {
	ended := state.Goal.State == goal.Completed || state.Goal.State == goal.Blocked
	if !r.settings.Publish || r.settings.CarryOut || !ended || ctx.Err() != nil {
		return
	}
	news := "Nothing is committed, so nothing is pushed."
	if state.Checkpoint.Head != state.Base.Head {
		// A second handle reads only what is stored, from which keys have been removed.
		stored, err := r.runner.store.Get(ctx, r.ID)
		if err == nil {
			r.Proposal, err = r.runner.Publish(ctx, stored, Destination{})
		}
		news = r.Proposal.String()
		if err != nil {
			news = fmt.Sprintf("--pr: %v\nOnce that is put right: flywheel pr %s", err, r.ID)
			r.NotPublished = errors.New(news)
		}
	}
	_ = notice(ctx, r.Stored, news) // the caller is told as well
}
