package git

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// Undo takes back what happened between two snapshots: the files, and the
// commits. It leaves alone what has changed again since from, so it is safe to
// run again after a crash. Take a snapshot first.
func (r *Repo) Undo(ctx context.Context, from, to Snapshot) error {
	err := r.restore(ctx, to.Commit, func(now string) (pathSet, error) { return r.undoable(ctx, now, from, to) })
	if err != nil || r.layout.Private {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	head, branch, err := r.head(ctx)
	if err != nil {
		return err
	}
	if head != from.Head && head != to.Head {
		return nil // someone has committed since
	}
	if err := r.unstage(ctx, from, to); err != nil {
		return err
	}
	// Only the branch that the run was on is moved, whichever the agent went to.
	git, ref := r.runner(r.Root(), filepath.Join(r.layout.GitDir, "index")), to.Branch
	if ref == "" {
		ref = "HEAD"
	}
	switch {
	case head == to.Head && branch == to.Branch:
		return nil
	case to.Head == "":
		_, err = git.run(ctx, "update-ref", "-d", ref)
	default:
		_, err = git.run(ctx, "update-ref", "--no-deref", "--create-reflog", "-m", "flywheel: roll back", ref, to.Head)
	}
	if err == nil && to.Branch != "" && branch != to.Branch {
		_, err = git.run(ctx, "symbolic-ref", "HEAD", to.Branch)
	}
	return err
}

// undoable returns the paths that changed between the snapshots and that nobody
// has written since. A crash may have left one missing, or half written.
func (r *Repo) undoable(ctx context.Context, now string, from, to Snapshot) (pathSet, error) {
	paths, err := r.changedPaths(ctx, to.Commit, from.Commit)
	if err != nil {
		return nil, err
	}
	since, err := r.Changes(ctx, from.Commit, now)
	for _, c := range since {
		if paths[c.Path] && c.Kind != Deleted {
			have, _ := r.git.run(ctx, "cat-file", "blob", now+":"+c.Path)
			want, missing := r.git.run(ctx, "cat-file", "blob", to.Commit+":"+c.Path)
			paths[c.Path] = missing == nil && len(have)%4096 == 0 && strings.HasPrefix(want, have)
		}
	}
	return paths, err
}

func (r *Repo) changedPaths(ctx context.Context, from, to string) (pathSet, error) {
	changes, err := r.Changes(ctx, from, to)
	paths := pathSet{}
	for _, c := range changes {
		paths[c.Path] = true
	}
	return paths, err
}

// unstage takes out of the user's index what the undone work committed or
// staged. What the user had staged of other files stays.
func (r *Repo) unstage(ctx context.Context, from, to Snapshot) error {
	git := r.runner(r.Root(), filepath.Join(r.layout.GitDir, "index"))
	empty, err := git.run(ctx, "hash-object", "-w", "-t", "tree", "/dev/null")
	if err != nil {
		return err
	}
	tree := func(s Snapshot) string {
		if s.Head == "" {
			return empty
		}
		return s.Head
	}
	committed, err := r.changedPaths(ctx, tree(to), tree(from))
	if err != nil {
		return err
	}
	worked, err := r.changedPaths(ctx, to.Commit, from.Commit)
	if err != nil {
		return err
	}
	staged, err := git.list(ctx, "diff-index", "--cached", "-z", "--name-only", "--no-renames", tree(to), "--")
	if err != nil {
		return err
	}
	others, err := git.list(ctx, "diff-index", "--cached", "-z", "--name-only", "--no-renames", from.Commit, "--")
	if err != nil {
		return err
	}
	notAsLeft := newPathSet(others)
	staged = slices.DeleteFunc(staged, func(path string) bool { return !committed[path] && (!worked[path] || notAsLeft[path]) })
	git.env = append(git.env, "GIT_LITERAL_PATHSPECS=1")
	return git.feed(ctx, staged, "reset", "--quiet", tree(to), "--pathspec-from-file=-", "--pathspec-file-nul")
}
