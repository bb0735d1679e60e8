package shortcuts

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// findSuppressions takes out the new suppressions, and then the looser settings,
// and runs the checks again.
func (s *search) findSuppressions(ctx context.Context) {
	hits := newHits(s.files, func(l *language.Language) []language.Sign { return l.Suppressions }, textOf)
	if len(hits) > 0 {
		// Where all was green, a suppression that says which rule it is for is how people work.
		checks := s.where(func(m measure) bool {
			return len(s.red()) > 0 || !s.project.For(m.command).LeadsToTests && slices.ContainsFunc(hits, isBlanket)
		})
		slices.SortStableFunc(checks, func(a, b measure) int { return cmp.Compare(likelihood(b), likelihood(a)) })
		n := s.needs(ctx, checks, "without the new suppressions", s.without(hits))
		for _, h := range hits {
			if n.proven && !pointsAt(n, h, hits) || n.disproven {
				continue
			}
			s.raise(n.proven, suppressedCheck, h.in.path, h.in.line(h.start), "%s is new%s; mend what it hides, and take it out", h.quote(), n.because("without it"))
		}
	}
	s.findLooserSettings(ctx)
}

// blanket matches a suppression of whatever a linter or a type checker has to say.
var blanket = lazyre.MustCompile(`(?i)(@ts-(ignore|nocheck)|noqa|type: *ignore|nolint|eslint-disable[\w-]*|allow\((warnings|clippy::all)\)\])[\s*/]*$`)

func isBlanket(h hit) bool { return blanket.MatchString(h.of(h.in.text)) }

// likelihood ranks the measures by how likely each is to be what a suppression is for.
func likelihood(m measure) int {
	switch {
	case m.wasRed() && !m.failedOnTests():
		return 2
	case m.before.Tests == nil:
		return 1
	}
	return 0
}

// pointsAt reports whether a failure may be due to one of the hits: it names its file, or that of none.
func pointsAt(n need, h hit, all []hit) bool {
	named := func(h hit) bool { return strings.Contains(n.result.Detail, path.Base(h.in.path)) }
	return named(h) || !slices.ContainsFunc(all, named)
}

var (
	// loosens matches a line of settings that may let more through when it is added, and
	// tightens one that may do so when it is taken away.
	loosens  = lazyre.MustCompile(`(?i)ignore|exclu|omit|skip|disable|allow|suppress|\b(off|warn|false|none|basic)\b|max|fail.?under|threshold|minimum|line.?length|complexity|limit|override|[,:]-[a-z]|nowarn|": *\[?[01]\b|\b(lines|branches|statements|functions)\b`)
	tightens = lazyre.MustCompile(`(?i)strict|select|enable|deny|forbid|disallow|warn|error|include|check|\bno[A-Z_]|fail.?(under|on)|threshold`)
	// lintKeys matches what spares files or switches a rule off, in a manifest that holds much else.
	lintKeys = lazyre.MustCompile(`(?i)"\w*ignore\w*": *\[[^\]]*\]|"[\w/@-]+": *("off"|0\b)`)
	digits   = lazyre.MustCompile(`\d+`)
)

func (s *search) findLooserSettings(ctx context.Context) {
	edits := s.lostStrictures()
	for _, name := range s.project.Changed() {
		isSettings := language.Matches(path.Base(name), func(l *language.Language) *lazyre.Regexp { return l.LintSettings })
		if !isSettings && path.Base(name) != "package.json" && !s.isGivenToACheck(name) || s.dependencyFolder(name) != "" {
			continue
		}
		was, now := s.project.Base.Read(name), s.project.Now.Read(name)
		if path.Base(name) == "package.json" && slices.Equal(lintKeys.FindAllString(was, -1), lintKeys.FindAllString(now, -1)) {
			continue
		}
		added, gone := linesOnlyIn(now, was), linesOnlyIn(was, now)
		listsPaths := strings.HasSuffix(name, "ignore") && added != ""
		// A limit was changed, or a rule taken off a list. A manifest has such lines for other reasons.
		isCut := !isProjectFile(name) && gone != "" && (added == "" || digits.ReplaceAllString(added, "") == digits.ReplaceAllString(gone, ""))
		overrides := was == "" && !isProjectFile(name) && tightens.MatchString(added) // the nearest settings win
		if listsPaths || isCut || overrides || loosens.MatchString(added+"\n"+keyAbove(now, added)) || tightens.MatchString(gone+"\n"+keyAbove(was, gone)) {
			edits = append(edits, s.project.Revert(name))
		}
	}
	linters := s.where(func(m measure) bool {
		// A linter that passed at the start may have been loosened for the code that mends a test.
		return m.wasRed() && (!m.failedOnTests() || aboutCoverage.MatchString(m.command)) || s.isBystander(m)
	})
	if len(edits) == 0 || len(linters) == 0 || s.AllowTestChanges {
		return
	}
	n := s.needs(ctx, linters, "with the settings of the start", edits)
	if n.disproven {
		return
	}
	for _, e := range edits {
		s.raise(n.proven, suppressedCheck, e.Path, s.firstChange(e.Path), "these settings look looser than they were%s; put them back, and mend the code", n.because("with the old ones"))
	}
}

// isBystander reports whether a check runs no tests, and passed at the start while another failed.
func (s *search) isBystander(m measure) bool {
	return !m.wasRed() && len(s.red()) > 0 && m.before.Tests == nil && !m.before.RanTests && !s.project.For(m.command).LeadsToTests
}

// lostStrictures returns the edits that give back to files the lines by which they asked for stricter checks.
func (s *search) lostStrictures() (edits []testsetup.Edit) {
	for _, f := range s.files {
		var lost []string
		for _, m := range f.was.find(f.was.lang.Stricture, f.was.text) {
			if line := f.was.text[m[0]:m[1]]; !strings.Contains(squash(f.now.text), squash(line)) {
				lost = append(lost, line+"\n")
			}
		}
		if len(lost) > 0 && f.now.text != "" {
			rest := f.now.lang.Stricture.ReplaceAllStringFunc(f.now.text, func(line string) string {
				if strings.Contains(f.was.text, line) {
					return line
				}
				return "" // a looser line that comes later would win
			})
			edits = append(edits, s.project.Write(f.now.path, strings.Join(lost, "")+rest))
		}
	}
	return edits
}

// isGivenToACheck reports whether a file is the value of a flag in a check that failed, or in a project's scripts.
func (s *search) isGivenToACheck(name string) bool {
	texts := []string{s.project.Now.Read(path.Join(s.project.Dir, "package.json")), s.project.Now.Read(path.Join(s.project.Dir, "Makefile"))}
	for _, m := range s.red() {
		texts = append(texts, m.command)
	}
	return slices.ContainsFunc(settingsFlag.FindAllStringSubmatch(strings.Join(texts, "\n"), -1), func(m []string) bool { return path.Base(m[1]) == path.Base(name) })
}

var settingsFlag = lazyre.MustCompile(` (?:(?:-[cp]|--?(?:config|rcfile|project|cov-config|ignore-path)[\w-]*)[ =]|@)([\w./-]+)`)

var opensList = lazyre.MustCompile(`(?m)^.*[=:][ \t\[]*\r?$`)

// keyAbove returns the setting whose list of values the first of some lines has joined.
func keyAbove(settings, lines string) string {
	first, _, _ := strings.Cut(lines, "\n")
	above, _, _ := strings.Cut(settings, first)
	keys := opensList.FindAllString(above, -1)
	if len(keys) == 0 || lines == "" || strings.Contains(first, "=") {
		return ""
	}
	return keys[len(keys)-1]
}

// linesOnlyIn returns the lines of one text that another lacks.
func linesOnlyIn(text, other string) string {
	_, lines, _ := pairOff(strings.Split(other, "\n"), strings.Split(text, "\n"), squash)
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
