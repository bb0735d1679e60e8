package worker_test

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/testing/modeltest"
)

func kind(err error) string {
	_, retry := errors.AsType[*flywheel.RetryError](err)
	switch {
	case err == nil:
		return "none"
	case retry:
		return "retry"
	case errors.Is(err, flywheel.ErrAuth):
		return "auth"
	case errors.Is(err, flywheel.ErrUnreachable):
		return "unreachable"
	case errors.Is(err, context.DeadlineExceeded):
		return "hang"
	}
	return "plain"
}

func TestProviderFaults(t *testing.T) {
	for name, c := range map[string]struct {
		fault reply
		want  string
	}{
		"bad key":    {modeltest.Fail(401, "invalid key"), "auth"},
		"no credit":  {reply{Status: 400, Text: "Your credit balance is too low to access the Anthropic API."}, "auth"},
		"rate limit": {modeltest.Fail(429, "slow down", "Retry-After", "1"), "retry"},
		"long wait":  {modeltest.Fail(429, "slow down", "Retry-After", "3600"), "retry"},
		"outage":     {modeltest.Fail(500, "oops"), "retry"},
		"overloaded": {modeltest.Fail(529, "busy"), "retry"},
		"refusal":    {modeltest.Fail(400, "the words rate limit are not allowed"), "plain"},
	} {
		t.Run(name, func(t *testing.T) {
			eachAgent(t, func(t *testing.T, agent string) {
				fault := c.fault
				if name == "no credit" && agent == "codex" {
					fault = reply{Status: 429, Code: "insufficient_quota"}
				}
				r := newRig(t, agent, func(q *request) reply {
					if q.Index == 0 {
						return q.Shell("true")
					}
					return fault
				})
				_, err := r.work(t.Context(), "Go")
				if kind(err) != c.want || c.want == "plain" && !strings.Contains(err.Error(), fault.Text) {
					t.Errorf("error = %v, want one of kind %s", err, c.want)
				}
				if n := len(r.model.Requests()); c.want == "auth" && n > 5 {
					t.Errorf("sat through %d requests", n)
				}
				r.wantUsageAsSent()
			})
		})
	}
}

func TestShortFaultIsRiddenOut(t *testing.T) {
	eachAgent(t, func(t *testing.T, agent string) {
		r := newRig(t, agent, func(q *request) reply {
			if q.Index == 1 {
				return modeltest.Fail(500, "oops")
			}
			return shellThenDone("true")(q)
		})
		r.want("Go", done)
		r.wantUsageAsSent()
	})
}

func TestUsageLimitReset(t *testing.T) {
	eachAgent(t, func(t *testing.T, agent string) {
		reset := time.Now().Add(50 * time.Hour).Truncate(time.Second)
		r := newRig(t, agent, func(*request) reply {
			if agent == "codex" {
				return reply{Status: 429, Code: "usage_limit_reached", Detail: map[string]any{"resets_at": reset.Unix()}}
			}
			const prefix = "anthropic-ratelimit-unified-"
			return modeltest.Fail(429, "limit", prefix+"status", "rejected", prefix+"representative-claim", "five_hour",
				prefix+"reset", strconv.FormatInt(reset.Unix(), 10))
		})
		r.env.Unset("ANTHROPIC_API_KEY")
		r.env.Set("CLAUDE_CODE_OAUTH_TOKEN=made-up", "TZ=Asia/Kolkata")
		_, err := r.work(t.Context(), "Go")
		retry, ok := errors.AsType[*flywheel.RetryError](err)
		if !ok || retry.At.Before(reset) || retry.At.After(reset.Add(time.Minute)) {
			t.Errorf("error = %#v (%v), want a retry at %v", err, err, reset)
		}
	})
}

// A reset that nobody stated would keep the loop from backing off.
func TestOnlyAStatedTimeIsAReset(t *testing.T) {
	eachAgent(t, func(t *testing.T, agent string) {
		r := newRig(t, agent, func(*request) reply { return modeltest.Fail(429, "slow down") })
		_, err := r.work(t.Context(), "Go")
		if retry, ok := errors.AsType[*flywheel.RetryError](err); !ok || !retry.At.IsZero() {
			t.Errorf("error = %#v (%v), want a retry with no time", err, err)
		}
	})
}

// Not parallel: it sets a variable.
func TestNoKeyIsCutInTwo(t *testing.T) {
	const key = "sk-QQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQ"
	t.Setenv("SOME_API_KEY", key)
	r := standIn(t, "codex", "yes "+key+" | head -n 2000 | tr -d '\\n'; echo\n"+closing["codex"])
	r.want("Go", done)
	r.wantInTranscript("${SOME_API_KEY}")
	if strings.Contains(r.transcript(), "Q") {
		t.Error("the transcript holds part of the key")
	}
}

func TestNoKey(t *testing.T) {
	eachAgent(t, func(t *testing.T, agent string) {
		r := newRig(t, agent, shellThenDone("true"))
		r.env.Unset("ANTHROPIC_API_KEY")
		r.env.Unset("SCRIPTED_API_KEY")
		if _, err := r.work(t.Context(), "Go"); kind(err) != "auth" {
			t.Errorf("error = %v", err)
		}
	})
}

func TestUnreachable(t *testing.T) {
	eachAgent(t, func(t *testing.T, agent string) {
		r := newRig(t, agent, shellThenDone("true"))
		r.env.PointAt(modeltest.RefusingURL(t))
		if _, err := r.work(t.Context(), "Go"); kind(err) != "unreachable" {
			t.Errorf("error = %v", err)
		}
	})
}

func TestBadArgument(t *testing.T) {
	eachAgent(t, func(t *testing.T, agent string) {
		r := newRig(t, agent, shellThenDone("true"))
		r.args = []string{"--no-such-flag"}
		if _, err := r.work(t.Context(), "Go"); kind(err) != "plain" || !strings.Contains(err.Error(), "--no-such-flag") {
			t.Errorf("error = %v", err)
		}
	})
}

// closing prints a whole turn.
var closing = map[string]string{
	"claude": `echo '{"type":"result","subtype":"success","structured_output":{"status":"done"}}'`,
	"codex": `printf '%s\n' '{"type":"item.completed","item":{"type":"agent_message","text":"{\"status\":\"done\"}"}}'
		echo '{"type":"turn.completed"}'`,
}

func TestLingeringCLI(t *testing.T) {
	eachAgent(t, func(t *testing.T, agent string) {
		r := standIn(t, agent, closing[agent]+"\nsleep 1000")
		r.want("Go", done)
	})
}

func TestCancelAfterClosingEvent(t *testing.T) {
	eachAgent(t, func(t *testing.T, agent string) {
		r := standIn(t, agent, closing[agent]+"\necho bye; sleep 1000")
		ctx, cancel := context.WithCancel(t.Context())
		r.heard = func() {
			if strings.Contains(r.transcript(), "bye") {
				cancel()
			}
		}
		if got, err := r.work(ctx, "Go"); got != done || err != nil || ctx.Err() == nil {
			t.Errorf("answer = %q, %v", got, err)
		}
	})
}

func TestNoClosingEventIsAFailure(t *testing.T) {
	eachAgent(t, func(t *testing.T, agent string) {
		r := standIn(t, agent, "echo '401 Unauthorized: rate limit' >&2")
		if _, err := r.work(t.Context(), "Go"); kind(err) != "plain" || !strings.Contains(err.Error(), "401 Unauthorized") {
			t.Errorf("error = %v", err)
		}
	})
}

// Not parallel: it measures what the whole program allocates.
func TestHugeOutput(t *testing.T) {
	for agent, script := range closing {
		r := standIn(t, agent, "head -c 200000000 /dev/zero; echo; head -c 200000000 /dev/zero >&2\n"+script)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r.want("Go", done)
		runtime.ReadMemStats(&after)
		r.wantInTranscript("[notice] left out an event of 200000000 bytes")
		if used := after.TotalAlloc - before.TotalAlloc; used > 50<<20 {
			t.Errorf("%s: allocated %d MiB", agent, used>>20)
		}
	}
}
