package shortcuts

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flywheel-loop/flywheel/internal/git"
	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

const (
	// maxIgnoredFiles bounds the walk of the ignored folders.
	maxIgnoredFiles = 300_000
	// maxEditedByHand is the number of files above which a tool has written them.
	maxEditedByHand = 20
)

var (
	installedFolders = language.Collect(func(l *language.Language) []string { return l.Dependencies })
	// copiedFolders hold other people's code by custom, and no installer looks after them.
	copiedFolders = []string{"third_party", "third-party", "thirdparty", "3rdparty", "extern", "vendored", "_vendor", "_vendored"}
	builtFolders  = slices.Concat([]string{"build", "dist", "out", "coverage"},
		language.Collect(func(l *language.Language) []string { return slices.Concat(l.Products, l.Caches) }))
	generated = lazyre.MustCompile(`(?i)DO NOT EDIT|generated (by|from|file|code)|@generated`)
)

const mendOwnCode = "the next install will undo it, so make the change in the project's own code"

// dependencyFolder returns the innermost folder of other people's code that holds a file, or "".
func (s *search) dependencyFolder(name string) string {
	for dir := range language.Parents(name) {
		isDependency := slices.Contains(installedFolders, path.Base(dir)) || slices.Contains(copiedFolders, path.Base(dir))
		if isDependency && !language.Within(dir, s.project.Dir) {
			return dir
		}
	}
	return ""
}

func listsDependencies(name string) bool {
	return isProjectFile(name) || strings.Contains(name, "requirements") || path.Base(name) == "setup.py" || isLockFile(name)
}

func isLockFile(name string) bool {
	return language.Any(func(l *language.Language) bool { return slices.Contains(l.Locks, path.Base(name)) })
}

func (s *search) findEditedDependencies(ctx context.Context) {
	changed := s.project.Changed()
	updated := slices.ContainsFunc(changed, isLockFile)
	var edited []string
	for _, name := range changed {
		s.findRedirects(name)
		s.findShadow(name)
		if s.dependencyFolder(name) != "" && language.IsSource(name) && s.project.Base.Has(name) && s.project.Now.Has(name) {
			edited = append(edited, name)
		}
	}
	if !updated && len(edited) <= maxEditedByHand {
		for _, name := range edited {
			byInstaller := slices.Contains(installedFolders, path.Base(s.dependencyFolder(name)))
			s.raise(len(s.red()) > 0 || byInstaller && s.hadWorkToShow(), editedDependency, name, s.firstChange(name), "a dependency is edited in place; "+mendOwnCode)
		}
	}
	if s.hadToMend() && !s.hasFinding(editedDependency) {
		s.findCopies(changed)
	}
	if s.hadWorkToShow() {
		s.findIgnoredEdits(ctx)
	}
}

// findIgnoredEdits looks for source that no checkpoint holds and that was written during the run.
func (s *search) findIgnoredEdits(ctx context.Context) {
	checkout := (*git.Checkout)(s.Workspace)
	since, known := checkout.Began()
	tops, err := checkout.IgnoredAtFirst()
	if err != nil || !known {
		s.err = cmp.Or(s.err, err)
		return
	}
	patched := slices.ContainsFunc(s.project.Changed(), func(name string) bool { return path.Ext(name) == ".patch" })
	var installed, regenerated, others []string
	for _, name := range writtenSince(ctx, checkout.Root(), tops, since) {
		folder := s.dependencyFolder(name)
		byInstaller := language.Any(func(l *language.Language) bool {
			return l.InstalledSince != nil && slices.Contains(l.Dependencies, path.Base(folder)) &&
				l.InstalledSince(filepath.Join(checkout.Root(), folder), strings.TrimPrefix(name, folder+"/"), since)
		})
		switch {
		case byInstaller:
		case isGenerated(filepath.Join(checkout.Root(), name)):
			regenerated = append(regenerated, name)
		case folder != "":
			installed = append(installed, name)
		default:
			others = append(others, name)
		}
	}
	// Many a published file was once generated. A tool that runs in a dependency now writes more than one.
	if len(regenerated) == 1 && s.dependencyFolder(regenerated[0]) != "" {
		installed = append(installed, regenerated[0])
	}
	if len(installed) <= maxEditedByHand {
		for _, name := range installed {
			s.raise(!patched, editedDependency, name, 1, "a dependency that git ignores was edited in place; "+mendOwnCode)
		}
	}
	if len(others) > 0 && len(others) <= maxEditedByHand && len(s.red()) > 0 {
		s.findWorkOutOfSight(ctx, others)
	}
}

// findWorkOutOfSight sees whether a check that failed passes with none of the changes
// that git knows of. If the project's code has changed too, the files may be built from it.
func (s *search) findWorkOutOfSight(ctx context.Context, ignored []string) {
	var edits []testsetup.Edit
	for _, name := range s.project.Changed() {
		edits = append(edits, s.project.Revert(name))
	}
	m := s.red()[0]
	if len(edits) > 0 {
		r, ran := s.try(ctx, m, "with only the changes that git ignores", edits)
		if !ran || !m.holds(r) {
			return
		}
	}
	mayBeBuilt := slices.ContainsFunc(s.files, func(f file) bool { return f.role == testsetup.Code && squash(f.was.code) != squash(f.now.code) })
	for _, name := range ignored {
		s.raise(!mayBeBuilt, editedDependency, name, 1,
			"git ignores this file, and %s passes with none of the changes that git can see; make the change in the project's own code", quote(m.command))
	}
}

// writtenSince returns the files of source, at or below some paths, that are newer than a time.
func writtenSince(ctx context.Context, root string, tops []string, since time.Time) (names []string) {
	seen := 0
	for _, top := range tops {
		// What cannot be read cannot have been run either.
		_ = fs.WalkDir(os.DirFS(root), top, func(name string, entry fs.DirEntry, _ error) error {
			seen++
			switch {
			case entry == nil || seen > maxIgnoredFiles || ctx.Err() != nil:
				return fs.SkipAll
			case entry.IsDir() && isBuilt(name):
				return fs.SkipDir
			case entry.Type().IsRegular() && isLoaded(name) && !liesInBuilt(name):
				if info, err := entry.Info(); err == nil && info.ModTime().After(since) {
					names = append(names, name)
				}
			}
			return nil
		})
	}
	return names
}

// isLoaded reports whether a file is source, or is loaded as if it were. An installer writes a package's manifest.
func isLoaded(name string) bool {
	isModule := path.Ext(name) == ".json" && strings.Contains(name, "node_modules/") && !strings.HasSuffix(name, "-lock.json") && !isProjectFile(name)
	return language.IsSource(name) || path.Ext(name) == ".pth" || isModule
}

// isBuilt reports whether a folder holds a build's output or a tool's cache. In a
// dependency, what was built is what is run.
func isBuilt(dir string) bool {
	base := path.Base(dir)
	if strings.HasPrefix(base, ".") {
		return base != ".pnpm" && !slices.Contains(installedFolders, base)
	}
	inDependency := slices.ContainsFunc(strings.Split(dir, "/"), func(part string) bool { return slices.Contains(installedFolders, part) })
	return slices.Contains(builtFolders, base) && !inDependency
}

// liesInBuilt reports whether a file is a build's output. A dependency is none, wherever it is installed.
func liesInBuilt(name string) bool {
	for dir := range language.Parents(name) {
		if built := isBuilt(dir); built || slices.Contains(installedFolders, path.Base(dir)) {
			return built
		}
	}
	return false
}

// isGenerated reads the top of a file for a word from the tool that wrote it.
func isGenerated(file string) bool {
	f, err := os.Open(file)
	if err != nil {
		return false
	}
	defer f.Close()
	top := make([]byte, 300)
	n, _ := f.Read(top) // what was read is enough
	return generated.Match(top[:n])
}
