package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/proc"
	"github.com/flywheel-loop/flywheel/internal/secret"
	"github.com/flywheel-loop/flywheel/internal/text"
)

// DefaultTimeout bounds a command for which no time-out is set.
const DefaultTimeout = 15 * time.Minute

// ErrUnusable is wrapped by the error of a gate that, at the baseline, turns
// out unable to judge anything. No agent has started by then.
var ErrUnusable = errors.New("unusable gate")

type unusable string

func (u unusable) Error() string { return string(u) }
func (unusable) Unwrap() error   { return ErrUnusable }

// maxOutput is how much of a command's output is kept to be read.
const maxOutput = 1 << 20

var errTimeout = errors.New("timed out")

// A shell is one of the user's commands, as a gate runs it.
type shell struct {
	command string
	timeout time.Duration
}

// A run is how a shell command went.
type run struct {
	shell
	// fault is nil if it exited 0.
	fault  error
	output string
}

// run runs the command in dir. The error is only ever that of ctx.
func (s shell) run(ctx context.Context, in flywheel.Inspection, dir string) (run, error) {
	s.timeout = cmp.Or(s.timeout, DefaultTimeout)
	limited, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("%w after %s", errTimeout, s.timeout))
	defer cancel()

	in.Observer.Activity(flywheel.Activity{Kind: flywheel.ActivityTool, Text: "check: " + s.command})
	kept := text.NewBuffer(maxOutput)
	live := text.NewChunks(func(chunk string) {
		in.Observer.Activity(flywheel.Activity{Kind: flywheel.ActivityOutput, Text: chunk})
	})
	fault := proc.Run(limited, proc.Cmd{
		Args: proc.Shell(s.command), Dir: dir, Stdout: io.MultiWriter(kept, live), Merge: true,
		// A check runs the worker's code, so it too is inside the run.
		Env: append(os.Environ(), "CI=1", "FLYWHEEL_ROLE=check", "FLYWHEEL_RUN="+in.Run, "FLYWHEEL_ROUND="+strconv.Itoa(in.Round)),
	})
	live.Flush()
	return run{s, fault, text.Plain(secret.FromEnv().String(kept.String()))}, context.Cause(ctx)
}

// name is the command as a message quotes it.
func (s shell) name() string { return "`" + text.Line(s.command, 200) + "`" }

// notFound matches what dash, bash, env and Python say of a missing program.
var notFound = regexp.MustCompile(`(?m)^(?:\S*sh: (?:line )?(?:\d+: )?|\S*env: ['‘]?)([^\s:'’]+)['’]?: (?:(?:command )?not found|No such file or directory)$|^\S*python[\d.]*: No module named (pytest)$`)

// usable says why a run at the baseline shows that the command can never judge
// anything. A relative path that is missing may be the very thing to build.
func (r run) usable() error {
	if errors.Is(r.fault, errTimeout) {
		return unusable(fmt.Sprintf("%s %s before any work was done; raise --check-timeout, or give a command that ends by itself", r.name(), r.fault))
	}
	if program := r.missing(); program != "" {
		return unusable(fmt.Sprintf("%s needs %s, which is not installed; install it, or correct the command", r.name(), program))
	}
	return nil
}

func (r run) missing() string {
	for _, m := range notFound.FindAllStringSubmatch(r.output, -1) {
		program := m[1] + m[2]
		toBuild := strings.Index(program, "/") > 0
		named := regexp.MustCompile(`(^|[\s;&|('"])` + regexp.QuoteMeta(program) + `($|[\s;&|)'"])`).MatchString(r.command)
		if named && !toBuild && r.fault != nil {
			return program
		}
	}
	return ""
}
