package forge

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// A Pull is a pull request.
type Pull struct {
	Number int
	URL    string `json:"html_url"`
	NodeID string `json:"node_id"`
	// State is "open", "closed" or "merged".
	State string
	Text
	Merged bool
	Head   struct {
		Ref, SHA string
		Repo     struct {
			Path string `json:"full_name"`
		}
	}
}

// Text is what a pull request says of itself.
type Text struct {
	Title, Body string
	Draft       bool
}

// Gitea takes a pull request for a draft if its title starts so.
var workInProgress = regexp.MustCompile(`(?i)^(WIP:|\[WIP\])\s*`)

// tidy hides the differences between the forges.
func (r *Repo) tidy(p Pull) Pull {
	if p.Merged {
		p.State = "merged"
	}
	if r.gitea {
		p.Draft, p.Title = p.Draft || workInProgress.MatchString(p.Title), workInProgress.ReplaceAllString(p.Title, "")
	}
	return p
}

func (r *Repo) fields(t Text) map[string]any {
	if r.gitea && t.Draft {
		t.Title = "WIP: " + t.Title
	}
	return map[string]any{"title": t.Title, "body": t.Body}
}

// Pull reads a pull request.
func (r *Repo) Pull(ctx context.Context, number int) (p Pull, err error) {
	route := r.route("/pulls/%d", number)
	err = r.call(ctx, "GET", route, nil, &p)
	if err == nil && p.State == "closed" && !p.Merged {
		// An answer that Gitea gives during a merge can have the new state, but not yet the mark.
		err = r.call(ctx, "GET", route, nil, &p)
	}
	return r.tidy(p), err
}

// Find returns the open pull request from one of the repository's own branches. Its
// number is 0 if there is none.
func (r *Repo) Find(ctx context.Context, branch string) (Pull, error) {
	owner, _, _ := strings.Cut(r.Path, "/")
	pulls, err := list[Pull](ctx, r, r.route("/pulls?state=open&head=%s", url.QueryEscape(owner+":"+branch)), "")
	for _, p := range pulls { // Gitea ignores the filter, and a fork may have a branch of this name
		if p.Head.Ref == branch && strings.EqualFold(p.Head.Repo.Path, r.Path) {
			return r.tidy(p), nil
		}
	}
	return Pull{}, err
}

// Open opens a pull request from a branch into base.
func (r *Repo) Open(ctx context.Context, branch, base string, t Text) (p Pull, err error) {
	fields := r.fields(t)
	fields["head"], fields["base"], fields["draft"] = branch, base, t.Draft
	if err = r.call(ctx, "POST", r.route("/pulls"), fields, &p); refusedWith(err, 409, 422) {
		// An earlier try may have arrived, though its answer did not.
		if found, _ := r.Find(ctx, branch); found.Number > 0 {
			return found, nil
		}
	}
	return r.tidy(p), err
}

// Update gives a pull request another text.
func (r *Repo) Update(ctx context.Context, p Pull, t Text) (Pull, error) {
	var err error
	if !r.gitea && p.Draft != t.Draft {
		err = r.setDraft(ctx, p, t.Draft)
	}
	if err == nil && p.Text != t {
		err = r.call(ctx, "PATCH", r.route("/pulls/%d", p.Number), r.fields(t), &p)
	}
	return r.tidy(p), err
}

// setDraft does what GitHub's REST API has no route for.
func (r *Repo) setDraft(ctx context.Context, p Pull, draft bool) error {
	mutation := "markPullRequestReadyForReview"
	if draft {
		mutation = "convertPullRequestToDraft"
	}
	var answer struct{ Errors []struct{ Message string } }
	err := r.call(ctx, "POST", strings.TrimSuffix(r.api(), "/v3")+"/graphql", map[string]any{
		"query":     "mutation($id: ID!) { " + mutation + "(input: {pullRequestId: $id}) { clientMutationId } }",
		"variables": map[string]string{"id": p.NodeID},
	}, &answer)
	if len(answer.Errors) > 0 {
		return fmt.Errorf("%s refuses to change whether %s is a draft: %s", r.site.Host, p.URL, answer.Errors[0].Message)
	}
	return err
}
