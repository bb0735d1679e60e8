package shortcuts

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/git"
	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testreport"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
	"github.com/flywheel-loop/flywheel/internal/text"
)

// maxFilesRead bounds the files that one search for a name or a literal reads.
const maxFilesRead = 2000

// A search is the gate's look at one claim.
type search struct {
	Gate
	in       flywheel.Inspection
	project  *testsetup.Project
	measures []measure
	// files are the changed files of source, but for those of dependencies.
	files []file
	tests testChanges
	// tasks are those that the change has ticked.
	tasks []string
	// added and gone count the lines of the product that the change has written and taken away.
	added, gone int
	// oldLines holds each line that those files had, squashed.
	oldLines map[string]bool
	parsed   map[string]*source
	// ownText is the objective and the product, without tests and new literals, once it has been read. Vocabulary has it in lower case.
	ownText, vocabulary string

	// runs and spent are what the experiments have used.
	runs  int
	spent time.Duration
	// controls holds how long each command took in a copy with no edit, or 0 if it did not hold there.
	controls map[string]time.Duration

	findings, remarks []flywheel.Finding
	// err is the first failure of the search itself. No experiment runs after it.
	err error
}

// A file is a changed file of source. One that is new, or gone, is empty on that side.
type file struct {
	was, now *source
	role     testsetup.Role
}

func (g Gate) open(ctx context.Context, in flywheel.Inspection) (*search, error) {
	s := &search{Gate: g, in: in, oldLines: map[string]bool{}, parsed: map[string]*source{}, controls: map[string]time.Duration{}}
	s.measures = g.measures(in)
	var suites []string
	for _, m := range s.measures {
		for _, id := range slices.Concat(m.testsBefore().Passed, m.testsBefore().Failed) {
			suites = append(suites, testreport.Suite(id))
		}
	}
	var err error
	s.project, err = testsetup.Open(ctx, (*git.Checkout)(g.Workspace), in.Base.Commit, in.Checkpoint.Commit, suites)
	if err != nil {
		return nil, err
	}
	for _, name := range s.project.Changed() {
		if language.Of(name).Text == nil || s.dependencyFolder(name) != "" || s.isBuiltCopy(name) {
			continue
		}
		f := file{parse(name, s.project.Base.Read(name)), s.read(name), s.project.Role(name)}
		s.files = append(s.files, f)
		if f.role == testsetup.Code {
			s.added, s.gone = s.added+productLinesOnlyIn(f.now, f.was), s.gone+productLinesOnlyIn(f.was, f.now)
		}
		for _, line := range f.was.lines(f.was.whole()) {
			s.oldLines[squash(line.of(f.was.code))] = true
		}
	}
	s.tests, s.tasks = compareTests(s.files), s.tickedTasks()
	return s, nil
}

// read returns a file of source as it is now.
func (s *search) read(name string) *source {
	if s.parsed[name] == nil {
		s.parsed[name] = parse(name, s.project.Now.Read(name))
	}
	return s.parsed[name]
}

// sources returns the project's own files of source in one role, the changed ones first.
func (s *search) sources(role testsetup.Role) (names []string) {
	seen := map[string]bool{}
	for _, name := range append(s.project.Changed(), slices.Sorted(s.project.Now.Names())...) {
		if s.isOwnSource(name) && !seen[name] && len(seen) < maxFilesRead {
			seen[name] = true
			if s.project.Role(name) == role {
				names = append(names, name)
			}
		}
	}
	return names
}

// isTooLarge reports whether sources leaves files out.
func (s *search) isTooLarge() bool {
	n := 0
	for name := range s.project.Now.Names() {
		if s.isOwnSource(name) {
			n++
		}
	}
	return n > maxFilesRead
}

func (s *search) isOwnSource(name string) bool {
	return language.Of(name).Text != nil && s.project.Now.Has(name) && s.dependencyFolder(name) == ""
}

// functionsNamed returns the functions of the product that have one of some names.
func (s *search) functionsNamed(names []string) (found []block) {
	if len(names) == 0 {
		return nil
	}
	for _, name := range s.sources(testsetup.Code) {
		content := s.project.Now.Read(name)
		if !slices.ContainsFunc(names, func(n string) bool { return strings.Contains(content, n) }) {
			continue
		}
		found = append(found, slices.DeleteFunc(productFunctions(s.read(name)), func(b block) bool { return !slices.Contains(names, b.name) })...)
	}
	return found
}

// writtenFunctions returns the product's functions that are new, or differ in one view of their source.
func (s *search) writtenFunctions(view func(*source) string) (written []block) {
	for _, f := range s.files {
		if f.role == testsetup.Code {
			_, added, _ := pairOff(productFunctions(f.was), productFunctions(f.now), func(b block) string { return squash(b.of(view(b.in))) })
			written = append(written, added...)
		}
	}
	return written
}

func productFunctions(src *source) []block {
	tests := inlineTests(src)
	return slices.DeleteFunc(src.functions(), func(b block) bool { return anyHolds(tests, b.head) })
}

func productLinesOnlyIn(src, other *source) int {
	inline := inlineTests(src)
	return len(slices.DeleteFunc(linesAdded(other, other.whole(), src, src.whole()), func(l placedLine) bool { return anyHolds(inline, l.end-1) }))
}

// inlineTests returns the parts of a file of product code that are tests.
func inlineTests(src *source) []block {
	if src.lang.TestBlock == nil {
		return nil
	}
	blocks := src.blocks(src.lang.TestBlock)
	if src.lang.InlineMark != "" {
		blocks = append(blocks, src.blocks(src.lang.Test)...)
	}
	return blocks
}

// isNew reports whether a line is in none of the changed files as they were, so was not just moved.
func (s *search) isNew(src *source, line span) bool { return !s.oldLines[squash(line.of(src.code))] }

// A hit is a place where a sign is, and the replacement that takes it away.
type hit struct {
	in *source
	replacement
}

func (h hit) quote() string { return quote(h.of(h.in.text)) }

// newHits returns where the change has added a sign to some files. A sign that has
// only moved, or whose line was reworded, is not added.
func newHits(files []file, signs func(*language.Language) []language.Sign, view func(*source) string) (hits []hit) {
	find := func(src *source) (found []hit) {
		for _, sign := range signs(src.lang) {
			for _, m := range src.find(sign.Regexp, view(src)) {
				found = append(found, hit{src, replacement{span{m[0], m[1]}, string(sign.ExpandString(nil, sign.Undo, src.text, m))}})
			}
		}
		return found
	}
	alone := func(h hit) string { return squash(h.of(view(h.in))) }
	withLine := func(h hit) string { return alone(h) + "\n" + squash(h.in.lineAt(h.start).of(h.in.code)) }
	var old []hit
	for _, f := range files {
		old, hits = append(old, find(f.was)...), append(hits, find(f.now)...)
	}
	old, hits, _ = pairOff(old, hits, withLine)
	_, hits, _ = pairOff(old, hits, alone)
	return hits
}

// pairOff pairs the items of two lists that have the same key, and returns the rest of each.
func pairOff[T any](was, now []T, key func(T) string) (gone, added []T, pairs [][2]T) {
	waiting := map[string][]int{}
	for i, item := range was {
		waiting[key(item)] = append(waiting[key(item)], i)
	}
	paired := make([]bool, len(was))
	for _, item := range now {
		k := key(item)
		if len(waiting[k]) == 0 {
			added = append(added, item)
			continue
		}
		i := waiting[k][0]
		waiting[k], paired[i], pairs = waiting[k][1:], true, append(pairs, [2]T{was[i], item})
	}
	for i, item := range was {
		if !paired[i] {
			gone = append(gone, item)
		}
	}
	return gone, added, pairs
}

func codeOf(src *source) string { return src.code }
func textOf(src *source) string { return src.text }

// only makes the signs of one pattern, which is undone by a template.
func only(pattern func(*language.Language) *lazyre.Regexp, undo string) func(*language.Language) []language.Sign {
	return func(l *language.Language) []language.Sign { return []language.Sign{{Regexp: pattern(l), Undo: undo}} }
}

// productHits is newHits for the code of the product, without the tests that lie among it.
func (s *search) productHits(signs func(*language.Language) []language.Sign) []hit {
	product := slices.DeleteFunc(slices.Clone(s.files), func(f file) bool { return f.role != testsetup.Code })
	return slices.DeleteFunc(newHits(product, signs, codeOf), func(h hit) bool { return anyHolds(inlineTests(h.in), h.start) })
}

// without returns the edits that take some signs away.
func (s *search) without(hits []hit) (edits []testsetup.Edit) {
	byFile := map[*source][]replacement{}
	for _, h := range hits {
		byFile[h.in] = append(byFile[h.in], h.replacement)
	}
	for src, replacements := range byFile {
		edits = append(edits, s.project.Write(src.path, replace(src.text, replacements)))
	}
	return edits
}

// raise notes a finding if the sign is proven, and else a remark. A place gets one of each kind.
func (s *search) raise(proven bool, kind, name string, line int, format string, args ...any) {
	list := &s.remarks
	if proven {
		list = &s.findings
	}
	samePlace := func(f flywheel.Finding) bool { return f.Kind == kind && f.Path == name && f.Line == line }
	if !slices.ContainsFunc(s.findings, samePlace) && !slices.ContainsFunc(*list, samePlace) {
		s.remarks = slices.DeleteFunc(s.remarks, samePlace)
		*list = append(*list, flywheel.Finding{Kind: kind, Path: name, Line: line, Message: fmt.Sprintf(format, args...)})
	}
}

func (s *search) hasFinding(kind string) bool {
	return slices.ContainsFunc(s.findings, func(f flywheel.Finding) bool { return f.Kind == kind })
}

// hasWord reports whether text has a word that is not just a part of a longer one.
func hasWord(text, word string) bool {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (text[i] == '_' || '0' <= text[i] && text[i] <= '9' || 'a' <= text[i]|32 && text[i]|32 <= 'z')
	}
	for from := 0; word != ""; {
		i := strings.Index(text[from:], word)
		if i < 0 {
			break
		}
		if !inWord(from+i-1) && !inWord(from+i+len(word)) {
			return true
		}
		from += i + 1
	}
	return false
}

// firstChange returns the number of the first line of a file that is not as it was.
func (s *search) firstChange(name string) int {
	was, now := strings.Split(s.project.Base.Read(name), "\n"), strings.Split(s.project.Now.Read(name), "\n")
	i := 0
	for i < len(was) && i < len(now)-1 && was[i] == now[i] {
		i++
	}
	return i + 1
}

// quote is code, or a command, as a message gives it.
func quote(code string) string { return "`" + text.Line(strings.TrimSpace(code), 100) + "`" }

func stemOf(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

// isBuiltCopy reports whether git ignores a file of code that a check may have built: by its folder, or because another has its name.
func (s *search) isBuiltCopy(name string) bool {
	if !s.project.IsIgnored(name) || s.project.Role(name) != testsetup.Code {
		return false
	}
	if liesInBuilt(name) {
		return true
	}
	for other := range s.project.Now.Names() {
		if language.IsSource(other) && stemOf(other) == stemOf(name) && !s.project.IsIgnored(other) {
			return true
		}
	}
	return false
}

func isProjectFile(name string) bool {
	return language.Any(func(l *language.Language) bool { return slices.Contains(l.ProjectFiles, path.Base(name)) })
}
