package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestNotificationsTellOfALongWaitAndTheEnd(t *testing.T) {
	u := newUser(t)
	type notification struct {
		Text, Event string
		Run         status
	}
	posts := make(chan notification, 9)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var n notification
		if json.NewDecoder(r.Body).Decode(&n) == nil && r.Header.Get("Content-Type") == "application/json" {
			posts <- n
		}
	}))
	defer hook.Close()

	const hostile = "$(touch $OUT/owned) `touch $OUT/owned` <!channel> \x1b[31mred"
	run := u.start("run", hostile, "--notify-url", hook.URL, "--notify", `cat >>$OUT/json; echo "$FLYWHEEL_EVENT $FLYWHEEL_STATE $FLYWHEEL_MESSAGE" >>$OUT/said`,
		"--agent-cmd", byRound("answer continue 1", "answer continue 3600", "answer complete"))
	waiting := <-posts
	equal(t, "the first notification", waiting.Event+" "+waiting.Run.State, "waiting armed")
	equal(t, "its round", waiting.Run.Rounds, 2)
	contains(t, waiting.Text, "waits until", "&lt;!channel&gt; red")
	u.fw(0, "pause")
	run.exits(5)
	contains(t, (<-posts).Text, "is paused", "flywheel resume")
	u.fw(0, "resume")
	equal(t, "the last notification", (<-posts).Run.State, "completed")

	equal(t, "more notifications", len(posts), 0)
	contains(t, u.note("said"), "ended completed Flywheel run", "$(touch $OUT/owned)")
	contains(t, u.note("json"), `"event":"waiting"`)
	lacks(t, u.note("said")+u.sh("ls $OUT | grep -v brief"), "\x1b", "owned\n")
}

func TestAFailedNotificationDoesNotAffectTheRun(t *testing.T) {
	u := newUser(t)
	hook := httptest.NewServer(http.NotFoundHandler())
	run := u.fw(0, "run", "Do it", "--agent-cmd", "answer complete", "--notify", "echo broken; exit 9", "--notify-url", hook.URL+"/secret-path").says("broken", "404")
	hook.Close()
	lacks(t, run.output()+u.fw(0, "run", "Do it", "--agent-cmd", "answer complete", "--notify-url", hook.URL+"/secret-path").says("refused").output(), "secret-path")
	u.stands("completed 1")
	u.fw(2, "run", "Do it", "--agent-cmd", "true", "--notify-url", "hooks.example").says("https://")
}
