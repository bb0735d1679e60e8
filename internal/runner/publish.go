package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/flywheel-loop/flywheel/internal/exec/environ"
	"github.com/flywheel-loop/flywheel/internal/forge"
	"github.com/flywheel-loop/flywheel/internal/fsutil"
	"github.com/flywheel-loop/flywheel/internal/git"
	"github.com/flywheel-loop/flywheel/internal/settings"
	"github.com/flywheel-loop/flywheel/internal/ui/report"
	"github.com/flywheel-loop/flywheel/internal/ui/view"
	"github.com/flywheel-loop/flywheel/store"
)

// A Destination says where work is proposed. Its zero value stands for the defaults.
type Destination struct {
	// Remote is by default the one that the work last went to, or else [DefaultRemote].
	Remote string
	// Base is the branch that a new pull request asks to be merged into. By default that is
	// the one which the run began on, if the remote has it, or else the default branch.
	Base string
}

// A publisher proposes the work of one chain of runs, always on the same branch of the
// remote. That is one of Flywheel's own, even if the runs commit on the user's.
type publisher struct {
	host
	rn           *Runner
	base, branch string
	// last is the latest run of the chain, and settings are its own.
	first, last view.Part
	settings    settings.Settings
	// overtaken says that a run which was abandoned has worked on the local branch since.
	overtaken bool
	sent      Proposal
}

// Publish pushes the work of a run, and of any that continue it, and opens or updates
// its one pull request. It takes the token from the context's environment.
func (rn *Runner) Publish(ctx context.Context, stored *store.Run, to Destination) (Proposal, error) {
	p, err := rn.newPublisher(ctx, stored, to)
	if err != nil {
		return Proposal{}, err
	}
	if p.repo == nil {
		rn.say(onlyTheBranch, p.noRepo)
	}
	err = p.publish(ctx)
	return p.sent, err
}

func (rn *Runner) newPublisher(ctx context.Context, stored *store.Run, to Destination) (p *publisher, err error) {
	if err := refuseLane(ctx, stored); err != nil {
		return nil, err
	}
	p = &publisher{rn: rn, base: to.Base}
	if err := p.readChain(ctx, stored); err != nil {
		return nil, err
	}
	if !p.settings.Commit {
		return nil, Refusef("run %s makes no commits, so there is nothing to push; commit its work and push that, or start runs with --pr, --worktree or --commit", p.last.ID())
	}
	dir := p.last.Place().Dir
	if !fsutil.Exists(dir) {
		dir = cmp.Or(p.last.Place().Origin, dir)
	}
	p.host, err = rn.openHost(ctx, dir, cmp.Or(to.Remote, p.sent.Remote, DefaultRemote), p.settings)
	if p.repo != nil && p.sent.Repository != p.repo.URL() {
		p.sent.Number = 0 // that one is of another repository
	}
	return p, err
}

func (p *publisher) readChain(ctx context.Context, stored *store.Run) error {
	last, err := view.Last(ctx, p.rn.store, stored)
	if err != nil {
		return err
	}
	chain, err := view.Chain(ctx, p.rn.store, last.Run)
	if err != nil {
		return err
	}
	if chain = slices.DeleteFunc(chain, view.Part.Lands); len(chain) == 0 {
		return Refusef("run %s only lands work, whose own run has been pruned", last.ID())
	}
	if p.branch == "" {
		p.branch = chain[0].Branch()
		if err := readJSON(p.file(".json"), &p.sent); err != nil {
			return err
		}
	}
	// What was abandoned is not proposed, unless it has been already or there is nothing else.
	end := len(chain) - 1
	for end > 0 && chain[end].State.Summary().Abandoned && chain[end].ID() != p.sent.Run {
		end--
	}
	p.first, p.last, p.overtaken = chain[0], chain[end], end < len(chain)-1
	p.settings, err = storedSettings(p.last.Run, p.last.State, nil)
	return err
}

func (p *publisher) file(extension string) string { return pullFile(p.rn.store, p.branch, extension) }

// push runs the pre-push hook in the run's sandbox, if that has one.
func (p *publisher) push(ctx context.Context, commit string) error {
	confined, err := p.rn.confineStored(ctx, p.last.Run)
	if err != nil {
		return err
	}
	// A credential helper may need the tokens. Push keeps them from the hook.
	return p.Push(environ.NewContext(confined, environ.From(ctx)), commit, p.branch)
}

func (p *publisher) localBranch() string { return p.last.Branch() }

// commit returns what is to be pushed. It is verified unless it adds to what the gates have passed.
func (p *publisher) commit(ctx context.Context) (commit string, verified bool) {
	judged := p.last.State.Checkpoint.Head
	commit, verified = judged, len(p.last.State.VerifiedBy()) > 0
	if p.settings.Worktree && !p.overtaken {
		commit = cmp.Or(p.LocalTip(ctx, p.localBranch()), judged)
	}
	if commit != judged && verified {
		theirs, _ := p.Tip(ctx, p.branch) // the push reports a remote that fails
		verified = theirs == commit && p.sent.Commit == judged
	}
	return commit, verified
}

func (p *publisher) publish(ctx context.Context) error {
	commit, verified := p.commit(ctx)
	if commit == "" || p.first.State.Link == nil && commit == p.first.State.Base.Head {
		return Refusef("run %s has committed nothing, so there is nothing to push", p.last.ID())
	}
	pull, err := p.findPull(ctx)
	if err != nil {
		return err
	}
	if pull.Number > 0 && pull.State != "open" {
		if p.Holds(ctx, p.sent.Commit, commit) || commit == pull.Head.SHA {
			p.sent.State = pull.State
			return writeJSON(p.file(".json"), p.sent)
		}
		pull = forge.Pull{} // later work needs a new one
	}
	if p.repo != nil && pull.Number == 0 {
		if p.base, err = p.chooseBase(ctx); err != nil {
			return err
		}
	}
	d, err := report.Describe(ctx, p.rn.store, p.last.Run)
	if err != nil {
		return err
	}
	if !verified && len(p.last.State.VerifiedBy()) > 0 {
		d.Body = "**The branch has changed since the run, and no gate has seen that change.**\n\n" + d.Body
	}
	if err := p.push(ctx, commit); errors.Is(err, git.ErrDiverged) {
		return fmt.Errorf("%w. Merge %s/%s into %s, and try again", err, p.Name, p.branch, p.whereToMerge())
	} else if err != nil {
		return fmt.Errorf("push to %s: %w", p.Name, err)
	}
	if verified && p.hasUnjudgedTip(ctx) {
		d.Body = "**Others have added commits, which no gate has seen.**\n\n" + d.Body
	}
	ours := forge.Text{Title: d.Title, Body: d.Body + p.issueLine(), Draft: !verified}
	if p.repo != nil {
		if pull, err = p.send(ctx, pull, ours, commit != p.sent.Commit); err != nil {
			return fmt.Errorf("the work is pushed to %s, but its pull request is not up to date: %w", p.branch, err)
		}
	}
	earlier := p.sent
	p.sent = Proposal{
		Run: p.last.ID(), Remote: p.Name, Branch: p.branch, Commit: commit,
		Number: pull.Number, URL: pull.URL, State: pull.State, Draft: ours.Draft, Title: ours.Title, Body: ours.Body,
	}
	if p.repo != nil {
		p.sent.Repository = p.repo.URL()
	} else if earlier.Number > 0 {
		return nil // the record of the pull request must stay
	}
	return writeJSON(p.file(".json"), p.sent)
}

func (p *publisher) hasUnjudgedTip(ctx context.Context) bool {
	tip, _ := p.Tip(ctx, p.branch) // the remote has just answered
	return tip != "" && tip != p.last.State.Checkpoint.Head
}

func (p *publisher) whereToMerge() string {
	if p.settings.Worktree {
		return p.localBranch()
	}
	return "your branch, continue the run"
}
