package goaltools_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/agent"
	"github.com/flywheel-loop/flywheel/agent/goaltools"
	"github.com/flywheel-loop/flywheel/llm/llmtest"
	"github.com/flywheel-loop/flywheel/store"
)

// A keeper keeps the goals of one conversation, about the folder dir, in a store.
type keeper struct {
	store *store.Store
	dir   string

	mu  sync.Mutex
	run *store.Run // the latest goal
}

func (k *keeper) Create(ctx context.Context, _ string, spec flywheel.Spec) (err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	// The run stays acquired. Were it released before Drive, it would read as paused.
	k.run, err = k.store.Create(ctx, spec, store.Place{Dir: k.dir}, nil)
	return err
}

func (k *keeper) latest(ctx context.Context) (_ *store.Run, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.run == nil {
		k.run, err = k.store.Latest(ctx, k.dir)
	}
	return k.run, err
}

func (k *keeper) Current(ctx context.Context, _ string) (flywheel.Journal, error) {
	run, err := k.latest(ctx)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return run, err
}

func (k *keeper) Drive(ctx context.Context, _ string) (*flywheel.Loop, func(), error) {
	run, err := k.latest(ctx)
	if err != nil {
		return nil, nil, err
	}
	return &flywheel.Loop{Journal: run}, run.Release, run.Acquire(ctx) // add a Workspace and gates here
}

// A goal that outlasts the program.
func ExampleKeeper() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "keeper-"))
	defer os.RemoveAll(dir)
	db := must(store.Open(ctx, dir+"/state"))
	defer db.Close()

	goals := goaltools.New(goaltools.Config{Keeper: &keeper{store: db, dir: dir}})
	model := llmtest.New(llmtest.Say("Halfway."), llmtest.Say("I ran out of rounds."))
	must(agent.New(agent.Config{Model: model, Extensions: []agent.Extension{goals.Extension()}}))
	must(goals.Create(ctx, "chat", "Finish the migration", 1))
	must(goals.Wait(ctx, "chat"))
	goals.Close()

	restarted := goaltools.New(goaltools.Config{Keeper: &keeper{store: db, dir: dir}})
	defer restarted.Close()
	g := must(restarted.Get(ctx, "chat")).Goal
	fmt.Println(g.Objective, g.State, g.Reason.Code, g.Rounds)
	// Output: Finish the migration blocked round-limit 1
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
