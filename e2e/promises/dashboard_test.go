package promises

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"syscall"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/testing/e2e"
)

// pages are asked for in turn. A parameter with a bad value shows that it is still read.
var pages = strings.Fields(`
	/ /?page=1 /?page=x
	/runs/ID /runs/ID?round=1 /runs/ID?round=x /runs/nonesuch
	/runs/ID/diff /runs/ID/diff?round=1&page=1 /runs/ID/diff?round=x /runs/ID/diff?page=x
	/runs/ID/log /runs/ID/log?round=1&page=1 /runs/ID/log?round=x /runs/ID/log?page=x`)

func probeDashboard(u *e2e.User, s *surface) {
	u.Flywheel(4, "run", "Do it", "--max-rounds", "1", "--agent-cmd",
		"touch made; [ $FLYWHEEL_ROUND = 1 ] || { "+e2e.Hold+"; }; answer continue")
	run := u.Status()
	server := u.Start("serve", "--addr", "127.0.0.1:0")
	defer u.Release() // a run that the dashboard resumed outlives it
	e2e.Await(u.T, "the dashboard's URL", func() bool { return strings.Contains(server.Stdout.String(), "\n") })
	home, err := url.Parse(strings.TrimSpace(server.Stdout.String()))
	e2e.Must(u.T, err)

	transport := &http.Transport{DisableKeepAlives: true} // and with no proxy
	ask := func(method, page, form string) {
		u.T.Helper()
		address, err := home.Parse(strings.Replace(page, "ID", run.ID, 1))
		e2e.Must(u.T, err)
		address.RawQuery = strings.TrimPrefix(address.RawQuery+"&token="+home.Query().Get("token"), "&")
		body := strings.NewReader(strings.Replace(form, "REVISION", fmt.Sprint(run.Revision), 1))
		request, err := http.NewRequestWithContext(u.T.Context(), method, address.String(), body)
		e2e.Must(u.T, err)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		response, err := transport.RoundTrip(request)
		e2e.Must(u.T, err)
		defer response.Body.Close()
		what := strings.TrimSpace(method + " " + page + " " + form)
		s.note("dashboard", "%s gives %d", what, response.StatusCode)
		if method == http.MethodPost && response.StatusCode != http.StatusSeeOther {
			u.T.Fatalf("%s gives %s", what, response.Status) // what follows would wait in vain
		}
	}
	for _, page := range pages {
		ask(http.MethodGet, page, "")
	}

	ask(http.MethodPost, "/runs/ID/steer", "note=Hurry")
	for _, e := range u.Events(flywheel.EventNote) {
		s.note("dashboard", "steer adds the note %q", e.Message)
	}
	ask(http.MethodPost, "/runs/ID/resume", "revision=REVISION&max-rounds=9&max-time=9h&max-tokens=0&max-cost=0&max-reviews=9&max-wait=9h")
	u.AwaitNote("held")
	for _, e := range u.Events(flywheel.EventGoal)[1:] {
		if e.Limits != nil {
			s.note("dashboard", "resume sets %d rounds, %s, %d reviews and a wait of %s",
				u.Status().MaxRounds, e.Limits.Time, e.Limits.Reviews, e.Limits.Wait)
		}
	}
	ask(http.MethodPost, "/runs/ID/pause", "")
	ask(http.MethodPost, "/runs/ID/pause", "now=1")
	u.AwaitStop()
	s.note("dashboard", "pause leaves the run %s", u.Status().State)
	server.Signal(syscall.SIGTERM).Wait()
}
