package git

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/flywheel-loop/flywheel/internal/mirror"
)

// A pathSet holds paths from the top of the work tree.
type pathSet map[string]bool

func newPathSet(paths []string) pathSet {
	s := make(pathSet, len(paths))
	for _, path := range paths {
		s[path] = true
	}
	return s
}

// covers reports whether the set has path or a folder above it.
func (s pathSet) covers(path string) bool {
	for !s[path] {
		i := strings.LastIndexByte(path, '/')
		if i < 0 {
			return false
		}
		path = path[:i]
	}
	return true
}

// listIgnored returns what is ignored now. An ignored folder stands for all in it.
func (r *Repo) listIgnored(ctx context.Context) ([]string, error) {
	entries, err := r.git.list(ctx, "status", "--porcelain", "-z", "--no-renames",
		"--ignored=matching", "--untracked-files=all", "--ignore-submodules=all")
	var paths []string
	for _, entry := range entries {
		if path, ok := strings.CutPrefix(entry, "!! "); ok {
			paths = append(paths, strings.TrimSuffix(path, "/"))
		}
	}
	return paths, err
}

// storeIgnored records the paths that stay out of all snapshots, whatever
// becomes of the rules that ignore them.
func (r *Repo) storeIgnored(ctx context.Context) error {
	paths, err := r.listIgnored(ctx)
	if err != nil {
		return err
	}
	if err := mirror.WriteWhole(r.path("ignored"), []byte(join(paths))); err != nil {
		return err
	}
	r.ignored = newPathSet(paths)
	return nil
}

func (r *Repo) loadIgnored() (err error) {
	if r.ignored != nil {
		return nil
	}
	if r.adopted, err = r.loadPaths("adopted"); err == nil {
		r.ignored, err = r.loadPaths("ignored")
	}
	if r.ignored != nil {
		maps.Copy(r.ignored, r.adopted)
	}
	return err
}

// loadPaths returns nil if the file is not there.
func (r *Repo) loadPaths(name string) (pathSet, error) {
	data, err := os.ReadFile(r.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return newPathSet(split(string(data))), nil
}

// adopt treats what has been written and ignored since the last snapshot of an
// earlier process as if it were there at first. It is the user's, such as a key
// that a blocked run was waiting for.
func (r *Repo) adopt(ctx context.Context) error {
	var last, entry unix.Stat_t
	if unix.Stat(r.path(lastSnapshot), &last) != nil {
		return nil //nolint:nilerr // there was none
	}
	paths, err := r.listIgnored(ctx)
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return r.ignored.covers(path) || unix.Lstat(filepath.Join(r.Root(), path), &entry) != nil || entry.Ctim.Nano() <= last.Ctim.Nano()
	})
	if err != nil || len(paths) == 0 {
		return err
	}
	paths = slices.AppendSeq(paths, maps.Keys(r.adopted))
	if err := mirror.WriteWhole(r.path("adopted"), []byte(join(paths))); err != nil {
		return err
	}
	r.adopted = newPathSet(paths)
	maps.Copy(r.ignored, r.adopted)
	return nil
}

// lastSnapshot is an empty file whose time is that of the latest snapshot.
const lastSnapshot = "last-snapshot"

// IgnoredAtFirst returns what was ignored at the first snapshot, or adopted
// since, and so is in none. A folder stands for all in it.
func (r *Repo) IgnoredAtFirst() ([]string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.loadIgnored()
	return slices.Sorted(maps.Keys(r.ignored)), err
}
