package runner

import (
	"context"
	"errors"
	"fmt"

	"github.com/flywheel-loop/flywheel/internal/forge"
	"github.com/flywheel-loop/flywheel/internal/git"
	"github.com/flywheel-loop/flywheel/internal/settings"
)

// A host is a remote, and the forge that it is on.
type host struct {
	*git.Remote
	// repo is nil if pull requests cannot be opened there, and noRepo says why.
	repo          *forge.Repo
	noRepo        error
	defaultBranch string
}

const onlyTheBranch = "Only the branch will be pushed, as %v."

func (rn *Runner) openHost(ctx context.Context, dir, remote string, s settings.Settings) (h host, err error) {
	if h.Remote, err = git.OpenRemote(ctx, dir, remote); err != nil {
		return h, Refuse(err)
	}
	repo, err := openRepo(ctx, h.Address, s.OriginSite, rn.say)
	if err == nil {
		err = repo.NeedToken()
	} else if !errors.Is(err, forge.ErrElsewhere) {
		return h, Refuse(err)
	}
	if err != nil {
		h.noRepo = fmt.Errorf("no pull request can be opened on %s: %w", remote, err)
		return h, nil
	}
	h.repo = repo
	h.Site, h.Token = repo.Login()
	h.defaultBranch, err = repo.DefaultBranch(ctx)
	return h, err
}
