package flywheel

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/flywheel-loop/flywheel/internal/text"
)

// observer turns what an agent or a check tells into events.
type observer struct {
	step    *step
	role    Role
	idle    *time.Timer
	session atomic.Pointer[Session]
}

func (o *observer) Activity(a Activity) {
	o.alive()
	if a.Text == "" {
		return
	}
	a.Text = text.Clip(o.step.secrets.String(a.Text), maxActivity) // a key that is cut in two could not be found later
	o.step.mu.Lock()
	due := o.step.transcript.add(Event{Type: EventActivity, Time: now(), Role: o.role, Activity: &a})
	o.step.mu.Unlock()
	if due {
		o.step.record()
	}
}

func (o *observer) Spent(u Usage) {
	o.alive()
	if u.Tokens() == 0 && u.CostUSD == nil {
		return
	}
	if o.step.record(Event{Type: EventUsage, Role: o.role, Usage: &u}).spent() != nil {
		o.step.cancel(errSpent)
	}
}

func (o *observer) Session(s Session) {
	o.alive()
	o.session.Store(&s)
	o.step.record(Event{Type: EventSession, Role: o.role, Session: &s})
}

func (o *observer) alive() {
	if o.idle != nil {
		o.idle.Reset(o.step.state.Limits.IdleTimeout)
	}
}

// agent runs an agent's whole turn under the time limits. If one of them, or a
// halt, ended the turn, the error says so in place of the agent's own.
func (st *step) agent(role Role, turn func(context.Context, *observer) error) error {
	limits := st.state.Limits
	ctx, cancel := context.WithCancelCause(st.ctx)
	defer cancel(nil)
	defer st.untilTimeLimit().Stop()
	defer time.AfterFunc(limits.RoundTimeout, func() { cancel(fmt.Errorf("timed out after %s", limits.RoundTimeout)) }).Stop()
	o := &observer{step: st, role: role}
	if limits.IdleTimeout > 0 {
		o.idle = time.AfterFunc(limits.IdleTimeout, func() { cancel(fmt.Errorf("timed out: no sign of life for %s", limits.IdleTimeout)) })
		defer o.idle.Stop()
	}
	err := turn(ctx, o)
	st.endTranscript()
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (st *step) untilTimeLimit() *time.Timer {
	return time.AfterFunc(st.state.Limits.Time-st.state.Worked, func() { st.cancel(errSpent) })
}

// Bounds of the wait after a passing fault that states no reset.
const (
	firstBackoff = 2 * time.Second
	maxBackoff   = 15 * time.Minute
)

// waitOut starts a wait if err is a fault that passes, and reports whether it did.
func (st *step) waitOut(err error) bool {
	retry, passing := errors.AsType[*RetryError](err)
	if !passing && (!errors.Is(err, ErrUnreachable) || st.record().usage().Tokens() == 0) {
		return false
	}
	var left Checkpoint
	if st.act == work {
		left, _ = st.checkpoint("waiting") // without one, all changes are kept as a person's
	}
	st.decide(func(s State, now time.Time) []Event {
		backoff := min(maxBackoff, firstBackoff<<min(s.retries, 16))
		until := now.Add(backoff/2 + rand.N(backoff/2))
		if passing && retry.At.After(now) {
			until = retry.At.UTC()
		}
		events := s.waitUntil(now, until, describe(err))
		events[0].Checkpoint = left
		return events
	})
	return true
}

func describe(err error) string {
	if err == context.Canceled { //nolint:errorlint // one that is wrapped has more to say
		return "the work was stopped"
	}
	return text.Clip(err.Error(), 2<<10)
}
