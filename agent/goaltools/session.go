package goaltools

import (
	"context"
	"fmt"
	"sync"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/agent"
	"github.com/flywheel-loop/flywheel/goal"
	"github.com/flywheel-loop/flywheel/internal/text"
)

// A session is one conversation's driver, and what it shares with the tools.
type session struct {
	*Goals
	id string
	// commands keeps a command and the driver's leaving apart, so that a resume
	// either finds a driver that will go on, or starts one.
	commands sync.Mutex

	mu      sync.Mutex
	changed chan struct{} // closed, and replaced, at each update
	driving bool
	judging bool // a person's claim waits for the driver
	closing int  // closing messages under way
	holds   int
	round   *round // the automatic round that has or wants the conversation
	rules   []string
	failure error // of the last driver
}

func (g *Goals) session(id string) *session {
	s, _ := g.sessions.LoadOrStore(id, &session{Goals: g, id: id, changed: make(chan struct{})})
	return s.(*session)
}

func (s *session) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

// await waits until a condition on the session's fields holds.
func (s *session) await(ctx context.Context, holds func() bool) error {
	for {
		s.mu.Lock()
		done, changed := holds(), s.changed
		s.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func locked[T any](s *session, field *T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return *field
}

func (s *session) tell(state flywheel.State, c goal.Change) {
	s.emit(flywheel.Event{Type: flywheel.EventGoal, Seq: state.Seq, Time: state.Updated, Round: state.Goal.Rounds, Change: &c})
}

func (s *session) emit(e flywheel.Event) {
	if s.config.OnEvent != nil {
		s.config.OnEvent(s.id, e)
	}
}

func (s *session) control(ctx context.Context, c flywheel.Command) (state flywheel.State, err error) {
	s.commands.Lock()
	defer s.commands.Unlock()
	j, err := s.config.Keeper.Current(ctx, s.id)
	if err != nil {
		return state, err
	} else if j == nil {
		return state, ErrNoGoal
	}
	if (c.Action == goal.Resume || c.Action == goal.Complete) && !locked(s, &s.driving) {
		if err := s.usable(); err != nil {
			return state, err
		}
		loop, release, failed := s.take(ctx)
		if failed != nil {
			return state, failed
		}
		j = loop.Journal
		defer func() {
			if err == nil {
				s.start(loop, release)
			} else {
				release()
			}
		}()
	}
	before, err := j.State(ctx)
	if err == nil {
		state, err = flywheel.Control(ctx, j, c)
	}
	if err != nil {
		return before, err
	}
	s.update(func() { s.judging = state.Judging() })
	if state.Goal.Revision != before.Goal.Revision {
		s.tell(state, c.Change)
	}
	return state, nil
}

// take gets the current goal's loop, with this conversation as its worker.
func (s *session) take(ctx context.Context) (*flywheel.Loop, func(), error) {
	loop, release, err := s.config.Keeper.Drive(ctx, s.id)
	if err != nil {
		return nil, nil, err
	}
	loop.Worker, loop.OnEvent = flywheel.WorkerFunc(s.work), s.emit
	var rules []string
	for _, v := range append([]flywheel.Verifier{loop.Reviewer}, loop.Verifiers...) {
		if v != nil && v.Rule() != "" {
			rules = append(rules, v.Rule())
		}
	}
	s.update(func() { s.rules = rules })
	return loop, release, nil
}

func (s *session) start(loop *flywheel.Loop, release func()) {
	s.update(func() { s.driving, s.failure = true, nil })
	s.drivers.Go(func() { s.drive(loop, release) })
}

// drive steps the loop until it stops, and gives way to people between rounds.
func (s *session) drive(loop *flywheel.Loop, release func()) {
	reading := context.WithoutCancel(s.ctx)
	state, err := loop.Journal.State(reading)
	ownEnd := false // the loop stopped by itself, not on a person's word
	for more := true; ; {
		for more && err == nil {
			if state.Goal.State == goal.Armed {
				s.giveWay()
			}
			before, _ := loop.Journal.State(reading) // Step will meet the same fault
			state, more, err = loop.Step(s.ctx)
			if before.Goal.Running() {
				ownEnd = !before.Judging() && !state.Goal.Running()
			}
			if locked(s, &s.judging) {
				s.commands.Lock()
				now, _ := loop.Journal.State(reading)
				s.update(func() { s.judging = now.Judging() })
				s.commands.Unlock()
			}
		}
		s.commands.Lock()
		if err == nil {
			state, err = loop.Journal.State(reading)
		}
		if more = err == nil && s.ctx.Err() == nil && (state.Goal.Running() || state.Judging()); !more {
			break
		}
		s.commands.Unlock()
	}
	release()
	s.update(func() { s.driving, s.judging, s.failure, s.closing = false, false, err, s.closing+1 })
	s.commands.Unlock()

	defer s.update(func() { s.closing-- })
	if err != nil {
		s.emit(flywheel.Event{Type: flywheel.EventNotice, Time: state.Updated, Message: "the goal has stopped: " + err.Error()})
	} else if ownEnd {
		s.conclude(loop.Journal, state)
	}
}

// giveWay returns when no person is waiting to be heard, or when one waits for
// a claim to be judged.
func (s *session) giveWay() {
	ctx, cancel := context.WithCancel(s.ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		_ = s.await(ctx, func() bool { return s.judging }) // either way the wait is over
		cancel()
	})
	for s.await(ctx, func() bool { return s.holds == 0 }) == nil && s.agent.Wait(ctx, s.id) == nil && locked(s, &s.holds) > 0 {
		continue
	}
	cancel()
	watcher.Wait()
}

// conclude has the agent write a closing message, unless the model is out of
// reach or its budget is spent.
func (s *session) conclude(j flywheel.Journal, state flywheel.State) {
	how := fmt.Sprintf("completed. It was verified by: %v", state.VerifiedBy())
	if why := state.Goal.Reason; why != nil {
		switch why.Code {
		case goal.Requested, goal.Interrupted, goal.Auth, goal.AgentFailed, goal.TokenLimit, goal.CostLimit, goal.WaitLimit:
			return
		}
		how = fmt.Sprintf("blocked (%s): %s", why.Code, text.Line(why.Message, 1000))
	} else if len(state.VerifiedBy()) == 0 {
		how = "completed, on your word alone"
	}
	ctx, cancel := context.WithTimeout(s.ctx, state.Limits.RoundTimeout)
	defer cancel()
	prompt := "The goal is " + how + ".\nWrite a short closing message to the user: what was done, and what is left or needed from them. Use no tools."
	response, _ := s.agent.Run(ctx, agent.Request{Session: s.id, Text: prompt, Internal: true, AnswerOnly: true}) // its events tell of a failure
	spent := flywheel.Usage{InputTokens: response.Usage.Input, OutputTokens: response.Usage.Output, CostUSD: response.Usage.CostUSD}
	_, err := j.Update(context.WithoutCancel(ctx), func(now flywheel.State) ([]flywheel.Event, error) {
		return []flywheel.Event{{Type: flywheel.EventUsage, Time: now.Updated, Role: flywheel.RoleWorker, Usage: &spent}}, nil
	})
	if err != nil {
		s.update(func() { s.failure = err })
	}
}
