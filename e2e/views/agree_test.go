package views

import (
	"encoding/json"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flywheel-loop/flywheel/internal/testing/e2e"
)

// wordsOfViews returns the word that each view has for the state of the only run.
func wordsOfViews(u *e2e.User, d *dashboard) map[string]string {
	u.T.Helper()
	id := u.Status().ID
	printed := func(args ...string) string { return u.Flywheel(0, args...).Stdout.String() }
	const badge = `class="badge \w+">(\w+)`
	words := map[string]string{}
	for name, view := range map[string]struct{ text, pattern string }{
		"status":               {printed("status"), `^Run \w+ is (\w+)`},
		"list":                 {printed("list"), id + ` +(\w+)`},
		"the report":           {mainOf(printed("report", "-o", "-")), badge},
		"the Markdown report":  {printed("report", "--markdown"), `\*\*(\w+)`},
		"the dashboard's list": {d.get("/"), badge},
		"the run's page":       {d.get("/runs/" + id), badge},
	} {
		match := regexp.MustCompile(view.pattern).FindStringSubmatch(view.text)
		if match == nil {
			u.T.Fatalf("%s shows no state:\n%s", name, view.text)
		}
		words[name] = strings.ToLower(match[1])
	}
	return words
}

// A standing is the part of a status in JSON that says whether a run is at work.
type standing struct {
	State     string `json:"state"`
	Suspended bool   `json:"suspended"`
	Pausing   bool   `json:"pausing"`
	Waiting   struct {
		Reason string    `json:"reason"`
		Until  time.Time `json:"until"`
	} `json:"waiting"`
}

// allSay expects one word from every view, and a state with matching fields in JSON.
func allSay(u *e2e.User, d *dashboard, word, state string) {
	u.T.Helper()
	for view, got := range wordsOfViews(u, d) {
		e2e.Equal(u.T, "the word in "+view, got, word)
	}
	var status standing
	var list [1]standing
	e2e.Must(u.T, json.Unmarshal([]byte(u.Flywheel(0, "status", "--json").Stdout.String()), &status))
	e2e.Must(u.T, json.Unmarshal([]byte(u.Flywheel(0, "list", "--json").Stdout.String()), &list))
	e2e.Equal(u.T, "the list's JSON", list[0], status)
	e2e.Equal(u.T, "state", status.State, state)
	e2e.Equal(u.T, "pausing", status.Pausing, word == "pausing")
	e2e.Equal(u.T, "suspended", status.Suspended, word == "suspended")
	e2e.Equal(u.T, "a wait to come", status.Waiting.Reason != "" && status.Waiting.Until.After(time.Now()), word == "waiting")
}

func TestAllViewsAgreeThatARunIsPausing(t *testing.T) {
	u := e2e.NewUser(t)
	d := serve(u)
	// The wait that this round asks for must not show, since the run has stopped by then.
	run := u.Start("run", "Do it", "--json", "--notify", "cat >$OUT/told", "--agent-cmd", e2e.Hold+"; answer continue 3600")
	u.AwaitNote("held")
	u.Flywheel(0, "pause")
	allSay(u, d, "pausing", "paused")
	u.Flywheel(0, "status").Says("flywheel pause --now")
	w := u.Window("exec flywheel watch")
	w.Shows("round 1 of 50 · pausing")

	u.Release()
	run.Exits(5)
	allSay(u, d, "paused", "paused")
	ends(w, "0", "is paused (requested)")
	e2e.Lacks(t, run.Output()+u.AwaitNote("told"), "is pausing", `"pausing":`)
}

func TestAllViewsAgreeThatARunIsWaiting(t *testing.T) {
	u := e2e.NewUser(t)
	d := serve(u)
	run := u.Start("run", "Do it", "--agent-cmd", "answer continue 3600")
	e2e.Await(t, "the wait", func() bool { return strings.Contains(run.Output(), "the worker asked to wait") })
	allSay(u, d, "waiting", "armed")
	u.Window("exec flywheel watch").Shows("◷ Waiting")

	u.Flywheel(0, "pause")
	run.Exits(5)
	allSay(u, d, "paused", "paused")
}

func TestAllViewsAgreeThatARunIsSuspended(t *testing.T) {
	u := e2e.NewUser(t)
	d := serve(u)
	run := u.Start("run", "Do it", "--agent-cmd", e2e.Hold+"; answer complete")
	u.AwaitNote("held")
	w := u.Window("exec flywheel watch")
	w.Shows("round 1 of 50")
	run.Signal(syscall.SIGTSTP)
	w.Shows("round 1 of 50 · suspended")
	allSay(u, d, "suspended", "active")

	u.Release()
	run.Signal(syscall.SIGCONT).Exits(0)
	allSay(u, d, "completed", "completed")
}

func TestAKilledRunIsNeitherWaitingNorPausing(t *testing.T) {
	u := e2e.NewUser(t)
	d := serve(u)
	run := u.Start("run", "Do it", "--agent-cmd", e2e.ByRound(e2e.Hold, "answer continue 3600"))
	u.AwaitNote("held")
	u.Flywheel(0, "pause")
	run.Signal(syscall.SIGKILL).Exits(-1)
	u.AwaitStop()
	allSay(u, d, "paused", "paused")

	run = u.Start("resume")
	e2e.Await(t, "the wait", func() bool { return strings.Contains(run.Output(), "the worker asked to wait") })
	run.Signal(syscall.SIGKILL).Exits(-1)
	u.AwaitStop()
	for view, word := range wordsOfViews(u, d) {
		if word != "paused" && word != "interrupted" {
			t.Errorf("%s says that the run is %s", view, word)
		}
	}
	e2e.Lacks(t, u.Flywheel(0, "list", "--json").Output()+u.Flywheel(0, "status", "--json").Output(), `"waiting"`)
}
