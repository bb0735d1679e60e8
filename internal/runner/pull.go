package runner

import (
	"cmp"
	"context"
	"path"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/forge"
)

func (p *publisher) findPull(ctx context.Context) (pull forge.Pull, err error) {
	switch {
	case p.repo == nil:
		return pull, nil
	case p.sent.Number > 0:
		if pull, err = p.repo.Pull(ctx, p.sent.Number); err != nil || pull.State == "open" {
			return pull, err
		}
	}
	open, err := p.repo.Find(ctx, p.branch)
	return cmp.Or(open, pull), err
}

// issueLine is the only part of a description that the forge acts on.
func (p *publisher) issueLine() string {
	issue := p.settings.Issue
	if issue == "" {
		return ""
	}
	if p.repo != nil && strings.EqualFold(issue, p.repo.URL()+"/issues/"+path.Base(issue)) {
		return "\nCloses #" + path.Base(issue) + "\n"
	}
	return "\nFor " + issue + "\n"
}

// Flywheel's part of a description stands between these marks.
const bodyBegins, bodyEnds = "<!-- flywheel -->", "<!-- /flywheel -->"

// send opens the pull request, or updates it but for what a person has changed.
func (p *publisher) send(ctx context.Context, pull forge.Pull, t forge.Text, newWork bool) (forge.Pull, error) {
	t.Body = bodyBegins + "\n" + strings.ReplaceAll(t.Body, bodyEnds, "") + "\n" + bodyEnds
	if pull.Number == 0 {
		return p.repo.Open(ctx, p.branch, p.base, t)
	}
	before, rest, _ := strings.Cut(pull.Body, bodyBegins)
	if _, after, marked := strings.Cut(rest, bodyEnds); marked {
		t.Body = before + t.Body + after
	} else {
		t.Body = pull.Body
	}
	if pull.Number == p.sent.Number {
		if pull.Title != p.sent.Title {
			t.Title = pull.Title
		}
		// Whoever marked a draft as ready has not seen new work.
		if t.Draft == p.sent.Draft && (!t.Draft || !newWork) {
			t.Draft = pull.Draft
		}
	}
	return p.repo.Update(ctx, pull, t)
}

func (p *publisher) chooseBase(ctx context.Context) (string, error) {
	began := p.first.State.Base
	own := p.settings.OriginBranch
	if !p.settings.Worktree {
		own = strings.TrimPrefix(began.Branch, "refs/heads/")
	}
	for _, base := range []string{cmp.Or(p.base, own), cmp.Or(p.base, p.defaultBranch)} {
		tip, err := p.Fetch(ctx, base)
		if tip == "" && err == nil {
			continue
		}
		if err == nil && p.first.State.Link == nil && !p.Holds(ctx, tip, began.Head) {
			p.rn.say("The run began on commits that %s on %s lacks, so the pull request has those too.", base, p.Name)
		}
		return base, err
	}
	return "", Refusef("%s has no branch %s; push it, or name another with --base", p.Name, cmp.Or(p.base, p.defaultBranch))
}
