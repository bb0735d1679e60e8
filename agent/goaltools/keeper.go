package goaltools

import (
	"context"
	"sync"

	"github.com/flywheel-loop/flywheel"
)

// A Keeper keeps the goals of conversations. It must be safe for concurrent use.
// Current is called for each model call, so it should be quick.
type Keeper interface {
	// Create records a new goal, which becomes the session's current one.
	Create(ctx context.Context, session string, spec flywheel.Spec) error
	// Current returns the journal of the session's latest goal, or nil.
	Current(ctx context.Context, session string) (flywheel.Journal, error)
	// Drive returns a loop on that journal, with its workspace and gates but no
	// worker, which the caller alone drives until it calls release.
	Drive(ctx context.Context, session string) (loop *flywheel.Loop, release func(), err error)
}

// InMemory returns a keeper whose goals last as long as the program. Each has
// the workspace, gates and ratchet of like, which may be nil for none.
func InMemory(like *flywheel.Loop) Keeper {
	if like == nil {
		like = new(flywheel.Loop)
	}
	return &memory{like: like}
}

type memory struct {
	like     *flywheel.Loop
	journals sync.Map
}

func (m *memory) Create(ctx context.Context, session string, spec flywheel.Spec) error {
	j := flywheel.NewJournal()
	_, err := flywheel.Create(ctx, j, spec)
	if err == nil {
		m.journals.Store(session, j)
	}
	return err
}

func (m *memory) Current(_ context.Context, session string) (flywheel.Journal, error) {
	stored, _ := m.journals.Load(session)
	j, _ := stored.(flywheel.Journal)
	return j, nil
}

func (m *memory) Drive(ctx context.Context, session string) (*flywheel.Loop, func(), error) {
	j, err := m.Current(ctx, session)
	return &flywheel.Loop{Journal: j, Workspace: m.like.Workspace, Verifiers: m.like.Verifiers, Reviewer: m.like.Reviewer, Ratchet: m.like.Ratchet, Committer: m.like.Committer}, func() {}, err
}
