package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/flywheel-loop/flywheel/goal"
	"github.com/flywheel-loop/flywheel/internal/text"
)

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
