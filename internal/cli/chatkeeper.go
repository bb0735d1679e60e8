package cli

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/gofrs/flock"
	"github.com/spf13/pflag"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/goal"
	"github.com/flywheel-loop/flywheel/store"
)

// A chatKeeper keeps one chat's goals, as ordinary runs in the store.
type chatKeeper struct {
	app       *app
	settings  *settings
	chats, id string
	lock      *flock.Flock

	// opening lets one run be put together at a time, since they share flags.
	opening sync.Mutex
	record  chatRecord
	created *rig // of a goal that is acquired and not yet driven

	mu  sync.Mutex
	run *store.Run
	// inherited says that run is from before this program started, so the flags
	// that were given are yet to be laid over it.
	inherited bool
}

func (k *chatKeeper) openRalph(ctx context.Context, spec flywheel.Spec) (*flywheel.Loop, func(), error) {
	k.opening.Lock()
	defer k.opening.Unlock()
	spec.Mode = flywheel.ModeRalph
	run, r, err := k.app.open(ctx, k.settings, spec)
	if err != nil {
		return nil, nil, err
	}
	return r.loop, func() { k.app.leave(run, r) }, nil
}

func (k *chatKeeper) Create(ctx context.Context, _ string, spec flywheel.Spec) error {
	k.opening.Lock()
	defer k.opening.Unlock()
	run, r, err := k.app.open(ctx, k.settings, spec)
	if err != nil {
		return err
	}
	k.record.Goals = append(k.record.Goals, run.ID())
	if err := k.save(); err != nil {
		k.app.leave(run, r)
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.run, k.created, k.inherited = run, r, false
	return nil
}

func (k *chatKeeper) Current(context.Context, string) (flywheel.Journal, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.run == nil {
		return nil, nil
	}
	return k.run, nil
}

func (k *chatKeeper) Drive(ctx context.Context, _ string) (_ *flywheel.Loop, _ func(), err error) {
	k.opening.Lock()
	defer k.opening.Unlock()
	run, r := k.run, k.created
	if k.created = nil; r == nil {
		if r, err = k.reopen(ctx); err != nil {
			return nil, nil, err
		}
	}
	return r.loop, func() { k.app.leave(run, r) }, nil
}

// reopen acquires the current goal. As with 'flywheel resume', its gates stay
// as they were frozen.
func (k *chatKeeper) reopen(ctx context.Context) (_ *rig, err error) {
	k.mu.Lock()
	inherited := k.inherited
	k.mu.Unlock()
	s := new(settings)
	s.resumeFlags(pflag.NewFlagSet("", pflag.ContinueOnError))
	k.settings.flags.Visit(func(f *pflag.Flag) {
		if inherited && f.Name != "agent" && s.flags.Lookup(f.Name) != nil {
			for _, value := range values(f) {
				err = errors.Join(err, s.flags.Set(f.Name, value))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	r, err := k.app.reassemble(ctx, k.run, s)
	if err != nil {
		return nil, err
	}
	if err := k.run.Acquire(ctx); err != nil {
		return nil, err
	}
	if err := k.run.SetSettings(ctx, s); err != nil {
		k.app.leave(k.run, r)
		return nil, err
	}
	k.app.attach(ctx, k.run, r)
	r.loop.Journal = relimited{k.run, k, s}
	return r, nil
}

// relimited is a goal whose next resume, by command or by tool, brings in the
// limits that were given with --resume.
type relimited struct {
	*store.Run
	keeper *chatKeeper
	to     *settings
}

func (j relimited) Update(ctx context.Context, decide func(flywheel.State) ([]flywheel.Event, error)) (flywheel.State, error) {
	return j.Run.Update(ctx, func(s flywheel.State) ([]flywheel.Event, error) {
		k := j.keeper
		k.mu.Lock()
		defer k.mu.Unlock()
		if !k.inherited {
			return decide(s)
		}
		s.Goal.MaxRounds, s.Limits = j.to.MaxRounds, j.to.Limits
		events, err := decide(s)
		for i, e := range events {
			if err == nil && e.Change != nil && e.Change.Action == goal.Resume {
				e.Change.MaxRounds, events[i].Limits = cmp.Or(e.Change.MaxRounds, j.to.MaxRounds), &j.to.Limits
				k.inherited = false
			}
		}
		return events, err
	})
}
