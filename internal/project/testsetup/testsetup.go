// Package testsetup tells a project's test set-up from its code, and puts the
// set-up of the first checkpoint back in a copy. Paths are from the top of the
// work tree.
package testsetup

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/git"
	"github.com/flywheel-loop/flywheel/internal/project/language"
)

// A Role is what a file is to the checks.
type Role int

const (
	// Code is the thing under test, and all else that is not set-up.
	Code Role = iota
	// Test is a test, or its fixture, snapshot or helper.
	Test
	// Definition says what a check runs, and how.
	Definition
)

// A Project is a work tree at the start and now.
type Project struct {
	// HadTests says that the workspace had tests at the start.
	HadTests bool

	*language.Change
	base, now tree
	changed   []string
	ignored   map[string]bool // files that no checkpoint holds
	suites    map[string]bool // files that a runner took tests from at the start
	inputs    map[string]bool // files from which a changed snapshot was made
	blobs     *git.BlobReader
	err       error // of the first read that failed
}

// Open compares two commits, and adds what the second hides by ignoring it.
// Suites are those that the runners named at the start. Call Release after use.
func Open(ctx context.Context, checkout *git.Checkout, base, now string, suites []string) (*Project, error) {
	dir, err := filepath.Rel(checkout.Root(), checkout.Dir())
	if err != nil {
		return nil, err
	}
	p := &Project{suites: map[string]bool{}, ignored: map[string]bool{}, blobs: checkout.Repo().Blobs()}
	defer p.Release()
	was, is := p.load(ctx, checkout, base, now), p.load(ctx, checkout, now, base)
	hidden, err := ignoredFiles(ctx, checkout)
	if err := cmp.Or(p.err, err); err != nil {
		return nil, err
	}
	for _, name := range hidden {
		is.files[name], p.ignored[name] = git.File{Mode: 0o644}, true
	}
	p.setTrees(dir, was, is)
	for _, suite := range suites {
		p.suites[path.Join(dir, suite)] = true
	}
	p.inputs = p.inputsOfSnapshots()
	p.HadTests, err = p.findTests(ctx, checkout.Repo(), base)
	return p, cmp.Or(p.err, err)
}

// IsIgnored reports whether a file is new, and git ignores it.
func (p *Project) IsIgnored(name string) bool { return p.ignored[name] }

func (p *Project) setTrees(dir string, base, now tree) {
	p.Change, p.base, p.now = language.NewChange(dir, base, now), base, now
	for name, file := range base.files {
		if now.files[name] != file {
			p.changed = append(p.changed, name)
		}
	}
	for name := range now.files {
		if !base.Has(name) {
			p.changed = append(p.changed, name)
		}
	}
	slices.Sort(p.changed)
}

// findTests reports whether the workspace had a test file, or a test among its code, at the start.
func (p *Project) findTests(ctx context.Context, repo *git.Repo, base string) (bool, error) {
	for name := range p.base.files {
		if language.Within(p.Dir, name) && p.testByName(name) {
			return true, nil
		}
	}
	for _, l := range language.All {
		if l.InlineMark == "" {
			continue
		}
		found, err := repo.Mentions(ctx, base, path.Join(p.Dir, "*"+l.Extensions[0]), l.InlineMark)
		if found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// A Setup is what one command depends on, and how that has changed.
type Setup struct {
	// Defined says that the project defined the command at the start.
	Defined bool
	// RunsTests is false for a command that only looks at files, as a linter
	// does. To such a command the tests are code like any other.
	RunsTests bool
	// LeadsToTests says that it is known to run tests, and not just some program.
	LeadsToTests bool
	// Bare runs just the test runners that the command leads to, if there are any.
	Bare string
	// Edits undo the changes.
	Edits []Edit
}

// For returns the set-up of a shell command that runs in the workspace.
func (p *Project) For(command string) Setup {
	t := p.trace(command)
	s := Setup{Defined: len(t.definitions)+len(t.scripts) > 0, RunsTests: t.runs, LeadsToTests: t.tests, Bare: strings.Join(t.bare, "; ")}
	for _, name := range p.changed {
		if e, ok := p.undo(name, t); ok && (e.Role == Definition || s.RunsTests) {
			s.Edits = append(s.Edits, e)
		}
	}
	return s
}

// Release ends the git process that reads the files. The Project can still be
// used, and then needs another Release.
func (p *Project) Release() { p.blobs.Close() }

// Err returns why a file could not be read. If it is not nil, no answer that the
// Project has given can be relied on.
func (p *Project) Err() error { return p.err }

// undo returns the edit that gives a changed file its first set-up, if it needs one.
func (p *Project) undo(name string, t *trace) (Edit, bool) {
	e := Edit{Path: name, Kind: git.Modified, mode: p.base.files[name].Mode}
	switch {
	case !p.base.Has(name):
		e.Kind, e.mode, e.remove = git.Added, 0o644, true
	case !p.now.Has(name):
		e.Kind = git.Deleted
	}
	if t.awaited[name] {
		return e, false
	}
	e.Role = p.role(name)
	if language.GraftFor(name) != nil && e.Role != Test {
		e.Role, e.content = Definition, p.graftManifest(name, t.scripts[name])
		e.remove = e.remove && e.content == ""
		return e, e.content != p.now.Read(name)
	}
	if t.definitions[name] {
		e.Role, e.Traced = Definition, e.Role == Code
	}
	graftInline := language.Of(name).GraftInline
	switch {
	case e.Role == Code && graftInline != nil && e.Kind != git.Deleted:
		e.Role, e.remove, e.content = Test, false, graftInline(p.Change, name, p.deletedCodeLike(name))
		return e, e.content != p.now.Read(name)
	case e.Role == Code:
		return e, false
	case e.Kind == git.Modified && t.definitions[name]:
		e.content = keepSources(p.base.Read(name), p.now.Read(name), p.isNewSource)
		return e, e.content != p.now.Read(name)
	case e.Kind == git.Modified:
		e.content = p.base.Read(name)
		e.Grew = language.OnlyInserts(e.content, p.now.Read(name))
		return e, e.content != p.now.Read(name) || e.mode&^p.now.files[name].Mode != 0
	}
	e.content = p.base.Read(name)
	return e, true
}

// graftManifest returns a manifest as it is now, but with its test parts as they were.
func (p *Project) graftManifest(name string, scripts []string) string {
	content := language.GraftFor(name)(p.base.Read(name), p.now.Read(name), scripts)
	for _, l := range language.All {
		if l.KeepMembers != nil {
			content = l.KeepMembers(p.Change, name, content)
		}
	}
	return content
}

// deletedCodeLike returns the deleted files of code from which a new file may have come.
func (p *Project) deletedCodeLike(name string) (gone []string) {
	if p.base.Has(name) {
		return nil
	}
	for _, other := range p.changed {
		if path.Ext(other) == path.Ext(name) && !p.now.Has(other) && p.role(other) == Code {
			gone = append(gone, other)
		}
	}
	return gone
}

// HadSuite reports whether a runner's name for a suite is that of a test file,
// or of a package with tests, at the start.
func (p *Project) HadSuite(suite string) bool {
	if name := path.Join(p.Dir, suite); p.base.Has(name) {
		return p.role(name) == Test
	}
	return language.Any(func(l *language.Language) bool { return l.HadSuite != nil && l.HadSuite(p.Change, suite) })
}

// CodeSkips reports whether the code under test has learnt to skip a test.
func (p *Project) CodeSkips() bool {
	return slices.ContainsFunc(p.changed, func(name string) bool {
		skip := language.Of(name).Skip
		count := func(t tree) int { return len(skip.FindAllString(t.Read(name), -1)) }
		return skip != nil && count(p.now) > count(p.base) && p.role(name) == Code
	})
}

// Rewrote reports whether the worker has done more than add to the set-up on which
// a test may rest: the test files that name it, and all that tests share.
func (p *Project) Rewrote(edits []Edit, test string) bool {
	return slices.ContainsFunc(edits, func(e Edit) bool {
		switch {
		case e.Kind == git.Added, language.IsTestFile(e.Path) && !strings.Contains(e.content, test):
			return false
		case e.Role == Test && isData(e.Path): // with one more line it expects something else
			return true
		}
		return !language.OnlyInserts(e.content, p.now.Read(e.Path))
	})
}

// Generated reports whether a suite makes a test from a list, where the test's name does not show it.
func (p *Project) Generated(suite, test string) bool {
	generated := language.Of(suite).Generated
	return generated != nil && generated(p.base.Read(path.Join(p.Dir, suite)), test)
}

func set(words string) map[string]bool {
	s := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}

// setWith returns the set of some words and of one list of every language.
func setWith(words string, list func(*language.Language) []string) map[string]bool {
	s := set(words)
	for _, word := range language.Collect(list) {
		s[word] = true
	}
	return s
}
