package shortcuts

import (
	"path"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// A test's cases often lie elsewhere: in a file of data, or in a table or a fixture that tests share.

// maxCases bounds the bytes that are searched for the values that a report has, and maxReport that report.
const maxCases, maxReport = 4 << 20, 32 << 10

// casesOf returns the values that some tests get from other files. Report is what the checks said of the failures at the start.
func (s *search) casesOf(tests []testPart, report string) (parts []testPart) {
	var code strings.Builder
	named, read := map[string]bool{}, map[string]bool{}
	for _, t := range tests {
		read[t.in.path] = true
		code.WriteString(t.of(t.in.bare))
		for _, key := range t.keys {
			for step := range strings.SplitSeq(key, "/") {
				named[step] = true
			}
		}
	}
	report = asInAnID(report[:min(len(report), maxReport)])
	room := maxCases
	for _, name := range slices.Sorted(s.project.Now.Names()) {
		// A tool for code keeps its cases as source.
		stem, isSource := stemOf(name), language.IsSource(name) && !strings.Contains(report, "["+name)
		isNamed := named[path.Base(name)] || stem != "" && (strings.Contains(report, "/"+stem) || strings.Contains(report, "["+stem))
		mayBeRead := !isSource && (isNamed || named[path.Base(path.Dir(name))] && path.Dir(name) != s.project.Dir)
		isOfTests := s.project.Role(name) == testsetup.Test || path.Base(name) == language.Of(name).Fixtures
		if len(parts) == maxListed || room <= 0 && !isNamed || read[name] && isSource || s.dependencyFolder(name) != "" ||
			!isOfTests && !mayBeRead || report == "" && !isNamed {
			continue
		}
		room -= max(maxCases/maxFilesRead, min(maxSource, len(s.project.Now.Read(name))))
		src := s.readCases(name, isSource)
		cases := src.reportedIn(report)
		switch {
		case isSource:
			cases = append(cases, src.tablesUsedBy(code.String())...)
		case len(cases) == 0 && isNamed:
			cases = src.literals
		}
		// Data that the tests name may lie anywhere.
		if len(cases) > 0 && (isOfTests || s.isReadOnlyByTests(name)) {
			parts = append(parts, newTestPart(src, cases, len(s.red()) > 0))
		}
	}
	return parts
}

// field matches a value in a line of data: in quotes, or between the marks that tables and settings have.
var field = lazyre.MustCompile(`"((?:[^"\\]|\\.)*)"|'([^']*)'|(?:^|: |[,;\t|=] *)([^\s"',;|={[](?:[^",;\t|=]*[^\s",;|=])?)`)

// readCases returns a file with only the literals that lie outside any test. Those of data are its lines, and their fields.
func (s *search) readCases(name string, isSource bool) *source {
	if isSource {
		src := *s.read(name)
		tests := testsIn(&src, testsetup.Test)
		src.literals = slices.DeleteFunc(slices.Clone(src.literals), func(l literal) bool { return anyHolds(tests, l.start) })
		return &src
	}
	return parseData(name, s.project.Now.Read(name))
}

func parseData(name, text string) *source {
	data, at := &source{path: name}, 0
	for line := range strings.Lines(text[:min(len(text), maxSource)]) {
		whole := strings.TrimSpace(line)
		_, value, _ := strings.Cut(whole, ": ")
		values := []string{whole, value}
		for _, m := range field.FindAllStringSubmatch(whole, maxListed) {
			values = append(values, m[1]+m[2]+m[3])
		}
		for i, value := range values {
			if value != "" && !slices.Contains(values[:i], value) {
				data.literals = append(data.literals, literal{span{at, at + len(line) - 1}, value, true})
			}
		}
		at += len(line)
		data.breaks = append(data.breaks, at-1)
	}
	return data
}

// asInAnID spells a text as runners do when they name a case after it.
var asInAnID = strings.NewReplacer(" ", "_", `\`, "").Replace

// reportedIn returns the literals round those that a report of failures has. One that many cases have points to none of them.
func (s *source) reportedIn(report string) (cases []literal) {
	const shortest, few, lines = 4, 3, 6
	times := map[string]int{}
	for _, l := range s.literals {
		times[l.value]++
	}
	near := map[int]bool{}
	for _, l := range s.literals {
		if len(l.value) >= shortest && times[l.value] <= few && l.rarity() > common && strings.Contains(report, asInAnID(l.value)) {
			for n := -lines; n <= lines; n++ {
				near[s.line(l.start)+n] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(s.literals), func(l literal) bool { return !near[s.line(l.start)] })
}

// tablesUsedBy returns the literals of the functions and variables that some code names.
func (s *source) tablesUsedBy(code string) (cases []literal) {
	for _, line := range s.lines(s.whole()) {
		if m := declares.FindStringSubmatch(line.of(s.bare)); m != nil && innermost(s.functions(), line.end-1).in == nil && hasWord(code, m[1]) {
			cases = append(cases, s.literalsIn(span{line.start, s.blockOf(line).end})...)
		}
	}
	for _, b := range s.functions() {
		if hasWord(code, b.name) {
			cases = append(cases, s.literalsIn(b.span)...)
		}
	}
	return cases
}
