package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flywheel-loop/flywheel/internal/text"
	"github.com/flywheel-loop/flywheel/store"
)

// onRun makes cmd act on one run: the one that --run names, or that its
// argument names if it sets no Args of its own, or else the workspace's latest.
func (a *app) onRun(cmd *cobra.Command, act func(ctx context.Context, run *store.Run, args []string) error) *cobra.Command {
	byArgument := cmd.Args == nil
	if byArgument {
		cmd.Args, cmd.ValidArgsFunction = cobra.MaximumNArgs(1), a.completeRuns
	}
	cmd.Flags().StringVar(&a.runID, "run", "", "the run's `ID`, or its start (default: the workspace's latest)")
	_ = cmd.RegisterFlagCompletionFunc("run", a.completeRuns) // the flag is there
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if byArgument && len(args) == 1 {
			if a.runID != "" && a.runID != args[0] {
				return usagef("two runs are named, %s and %s; name one", a.runID, args[0])
			}
			a.runID = args[0]
		}
		run, err := a.pick(cmd.Context(), a.runID)
		if err != nil {
			return err
		}
		return act(cmd.Context(), run, args)
	}
	return cmd
}

func (a *app) completeRuns(cmd *cobra.Command, _ []string, prefix string) (ids []string, _ cobra.ShellCompDirective) {
	if s, err := a.openStore(cmd.Context()); err == nil {
		runs, _ := s.List(cmd.Context()) // completion has no way to tell of a fault
		for _, run := range runs {
			if strings.HasPrefix(run.ID, prefix) {
				ids = append(ids, cobra.CompletionWithDesc(run.ID, string(run.State)+": "+text.Line(run.Objective, 50)))
			}
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func (a *app) pick(ctx context.Context, id string) (*store.Run, error) {
	s, err := a.openStore(ctx)
	if err != nil {
		return nil, err
	}
	if id != "" {
		return s.Get(ctx, id)
	}
	return s.Latest(ctx, a.dir)
}

// refuseInside keeps an agent from starting or controlling runs in the store
// that holds its own. Another store is fair game: it may be testing Flywheel.
func (a *app) refuseInside(ctx context.Context) error {
	role, id := os.Getenv("FLYWHEEL_ROLE"), os.Getenv("FLYWHEEL_RUN")
	if role == "" {
		return nil
	}
	if id != "" {
		if _, err := a.pick(ctx, id); errors.Is(err, store.ErrNotFound) {
			return nil
		}
	}
	return usagef("this is called from inside a run (FLYWHEEL_ROLE=%s), and only a person may start or control one", role)
}
