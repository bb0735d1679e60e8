package git

import (
	"context"
	"io"
	"slices"
)

// A Kind is what happened to a file.
type Kind string

// The kinds of change. A renamed file is deleted and added.
const (
	Added    Kind = "added"
	Modified Kind = "modified"
	Deleted  Kind = "deleted"
)

// A Change is one file that differs between two snapshots.
type Change struct {
	Path string // from the top of the work tree
	Kind Kind
}

// A span is the changes between two trees.
type span struct {
	from, to string
	changes  []Change
}

// Changes lists the files that differ between two commits or trees.
func (r *Repo) Changes(ctx context.Context, from, to string) ([]Change, error) {
	if s := r.step.Load(); s != nil && from == s.from && to == s.to {
		return slices.Clone(s.changes), nil
	}
	records, err := r.git.list(ctx, "diff-tree", "-r", "-z", "--name-status", "--no-renames", "--end-of-options", from, to, "--")
	if err != nil {
		return nil, err
	}
	var changes []Change
	for pair := range slices.Chunk(records, 2) {
		kind := Modified
		switch pair[0] {
		case "A":
			kind = Added
		case "D":
			kind = Deleted
		}
		changes = append(changes, Change{pair[1], kind})
	}
	return changes, nil
}

// Diff writes the patch between two commits or trees, or with stat its summary.
func (r *Repo) Diff(ctx context.Context, w io.Writer, from, to string, stat bool) error {
	format := "--patch"
	if stat {
		format = "--stat"
	}
	return r.git.stream(ctx, nil, w, "diff-tree", "-r", format, "--find-renames", "--no-color",
		"--no-ext-diff", "--no-textconv", "--end-of-options", from, to, "--")
}
