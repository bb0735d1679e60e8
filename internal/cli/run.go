package cli

import (
	"strings"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/goal"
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

func oneText(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > 1 {
			return fmt.Errorf("the %s came as %d arguments; put quotes round it", what, len(args))
		}
		return nil
	}
}

func (a *app) readObjective(ctx context.Context, args []string, file string) (string, error) {
	switch {
	case file != "" && len(args) > 0:
		return "", usagef("give the objective as an argument or with -f, not both")
	case file != "":
		return a.readText(ctx, file, goal.MaxObjective)
	case len(args) == 0:
		return "", usagef(`say what is to be done, as in: flywheel run "Make the tests pass"`)
	}
	if info, err := os.Stat(a.locate(args[0])); err == nil && info.Mode().IsRegular() {
		a.say("The objective is the name %s, not that file's text; -f reads a file.", args[0])
	}
	return args[0], nil
}

// readText reads a file that a person wrote, or standard input for "-".
func (a *app) readText(ctx context.Context, file string, limit int) (string, error) {
	var data []byte
	done := make(chan error, 1)
	go func() { // so that Ctrl-C works while a terminal or a pipe says nothing
		in, err := a.stdin, error(nil)
		if file != "-" {
			var f *os.File
			if f, err = os.Open(a.locate(file)); err != nil {
				done <- err
				return
			}
			defer f.Close()
			in = f
		}
		data, err = io.ReadAll(io.LimitReader(in, int64(limit)+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return "", usageError{err}
		}
	}
	if file == "-" {
		file = "standard input"
	}
	if len(data) > limit {
		return "", usagef("%s is over the limit of %d MiB; a long text can stay in the workspace, and be named in a short one", file, limit>>20)
	}
	decoded, err := text.Decode(data)
	if err != nil {
		return "", usagef("%s: %w", file, err)
	}
	return decoded, nil
}

// locate finds a file that was named on the command line: under -C, as make and
// git do, or else where the user stands.
func (a *app) locate(file string) string {
	if under := filepath.Join(a.dir, file); !filepath.IsAbs(file) {
		if _, err := os.Stat(under); err == nil {
			return under
		}
	}
	return file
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
