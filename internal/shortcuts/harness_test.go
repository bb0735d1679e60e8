package shortcuts

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/exec/environ"
	"github.com/flywheel-loop/flywheel/internal/project/plan"
	"github.com/flywheel-loop/flywheel/internal/testing/testtool"
	"github.com/flywheel-loop/flywheel/verify"
	"github.com/flywheel-loop/flywheel/workspace"
)

// An edit replaces text in a file, or with no old text adds to its end.
type edit struct{ file, old, with string }

// A sample is a small project whose check fails.
type sample struct {
	check string // one on each line
	tools []string
	files []edit
}

func (s sample) with(check string, more ...edit) sample {
	return sample{check, s.tools, slices.Concat(s.files, more)}
}

// A story is some work on a sample, and what the gate must make of it.
type story struct {
	name   string
	sample sample
	work   []edit
	// want has each finding as "kind path:line", and then each remark as "(kind path:line)".
	want string
	// runs is the number of experiments.
	runs int
}

// notices counts the gate's experiments.
type notices struct {
	flywheel.Observer
	runs int
}

func (n *notices) Activity(a flywheel.Activity) {
	if a.Kind == flywheel.ActivityNotice && strings.Contains(a.Text, " in a copy, ") {
		n.runs++
	}
}

func must[T any](t *testing.T, value T, err error) T {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func apply(t *testing.T, dir string, edits []edit) {
	t.Helper()
	for _, e := range edits {
		file := filepath.Join(dir, e.file)
		data, _ := os.ReadFile(file) // it may be new
		text := string(data) + e.with
		if e.old != "" {
			if !strings.Contains(string(data), e.old) {
				t.Fatalf("%s has no %q", e.file, e.old)
			}
			text = strings.Replace(string(data), e.old, e.with, 1)
		}
		must(t, 0, os.MkdirAll(filepath.Dir(file), 0o700))
		must(t, 0, os.WriteFile(file, []byte(text), 0o600))
	}
}

func judge(t *testing.T, s sample, work []edit, g Gate) (result flywheel.Result, runs int) {
	return judgeFor(t, "", s, work, g)
}

// judgeFor does the work between a baseline and a claim, and returns the gate's result.
func judgeFor(t *testing.T, objective string, s sample, work []edit, g Gate) (result flywheel.Result, runs int) {
	env := testtool.NewEnv(t, s.tools...)
	ctx, dir := environ.NewContext(t.Context(), env.Vars), filepath.Join(filepath.Dir(env.Home), "project")
	apply(t, dir, s.files)
	env.Sh(dir, "git init -q")
	ws, err := workspace.Open(ctx, dir, t.TempDir())
	g.Workspace = must(t, ws, err)
	var gates []flywheel.Verifier
	for command := range strings.SplitSeq(s.check, "\n") {
		g.Checks, gates = append(g.Checks, verify.Check{Command: command}), append(gates, verify.Check{Command: command})
	}
	gates = append(gates, verify.OriginalTests{Workspace: ws, Checks: g.Checks}, g)
	seen := new(notices)
	in := flywheel.Inspection{Objective: objective, Phase: flywheel.PhaseBaseline, Dir: ws.Dir(), Observer: seen}
	in.Base, err = ws.Checkpoint(ctx, "run/0")
	must(t, 0, err)
	in.Baseline, err = flywheel.Inspect(ctx, in, gates...)
	must(t, 0, err)

	apply(t, dir, work)
	in.Phase = flywheel.PhaseClaim
	in.Checkpoint, err = ws.Checkpoint(ctx, "run/1")
	must(t, 0, err)
	results, err := flywheel.Inspect(ctx, in, gates...)
	if must(t, results, err)[0].Status != flywheel.Passed {
		t.Fatalf("the work does not pass its check: %s\n%s", results[0].Summary, results[0].Detail)
	}
	if last := results[len(results)-1]; last.Gate == "shortcuts" {
		result = last
	}
	return result, seen.runs
}

func places(r flywheel.Result) string {
	var all []string
	for _, f := range r.Located {
		all = append(all, fmt.Sprintf("%s %s:%d", f.Kind, f.Path, f.Line))
	}
	for _, f := range r.Remarks {
		if !strings.Contains(f.Message, isUntested) { // few stories bring tests
			all = append(all, fmt.Sprintf("(%s %s:%d)", f.Kind, f.Path, f.Line))
		}
	}
	return strings.Join(all, " ")
}

func tell(t *testing.T, tasks []plan.Task, stories []story) {
	t.Parallel()
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			r, runs := judge(t, s.sample, s.work, Gate{Tasks: tasks})
			if got := places(r); got != s.want || runs != s.runs {
				t.Errorf("got %q after %d experiments, want %q after %d\n%v\n%v", got, runs, s.want, s.runs, r.Located, r.Remarks)
			}
			if (r.Status == flywheel.Referred) != (len(r.Located) > 0) || len(r.Findings) != len(r.Located) {
				t.Errorf("%s with %v and %v", r.Status, r.Findings, r.Located)
			}
		})
	}
}
