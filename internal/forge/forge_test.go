package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/flywheel-loop/flywheel/internal/exec/environ"
	"github.com/flywheel-loop/flywheel/internal/testing/e2e"
	"github.com/flywheel-loop/flywheel/internal/testing/forgetest"
	"github.com/flywheel-loop/flywheel/internal/testing/testtool"
)

type object = forgetest.Object

func within(t testing.TB, env ...string) context.Context { return environ.NewContext(t.Context(), env) }

// connect returns a repository that notes its waits, and does not wait.
func connect(t *testing.T) (*forgetest.GitHub, *Repo, *[]time.Duration) {
	t.Parallel()
	g, waits := forgetest.StartGitHub(t), new([]time.Duration)
	r, err := At(within(t, "GITHUB_SERVER_URL="+g.URL, "GH_TOKEN="+forgetest.Token), g.Clone)
	e2e.Must(t, err)
	r.sleep = func(_ context.Context, d time.Duration) error {
		*waits = append(*waits, d)
		return nil
	}
	g.Set("/issues/7", object{"number": 7, "title": "Add subtracts", "body": nil, "state": "open"})
	return g, r, waits
}

func TestATokenBelongsToOneServer(t *testing.T) {
	const gitea, enterprise = "GITEA_SERVER_URL=https://git.example.com/code/", "GITHUB_SERVER_URL=https://ghe.example.com"
	for _, c := range []struct{ env, address, want string }{
		{"", "https://github.com/a/b.git", "https://api.github.com a/b gh"},
		{"", "git@github.com:a/b.js.git", "https://api.github.com a/b.js gh"},
		{"", "ssh://git@GitHub.com:22/a/.github/", "https://api.github.com a/.github gh"},
		{"", "https://me:pw@github.com:443/a/b", "https://api.github.com a/b gh"},
		{"GH_TOKEN=", "https://github.com/a/b", "https://api.github.com a/b github"},
		{"", "http://github.com/a/b", ""},
		{"", "https://github.com:8443/a/b", ""},
		{"", "https://github.com.example.com/a/b", ""},
		{"", "https://github.com@example.com/a/b", ""},
		{"", "https://github.com/a/..", ""},
		{"", "https://git.example.com/a/b", ""},
		{"", "/srv/github.com/a/b", ""},
		{gitea, "https://git.example.com/code/a/b.git", "https://git.example.com/code/api/v1 a/b gitea"},
		{gitea, "ssh://git@git.example.com:2222/a/b.git", "https://git.example.com/code/api/v1 a/b gitea"},
		{gitea, "https://git.example.com/other/a/b", ""},
		{enterprise, "git@ghe.example.com:a/b", "https://ghe.example.com/api/v3 a/b gh"},
		{enterprise, "https://github.com/a/b", "https://api.github.com a/b "},
	} {
		r, err := At(within(t, "GH_TOKEN=gh", "GITHUB_TOKEN=github", "GITEA_TOKEN=gitea", c.env), c.address)
		got := ""
		if !errors.Is(err, ErrElsewhere) {
			e2e.Must(t, err)
			got = r.api() + " " + r.Path + " " + r.token
		}
		e2e.Equal(t, c.env+" "+c.address, got, c.want)
	}
	_, err := At(within(t, "GITEA_SERVER_URL=git.example.com"), "git@git.example.com:a/b")
	e2e.Contains(t, fmt.Sprint(err), "GITEA_SERVER_URL must be the address")
}

func TestGHIsAskedForItsLoginOnThatServer(t *testing.T) {
	env := testtool.NewEnv(t)
	env.Program("gh", `echo "$* $GH_ENTERPRISE_TOKEN"`)
	env.Set("GITHUB_SERVER_URL=https://ghe.example.com", "GH_ENTERPRISE_TOKEN=another")
	r, err := At(within(t, env.Vars...), "git@ghe.example.com:a/b")
	e2e.Must(t, err)
	e2e.Equal(t, "the token", r.token, "auth token --hostname ghe.example.com")
}

func TestTheTokenFollowsNoRedirectOrLinkToAnotherServer(t *testing.T) {
	g, r, _ := connect(t)
	var got []string
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got = append(got, r.URL.Path+" "+r.Header.Get("Authorization"))
		fmt.Fprint(w, "\ufeff2026-01-01T00:00:00.1234567Z \x1b[31mwant 5\x1b[0m\n2026-01-01T00:00:01.1Z ##[error]exit 1\n2026-01-01T00:00:02.1Z Cleaning up\n")
	}))
	defer other.Close()
	g.Set("/commits/abc/check-runs", []object{{"id": 9, "name": "test", "conclusion": "failure", "app": object{"slug": "github-actions"}}})
	g.Fail("GET /actions/jobs/9/logs", forgetest.Refusal(302, "", "Location", other.URL+"/log"))
	failures, err := r.Failures(t.Context(), "abc", nil)
	e2e.Must(t, err)
	e2e.Equal(t, "the log", failures[0].Text, "The end of its log:\nwant 5\n##[error]exit 1")

	g.Fail("GET /issues/7/comments", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", "<"+other.URL+`/more>; rel="next"`)
		fmt.Fprint(w, "[]")
	})
	_, err = r.Issue(t.Context(), 7)
	e2e.Contains(t, fmt.Sprint(err), "goes on at another server")
	e2e.Equal(t, "what the other server got", strings.Join(got, "|"), "/log ")

	g.Fail("GET /issues/3", forgetest.Refusal(301, "Moved Permanently", "Location", g.URL+"/api/v3/repos/acme/calc/issues/7"))
	issue, err := r.Issue(t.Context(), 3)
	e2e.Must(t, err)
	e2e.Equal(t, "an issue that was moved", issue.Title, "Add subtracts")
}

func TestFaultsAreWaitedOutOrExplained(t *testing.T) {
	refusal := forgetest.Refusal
	spent := func(d time.Duration) http.HandlerFunc {
		return refusal(403, "API rate limit exceeded", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", fmt.Sprint(time.Now().Add(d).Unix()))
	}
	down, secondary := refusal(502, "Server Error"), refusal(403, "You have exceeded a secondary rate limit")
	for name, c := range map[string]struct {
		faults      []http.HandlerFunc
		waits, says string
	}{
		"retry after":  {[]http.HandlerFunc{refusal(429, "slow down", "Retry-After", "30")}, "[30s]", "<nil>"},
		"secondary":    {[]http.HandlerFunc{secondary, secondary}, "[1m0s 2m0s]", "<nil>"},
		"just reset":   {[]http.HandlerFunc{spent(-time.Hour)}, "[1s]", "<nil>"},
		"reset later":  {[]http.HandlerFunc{spent(59 * time.Minute)}, "[]", "API rate limit exceeded; try again in 5"},
		"outage":       {[]http.HandlerFunc{down, down, down, down}, "[1s 2s 4s]", "502 Bad Gateway"},
		"cut off":      {[]http.HandlerFunc{refusal(200, "", "Content-Length", "999")}, "[1s]", "<nil>"},
		"bad token":    {[]http.HandlerFunc{refusal(401, "Bad credentials "+forgetest.Token)}, "[]", "Bad credentials [token]; the token is wrong or has expired, so set GH_TOKEN"},
		"forbidden":    {[]http.HandlerFunc{refusal(403, "Resource not accessible", "X-RateLimit-Remaining", "9")}, "[]", "what the token is allowed"},
		"deleted":      {[]http.HandlerFunc{refusal(410, "This issue was deleted")}, "[]", "410 Gone: This issue was deleted"},
		"a login page": {[]http.HandlerFunc{func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") }}, "[]", "check the server's address"},
	} {
		t.Run(name, func(t *testing.T) {
			g, r, waits := connect(t)
			g.Fail("GET /issues/7", c.faults...)
			_, err := r.Issue(t.Context(), 7)
			e2e.Contains(t, fmt.Sprint(err), c.says)
			e2e.Equal(t, "the waits", fmt.Sprint(*waits), c.waits)
		})
	}
}

func TestAListWithoutEndIsRefused(t *testing.T) {
	g, r, _ := connect(t)
	g.Set("/issues/7/comments", make([]object, 2*maxPages+1))
	_, err := r.Issue(t.Context(), 7)
	e2e.Contains(t, fmt.Sprint(err), "over the limit of 100 pages")
}

func ids(messages []Message) (all string) {
	for _, m := range messages {
		all += m.ID + ";"
	}
	return all
}

func TestOnlyWritersAreHeard(t *testing.T) {
	g, r, _ := connect(t)
	say := forgetest.Comment
	in := func(review int) object {
		return object{"pull_request_review_id": review, "path": "calc.go", "diff_hunk": "@@ -1 +1 @@\n+a - b"}
	}
	g.Set("/issues/1/comments", []object{
		say(1, "tom", "may only triage"), say(2, "stranger", "unknown"), say(3, "", "deleted", object{"user": nil}), say(4, "maya", "heard before"), say(30, "maya", "on page 3"),
	})
	g.Set("/pulls/1/reviews", []object{
		say(10, "maya", "No", object{"state": "CHANGES_REQUESTED"}), say(11, "maya", "Fine", object{"state": "APPROVED"}),
		say(12, "maya", "Unsent", object{"state": "PENDING"}), say(13, "maya", "Old", object{"state": "DISMISSED"}), say(14, "maya", "", object{"state": "COMMENTED"}),
	})
	g.Set("/pulls/1/comments", []object{say(20, "maya", "unsent", in(12)), say(21, "tom", "reply", in(14)), say(22, "maya", "A nit", in(11))})
	skip := map[string]bool{"comment 4": true}

	g.Fail("GET /collaborators/tom/permission", forgetest.Refusal(401, "Bad credentials"))
	if messages, err := r.Comments(t.Context(), 1, skip); err == nil || skip["comment 1"] {
		t.Fatalf("with no answer on who may write: %v, %v", messages, skip)
	}
	for range 2 {
		messages, err := r.Comments(t.Context(), 1, skip)
		e2e.Must(t, err)
		e2e.Equal(t, "the messages", ids(messages), "review 10;line 22;comment 30;")
		e2e.Contains(t, messages[1].About+messages[1].Text, "maya comments on calc.go", "A nit", "+a - b")
	}
	e2e.Equal(t, "questions about a stranger", g.Count("GET /collaborators/stranger/permission"), 1)
}

func TestFailuresComeFromStatusesAndCheckRuns(t *testing.T) {
	g, r, _ := connect(t)
	g.Set("/commits/abc/status", []object{
		{"context": "a", "state": "success"}, {"context": "b", "state": "pending"}, {"context": "c", "state": "error", "description": nil}, {"context": "d", "state": "failure"},
	})
	g.Set("/commits/abc/check-runs", []object{
		{"id": 1, "name": "e", "conclusion": nil}, {"id": 2, "name": "f", "conclusion": "skipped"},
		{"id": 3, "name": "g", "conclusion": "timed_out", "output": object{"summary": "Too slow", "annotations_count": 1}},
	})
	g.Set("/check-runs/3/annotations", []object{{"path": "calc.go", "start_line": 4, "message": "loops"}})
	failures, err := r.Failures(t.Context(), "abc", map[string]bool{"ci abc d": true})
	e2e.Must(t, err)
	e2e.Equal(t, "the failures", ids(failures), "ci abc c;ci abc g;")
	e2e.Contains(t, failures[1].Text, "Too slow", "calc.go:4: loops")

	g.Fail("GET /commits/abc/check-runs", forgetest.Refusal(403, "Resource not accessible by personal access token"))
	failures, err = r.Failures(t.Context(), "abc", nil)
	e2e.Must(t, err)
	e2e.Equal(t, "without the right to read checks", ids(failures), "ci abc c;ci abc d;")
}

func TestAPullRequestIsOpenedOnce(t *testing.T) {
	g, r, _ := connect(t)
	var p Pull
	for range 2 { // as if the first answer were lost
		var err error
		p, err = r.Open(t.Context(), "flywheel/1", "main", Text{"One", "Body", true})
		e2e.Must(t, err)
	}
	e2e.Equal(t, "pull requests", len(g.Pulls()), 1)
	for _, want := range []Text{{"Two", "More", false}, {"Two", "More", true}} {
		var err error
		p, err = r.Update(t.Context(), p, want)
		e2e.Must(t, err)
		e2e.Equal(t, "the text", p.Text, want)
	}
	_, err := r.Open(t.Context(), "flywheel/2", "", Text{Title: "No base"})
	e2e.Contains(t, fmt.Sprint(err), "Validation Failed: base: missing_field")
	_, err = r.Update(t.Context(), Pull{Number: 1, NodeID: "gone"}, Text{Draft: true})
	e2e.Contains(t, fmt.Sprint(err), "Could not resolve to a node")

	g.Fail("PATCH /pulls/1", forgetest.Refusal(301, "Moved", "Location", "/api/v3/repos/acme/calc/pulls/1"))
	_, err = r.Update(t.Context(), p, Text{"Three", "", true})
	e2e.Contains(t, fmt.Sprint(err), "301 Moved")
}

func TestAPullRequestThatIsMergedAsItIsReadIsNotTakenForClosed(t *testing.T) {
	g, r, _ := connect(t)
	p, err := r.Open(t.Context(), "flywheel/1", "main", Text{Title: "One"})
	e2e.Must(t, err)
	g.Edit(p.Number, forgetest.Object{"state": "closed"})
	p, err = r.Pull(t.Context(), p.Number)
	e2e.Must(t, err)
	e2e.Equal(t, "the state when closed", p.State, "closed")

	g.Edit(p.Number, forgetest.Object{"merged": true})
	g.Fail("GET /pulls/1", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"number": 1, "state": "closed", "merged": false}`)
	})
	p, err = r.Pull(t.Context(), p.Number)
	e2e.Must(t, err)
	e2e.Equal(t, "the state when merged", p.State, "merged")
}

func TestSplitIssue(t *testing.T) {
	for name, want := range map[string]string{
		"12": " 12", "#12": " 12", "https://h/a/b/issues/12/#issuecomment-3": "https://h/a/b 12",
		"0": " 0", "-1": " 0", "": " 0", "a/b#12": " 0", "https://h/a/b/issues/new": " 0",
	} {
		address, number, err := SplitIssue(name)
		e2e.Equal(t, name, fmt.Sprint(address, " ", number), want)
		e2e.Equal(t, name+" is refused", err != nil, number == 0)
	}
}

func FuzzAddresses(f *testing.F) {
	f.Add("git@github.com:a/b.git")
	f.Add("https://github.com/a/b/issues/1")
	f.Fuzz(func(t *testing.T, address string) {
		if repository, _, _ := SplitIssue(address); repository != "" {
			address = repository
		}
		r, err := At(within(t, "GH_TOKEN=gh"), address)
		if err == nil && (strings.Count(r.Path, "/") != 1 || strings.ContainsAny(r.Path, "?#%@: ") || strings.HasSuffix(r.Path, "/..")) {
			t.Errorf("%q gives the path %q", address, r.Path)
		}
	})
}
