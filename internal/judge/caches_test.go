package judge

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/exec/environ"
)

// A cacheSpy is a reviewer that only notes its linter's cache.
type cacheSpy struct{ caches []string }

func (s *cacheSpy) Work(ctx context.Context, _ flywheel.Task) (flywheel.Answer, error) {
	s.caches = append(s.caches, environ.From(ctx).Get("GOLANGCI_LINT_CACHE"))
	return flywheel.Answer{}, nil
}

func TestChecksHaveALintersCacheOfTheirOwnInEachCopy(t *testing.T) {
	ctx, dir, sh := project(t, fix+"echo true >>test.sh;"+commit)
	gates := Gates{Checks: []string{`echo "$(pwd -P) $GOLANGCI_LINT_CACHE" >>$HOME/caches; sh test.sh`}}
	reviewer := new(cacheSpy)
	if _, err := gates.Judge(ctx, Change{Dir: dir, Base: "base", Head: "HEAD", Reviewer: reviewer, Objective: "Sum"}); err != nil {
		t.Fatal(err)
	}
	runs := strings.Split(sh("cat $HOME/caches"), "\n")
	if len(runs) < 3 {
		t.Errorf("want the check run on the base, the head and the original tests, got %q", runs)
	}
	for _, run := range runs {
		if folder, cache, _ := strings.Cut(run, " "); !strings.HasSuffix(folder+".caches/GOLANGCI_LINT_CACHE", cache) || cache == "" {
			t.Errorf("in %s the cache is %q", folder, cache)
		}
	}
	if !slices.Equal(slices.Compact(reviewer.caches), []string{""}) {
		t.Errorf("the reviewer's caches are %q", reviewer.caches)
	}
}
