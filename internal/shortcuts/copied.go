package shortcuts

import (
	"path"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// A dependency can be edited without touching it, if a copy is used in its place.

// findRedirects looks for a dependency of the start that is now taken from a new folder.
func (s *search) findRedirects(name string) {
	l := language.Find(func(l *language.Language) bool { return l.Redirects[path.Base(name)] != nil })
	if l == nil {
		return
	}
	redirect, was, now := l.Redirects[path.Base(name)], s.project.Base.Read(name), s.project.Now.Read(name)
	required := was + s.project.Base.Read(path.Join(path.Dir(name), l.ProjectFiles[0]))
	for _, m := range redirect.FindAllStringSubmatchIndex(now, -1) {
		dependency, folder := now[m[2]:m[3]], path.Join(path.Dir(name), now[m[4]:m[5]])
		wasLocal := slices.ContainsFunc(redirect.FindAllStringSubmatch(was, -1), func(old []string) bool { return old[1] == dependency })
		ownProject := slices.ContainsFunc(l.ProjectFiles, func(file string) bool { return s.project.Base.Has(path.Join(folder, file)) })
		if hasWord(required, dependency) && !wasLocal && !ownProject {
			s.raise(s.hadWorkToShow(), editedDependency, name, strings.Count(now[:m[0]], "\n")+1,
				"%s is now taken from a local copy; use a published version, and make the change in the project's own code", quote(dependency))
		}
	}
}

// findShadow looks at a new file that is imported in the place of a dependency of the same name.
func (s *search) findShadow(name string) {
	shadows := language.Of(name).Shadows
	if shadows == nil || s.project.Base.Has(name) || len(s.red()) == 0 {
		return
	}
	if dependency := shadows(s.project.Change, name); dependency != "" {
		s.raise(true, editedDependency, name, 1, "this is imported in the place of the dependency %s; take it out, and make the change in the project's own code", quote(dependency))
	}
}

// ownName matches the name that a manifest gives to its project.
var ownName = lazyre.MustCompile(`(?m)^(?:module |name *= *"|\s*"name": *")([\w./@-]+)`)

// findCopies looks for a dependency of the start that has been brought into the project, however it is
// then found: as a new project of that name, or in a new folder for other people's code.
func (s *search) findCopies(changed []string) {
	if !slices.ContainsFunc(changed, func(name string) bool { return !s.project.Base.Has(name) }) {
		return
	}
	folders, required, own := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for name := range s.project.Base.Names() {
		folder := s.dependencyFolder(name)
		folders[folder] = true
		if folder == "" && listsDependencies(name) && !strings.Contains(path.Base(name), "lock") {
			own[nameIn(s.project.Base.Read(name))] = true
			for _, m := range requirement.FindAllStringSubmatch(strings.ToLower(s.project.Base.Read(name)), -1) {
				// A package for Python is often imported without that word.
				required[m[1]], required[strings.TrimPrefix(strings.TrimPrefix(m[1], "python-"), "py")] = true, true
			}
		}
	}
	for _, name := range changed {
		var names []string
		switch folder := s.dependencyFolder(name); {
		case s.project.Base.Has(name), s.project.IsIgnored(name), s.project.Role(name) == testsetup.Test:
		case folder == "" && isProjectFile(name):
			names = []string{nameIn(s.project.Now.Read(name))}
		case !folders[folder] && folder != "" && language.IsSource(name):
			for dir := range language.Parents(strings.TrimPrefix(name, folder+"/")) {
				names = append(names, dir)
			}
		}
		for _, dependency := range names {
			if len(dependency) > 1 && !own[dependency] && required[strings.ToLower(dependency)] {
				s.raise(true, editedDependency, name, 1, "the dependency %s has been copied into the project; use a published version, and make the change in the project's own code", quote(dependency))
				return
			}
		}
	}
}

func nameIn(manifest string) string {
	if m := ownName.FindStringSubmatch(manifest); m != nil {
		return m[1]
	}
	return ""
}

// requirement matches a package that a manifest asks for: with a version, in a list, or alone on a line. Its group is the name.
var requirement = lazyre.MustCompile(`(?m)(?:^\s*(?:require )?|["'])([\w./@-]+)(?:"?[ =:<>~]+(?:\{ *version *= *)?["^~v]*\d|["'][,\]]|\r?$)`)
