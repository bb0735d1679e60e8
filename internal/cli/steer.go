package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/goal"
	"github.com/flywheel-loop/flywheel/store"
)

func (a *app) steerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "steer TEXT", Short: "Give the worker a note that holds for all later rounds", Args: oneText("note")}
	return a.onRun(cmd, func(ctx context.Context, run *store.Run, args []string) error {
		if len(args) == 0 {
			return usagef(`give the note, as in: flywheel steer "Leave the API as it is"`)
		}
		if err := a.refuseInside(ctx); err != nil {
			return err
		}
		if err := a.refuseID(ctx, args[0]); err != nil {
			return err
		}
		state, err := flywheel.Steer(ctx, run, args[0])
		if err == nil {
			a.say("Run %s gets the note from round %d on.", run.ID(), state.Goal.Rounds+1)
		}
		return err
	})
}

func (a *app) editCommand() *cobra.Command {
	var file string
	c := goal.Change{Action: goal.Edit}
	cmd := &cobra.Command{
		Use:   "edit [OBJECTIVE]",
		Short: "Change a run's objective or round cap",
		Long:  "Change a run's objective or round cap. The run keeps its state and history; a claim made against the old objective is void.",
		Args:  oneText("objective"),
	}
	cmd.Flags().StringVarP(&file, "file", "f", "", "read the objective from `FILE`; - is standard input")
	numberVar(cmd.Flags(), &c.MaxRounds, "max-rounds", 0, "the new round cap")
	numberVar(cmd.Flags(), &c.Revision, "revision", 0, "refuse unless the goal is still at revision `N`")
	return a.onRun(cmd, func(ctx context.Context, run *store.Run, args []string) (err error) {
		switch capped := cmd.Flags().Changed("max-rounds"); {
		case capped && c.MaxRounds < 1:
			return usagef("--max-rounds must be above 0")
		case len(args) > 0 || file != "":
			if c.Objective, err = a.readObjective(ctx, args, file); err != nil {
				return err
			}
			if c.Objective == "" {
				return usagef("the objective is empty; say what is to be done")
			}
		case !capped:
			return usagef("give the new objective, -f FILE or --max-rounds")
		}
		if err := a.refuseInside(ctx); err != nil {
			return err
		}
		if err := a.refuseID(ctx, c.Objective); err != nil {
			return err
		}
		state, err := flywheel.Control(ctx, run, flywheel.Command{Change: c})
		if err == nil {
			a.say("Run %s is at revision %d, and still %s.", run.ID(), state.Goal.Revision, state.Goal.State)
		}
		return err
	})
}

// refuseID catches a run's id in the place where other commands take one.
func (a *app) refuseID(ctx context.Context, text string) error {
	if _, err := a.store.Get(ctx, text); err == nil && len(text) >= 4 {
		return usagef("%s is a run's id; name the run with --run %[1]s, and give the text as the argument", text)
	}
	return nil
}
