package worker

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/flywheel-loop/flywheel/internal/exec/environ"
	"github.com/flywheel-loop/flywheel/internal/exec/proc"
	"github.com/flywheel-loop/flywheel/internal/exec/strict"
	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

// firstProgram matches a command line that starts with a program's name or absolute path.
// A relative path does not count, since it may be in a worktree that has yet to be made.
var firstProgram = lazyre.MustCompile(`^\s*(\w[\w.+-]*|/[\w.+/-]+)(?:\s*$|\s*[;|&<>]|\s+[^\s(])`)

// FindProgram returns an error if the choice is a command line whose first program is missing.
func (c Choice) FindProgram(ctx context.Context) error {
	line, env := cmp.Or(c.Command, strings.TrimPrefix(c.Name, "acp:")), environ.From(ctx)
	m := firstProgram.FindStringSubmatch(line)
	if !c.RunsCommand() || m == nil || strings.Contains(line, "||") || !filepath.IsAbs(m[1]) && env.Has(m[1]) {
		return nil
	}
	// The shell also knows its own words, such as cd and if.
	ask := proc.Cmd{Args: proc.Shell("command -v", m[1]), Env: env, Timeout: time.Minute}
	if proc.ExitCode(proc.Run(strict.Outside(ctx), ask)) > 0 {
		return fmt.Errorf("%s is not installed, or not on PATH; install it, or correct the command", m[1])
	}
	return nil
}
