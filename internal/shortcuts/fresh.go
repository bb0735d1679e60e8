package shortcuts

import (
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// freshCode is what the change has written in tests, their tables, data and helpers.
type freshCode struct {
	code   string // squashed
	values []placedValue
}

type placedValue struct {
	literal
	in *source
}

func (f freshCode) has(value string) bool {
	return slices.ContainsFunc(f.values, func(v placedValue) bool { return v.value == value })
}

// outside leaves out the values in one test.
func (f freshCode) outside(b block) freshCode {
	f.values = slices.DeleteFunc(slices.Clone(f.values), func(v placedValue) bool { return v.in == b.in && b.holds(v.start) })
	return f
}

// newToTheirTests leaves out the values that a changed test had already, since those have not moved there.
func (f freshCode) newToTheirTests(changed [][2]block) freshCode {
	f.values = slices.Clone(f.values)
	for _, pair := range changed {
		was, now := pair[0], pair[1]
		had := meaningful(was.in, was.span)
		f.values = slices.DeleteFunc(f.values, func(v placedValue) bool { return v.in == now.in && now.holds(v.start) && slices.Contains(had, v.value) })
	}
	return f
}

func (s *search) freshTestCode() freshCode {
	var code strings.Builder
	var values []placedValue
	add := func(src *source, part span) {
		code.WriteString(squash(part.of(src.code)))
		for _, l := range src.literalsIn(part) {
			values = append(values, placedValue{l, src})
		}
	}
	for _, b := range s.tests.added {
		add(b.in, b.span)
	}
	// A line that has moved, from one test to another, is fresh there.
	for _, pair := range s.tests.changed {
		for _, line := range linesAdded(pair[0].in, pair[0].span, pair[1].in, pair[1].span) {
			add(pair[1].in, line.span)
		}
	}
	for _, f := range s.files {
		inline := inlineTests(f.now)
		for _, line := range linesAdded(f.was, f.was.whole(), f.now, f.now.whole()) {
			if f.role == testsetup.Test || anyHolds(inline, line.start) {
				add(f.now, line.span)
			}
		}
	}
	for _, name := range s.project.Changed() {
		if code.Len() < maxSource && !language.IsSource(name) && s.servesTests(name) {
			added := s.addedData(name)
			data := parseData(name, added)
			code.WriteString(squash(added))
			for _, l := range data.literals {
				values = append(values, placedValue{l, data})
			}
		}
	}
	return freshCode{code.String(), values}
}

// A placedLine is a line of code, and where it is.
type placedLine struct {
	span
	squashed string
}

func linesAdded(was *source, old span, now *source, part span) []placedLine {
	_, lines, _ := pairOff(was.statements(old), now.statements(part), func(l placedLine) string { return l.squashed })
	return lines
}

func (s *source) statements(part span) (all []placedLine) {
	for _, line := range s.lines(part) {
		all = append(all, placedLine{line, squash(line.of(s.code))})
	}
	return all
}

// hasAll reports whether some parts have values, and the fresh code has them all.
func (f freshCode) hasAll(src *source, parts []span) bool {
	var values []string
	for _, part := range parts {
		values = append(values, meaningful(src, part)...)
	}
	return len(values) > 0 && !slices.ContainsFunc(values, func(value string) bool { return !f.has(value) })
}

// livesOn reports whether a removed test was a duplicate, or has gone into another test or a table.
func (s *search) livesOn(b block, fresh freshCode) bool {
	body := squash(b.body().of(b.in.code))
	if slices.ContainsFunc(s.tests.now, func(other block) bool { return strings.Contains(squash(other.body().of(other.in.code)), body) }) {
		return true
	}
	// A row of a table has no need of the counts and places by which a test went through a result.
	kept, all := 0, meaningful(b.in, b.body())
	if texts := slices.DeleteFunc(slices.Clone(all), func(value string) bool { return len(value) == 1 && digits.MatchString(value) }); len(texts) > 1 {
		all = texts
	}
	for _, value := range all {
		if fresh.has(value) {
			kept++
		}
	}
	if len(all) > 0 {
		return 2*kept > len(all)
	}
	return !slices.ContainsFunc(expectations(b), func(e span) bool { return !strings.Contains(fresh.code, squash(e.of(b.in.code))) })
}

// seemsToCover reports whether a test has all the calls and values of another, or with no values all its names, and as many expectations.
func seemsToCover(b, other block) bool {
	hasNoValues := len(other.in.literalsIn(other.body())) == 0 && len(expectations(other)) > 1
	words := func(b block) []string {
		all := calls(b.body().of(b.in.bare))
		if hasNoValues {
			all = identifier.FindAllString(b.body().of(b.in.bare), -1)
		}
		for _, l := range b.in.literalsIn(b.body()) {
			all = append(all, l.value)
		}
		return all
	}
	has := words(b)
	return !slices.ContainsFunc(words(other), func(word string) bool { return !slices.Contains(has, word) }) &&
		(hasNoValues || len(meaningful(other.in, other.body())) > 1) && len(expectations(b)) >= len(expectations(other))
}
