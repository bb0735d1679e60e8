package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/secret"
	"github.com/flywheel-loop/flywheel/internal/text"
	"github.com/flywheel-loop/flywheel/store"
	"github.com/flywheel-loop/flywheel/workspace"
)

const planObjective = "Carry out the plan."

func (a *app) runCommand() *cobra.Command {
	var (
		s              settings
		file           string
		dryRun, detach bool
	)
	cmd := &cobra.Command{
		Use:   "run [OBJECTIVE]",
		Short: "Pursue an objective until it is shown to be done",
		Args:  oneText("objective"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if err := a.layer(&s); err != nil {
				return err
			}
			if s.Plan != "" && len(args) == 0 && file == "" {
				args = []string{planObjective}
			}
			objective, err := a.readObjective(ctx, args, file)
			if err != nil {
				return err
			}
			if err := a.refuseInside(ctx); err != nil && !dryRun {
				return err
			}
			r, spec, err := a.prepare(ctx, &s, objective)
			if err != nil {
				return err
			}
			if dryRun {
				return a.dryRun(ctx, r, spec)
			}
			if detach {
				return a.runDetached(ctx, r, spec, 0)
			}
			run, err := a.create(ctx, r, spec)
			if err != nil {
				return err
			}
			return a.drive(ctx, run, r, 0)
		},
	}
	cmd.Flags().StringVarP(&file, "file", "f", "", "read the objective from `FILE`; - is standard input")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the settings and the first brief, and start nothing")
	cmd.Flags().BoolVar(&detach, "detach", false, detachUsage)
	a.jsonFlag(cmd)
	s.branchFlags(cmd.Flags())
	s.runFlags(cmd.Flags())
	return cmd
}

// prepare checks all input and puts a new run together, but records nothing.
func (a *app) prepare(ctx context.Context, s *settings, objective string) (*rig, flywheel.Spec, error) {
	spec := flywheel.Spec{ID: store.NewID(), Objective: objective}
	if err := s.validate(); err != nil && len(s.sources) > 0 {
		return nil, spec, fmt.Errorf("%w (settings also come from %s)", err, strings.Join(s.sources, ", "))
	} else if err != nil {
		return nil, spec, err
	}
	if _, err := flywheel.Create(ctx, flywheel.NewJournal(), spec); err != nil {
		return nil, spec, err
	}
	ws, err := a.openWorkspace(ctx, spec.ID)
	if err != nil {
		return nil, spec, err
	}
	if err := a.settle(ctx, s, ws); err != nil {
		return nil, spec, err
	}
	if objective == planObjective {
		spec.Objective = "Carry out the plan in " + s.Plan + "."
	}
	r, err := assemble(s, ws, a.store.Folder(spec.ID))
	if err != nil {
		return nil, spec, err
	}
	spec.Mode, spec.MaxRounds, spec.Limits = flywheel.Mode(s.Mode), s.MaxRounds, s.Limits
	return r, spec, nil
}

// openWorkspace opens the folder that the user stands in, for a new run.
func (a *app) openWorkspace(ctx context.Context, id string) (*workspace.Git, error) {
	st, err := a.openStore(ctx)
	if err != nil {
		return nil, err
	}
	ws, err := workspace.Open(ctx, a.dir, st.Folder(id))
	if err != nil {
		return nil, usageError{err}
	}
	return ws, nil
}

// create records a prepared run, and acquires it.
func (a *app) create(ctx context.Context, r *rig, spec flywheel.Spec) (_ *store.Run, err error) {
	if err := a.refuseInside(ctx); err != nil {
		return nil, err
	}
	place := store.Place{Dir: r.workspace.Dir(), Root: r.workspace.Root()}
	if r.Worktree {
		if place, err = a.branchOff(ctx, r, spec.ID); err != nil {
			return nil, err
		}
	}
	return a.store.Create(ctx, spec, place, r.settings)
}

// open starts a run on a copy of the settings, for a caller that makes many and
// drives their loops itself. It must leave each.
func (a *app) open(ctx context.Context, s *settings, asked flywheel.Spec) (*store.Run, *rig, error) {
	s = s.clone()
	s.Mode, s.MaxRounds = cmp.Or(string(asked.Mode), s.Mode), cmp.Or(asked.MaxRounds, s.MaxRounds)
	r, spec, err := a.prepare(ctx, s, asked.Objective)
	if err != nil {
		return nil, nil, err
	}
	run, err := a.create(ctx, r, spec)
	if err != nil {
		return nil, nil, err
	}
	a.attach(ctx, run, r)
	return run, r, nil
}

func (a *app) dryRun(ctx context.Context, r *rig, spec flywheel.Spec) error {
	state, err := flywheel.Create(ctx, flywheel.NewJournal(), spec)
	if err != nil {
		return err
	}
	brief := secret.FromEnv().String(r.loop.Brief(state))
	if a.json {
		return a.emit(map[string]any{"type": "dry_run", "settings": r.describe(), "brief": brief})
	}
	_, err = fmt.Fprintf(a.stdout, "Settings\n%s\nFirst brief (a real run adds how the checks stand)\n\n%s", r.describe(), text.Plain(brief))
	return err
}
