package flywheel

import (
	"context"
	"sync"
)

// A Journal keeps the events of one run. Package store has one that lasts.
type Journal interface {
	// State returns the fold of all events so far.
	State(ctx context.Context) (State, error)
	// Update calls decide with the current state and records the events that
	// it returns, all or none, with no other update in between. It passes them
	// through [State.Apply] and returns the new state.
	Update(ctx context.Context, decide func(State) ([]Event, error)) (State, error)
}

// NewJournal returns an empty journal that lives in memory.
func NewJournal() Journal { return new(memoryJournal) }

type memoryJournal struct {
	mu    sync.Mutex
	state State
}

func (j *memoryJournal) State(context.Context) (State, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.state, nil
}

func (j *memoryJournal) Update(_ context.Context, decide func(State) ([]Event, error)) (State, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	events, err := decide(j.state)
	if err == nil {
		j.state, err = j.state.Apply(events)
	}
	return j.state, err
}
