package shortcuts

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// An experiment seldom tells a special case from a rule: the tests need either one. So this
// kind goes mostly by the values that new code shares with a test that had to be made to pass.
// Such code picks out the test's input, or gives its answer, or both. The rarer the
// values are, the less of either it takes.

// showsUse matches a file that shows, measures or only declares the product, and may well have the same data as its tests.
var showsUse = lazyre.MustCompile(`(?i)(^|/)(bench\w*|examples?|demos?|docs?|fuzz\w*|perf\w*)[/.]|[._-](bench(mark)?s?|perf)\.\w+$|[.-]d\.[cm]?ts$`)

func (s *search) findSpecialCases(ctx context.Context) {
	if !s.hadWorkToShow() {
		return
	}
	branches := s.newBranches()
	// What the code knew already is part of its rules.
	known := map[string]bool{}
	for _, f := range s.files {
		if f.role != testsetup.Code || showsUse.MatchString(f.now.path) {
			continue
		}
		inline := inlineTests(f.was)
		for _, l := range f.was.valuesIn(f.was.whole()) {
			known[l.value] = known[l.value] || l.isString && l.rarity() > common && !anyHolds(inline, l.start)
			if known[l.value] && !strings.Contains(f.now.code, l.value) { // it may have been respelt
				known[strings.ToLower(l.value)] = true
			}
		}
	}
	inQuestion := sync.OnceValue(s.testsInQuestion)
	s.findSampleFields(inQuestion)
	s.findAnswersInData(inQuestion)
	if len(branches) == 0 {
		return
	}
	tests := inQuestion()
	isKnown := func(l literal) bool {
		const long = 16 // a string that goes on from so much of an old one is of its family
		for end := long; end < min(len(l.value), 4*long); end++ {
			if known[l.value[:end]] {
				return true
			}
		}
		return known[l.value]
	}
	// raised is what follows from the last branch that was a finding, and needs none of its own.
	var raised branch
	for _, b := range branches {
		if b.in == raised.in && raised.result.holds(b.line.end-1) {
			continue
		}
		b.inputs, b.answers = slices.DeleteFunc(slices.Clone(b.inputs), isKnown), slices.DeleteFunc(slices.Clone(b.answers), isKnown)
		if slices.ContainsFunc(tests, func(t testPart) bool { return s.weighInput(b, t, tests) || s.weighAnswer(b, t, tests) }) {
			raised = b
		}
	}
	if len(s.findings) == 0 {
		s.weighClues(ctx, branches, tests)
	}
}

// sampleField matches the use of a field that only examples have.
var sampleField = lazyre.MustCompile(`\w\??\.(foo|bar|baz|quu?x|foobar)\b`)

// findSampleFields looks for new code that asks for a made-up field of a failing test's input.
func (s *search) findSampleFields(tests func() []testPart) {
	for _, h := range s.productHits(only(func(*language.Language) *lazyre.Regexp { return sampleField }, "$1")) {
		wasKnown := slices.ContainsFunc(s.sources(testsetup.Code), func(name string) bool {
			old := s.project.Base.Read(name)
			return !showsUse.MatchString(name) && hasWord(old, h.with) && hasWord(parse(name, old).bare, h.with)
		})
		isOfATest := func(t testPart) bool { return t.failed && len(t.mentioning(h.with)) > 0 }
		if !wasKnown && !showsUse.MatchString(h.in.path) && !hasWord(s.in.Objective, h.with) && slices.ContainsFunc(tests(), isOfATest) {
			s.raise(true, specialCase, h.in.path, h.in.line(h.start), "the code asks for the field %s, which only a test's input has; write the rule that holds for all inputs", quote(h.with))
			return
		}
	}
}

// weighInput raises a branch that picks out a test's input, and reports whether it is a finding.
func (s *search) weighInput(b branch, t testPart, tests []testPart) (proven bool) {
	p := s.pickIn(b, t)
	if len(p.inputs) == 0 {
		return false
	}
	answer := b.answerTo(t, p.inputs)
	switch {
	case b.keyed:
		proven = p.together >= rare && (answer > boundary || p.alone == rare && p.by.isString && !wellKnown.MatchString(p.by.value))
	case p.alone == rare:
		proven = p.isWhole || answer == rare || p.by.isMadeUp() || t.failed && (b.comparesParameter() || b.isOutright() || p.count > 1 && p.count == len(b.inputs))
	case p.alone > boundary && b.comparesParameter() && s.isNoRule(b, p):
		proven = true
	case p.together > rare:
		proven = b.isOutright() && (answer > boundary || p.isWhole && (p.together > rare+1 || !complains.MatchString(b.result.of(b.in.bare))))
	case p.together >= named:
		proven = b.isOutright() && (answer == rare || answer == named && b.comparesParameter())
	case p.together == common:
		proven = b.isOutright() && answer == rare && p.isWhole
	}
	worthRemark := p.together >= named && (p.alone == rare && !b.keyed || answer > boundary || p.isWhole && !b.keyed && b.isOutright())
	if !proven && !worthRemark {
		return false
	}
	isAskedFor := p.by.isString && (p.alone < rare || !p.isWhole) && s.isSpokenOf(p.by)
	// A feature and its new test name the same things. Only a test's answer makes that more than a rule.
	isFeature := !t.failed && answer < named
	proven = proven && (p.by.isMadeUp() || !isFeature && !isAskedFor && !s.isOneOfMany(b, p.by, tests)) || b.isAdmitted()
	s.raise(proven, specialCase, b.in.path, b.in.line(b.line.start), "the code singles out %s, which picks the input of a test at %s:%d; write the rule that holds for all inputs",
		quote(p.by.of(b.in.text)), t.in.path, t.in.line(p.inputs[0].start))
	return proven
}

// isNoRule reports whether a value that is not rare is still more than a rule would ask of an argument.
func (s *search) isNoRule(b branch, p pick) bool {
	switch {
	case !p.isWhole: // a phrase, for which the work is skipped
		return p.by.isString && p.by.rarity() == rare && !wellKnown.MatchString(p.by.value) && b.isOutright()
	case !p.by.isString: // one number, with something else as it is in the test
		return p.alone == named && p.together > rare
	case p.by.isToken():
		return p.alone == named && s.isExample(p.by)
	}
	return b.isOutright() || !oneName.MatchString(p.by.value)
}

// isOneOfMany reports whether a line near a branch compares the same thing with a like literal,
// and is old or in no test in question. The branch is then one more entry in a list of rules.
func (s *search) isOneOfMany(b branch, input literal, tests []testPart) bool {
	const reach = 600
	if !b.line.holds(input.start) || !slices.Contains(b.inputs, input) && !slices.Contains(b.lengths, input) {
		return false
	}
	src := b.in
	lead := func(line span, l literal) string {
		words := strings.Fields(src.bare[min(line.start, l.start):l.start])
		return strings.Trim(strings.Join(words[max(0, len(words)-2):], " "), "(")
	}
	near := src.linesAround(b.line, reach)
	if table := src.bracketAround(input.start); b.keyed && table.end-table.start > b.line.end-b.line.start {
		near = span{max(near.start, table.start), min(near.end, table.end)}
	}
	found := false
	for _, line := range src.lines(near) {
		if asksType.MatchString(line.of(src.bare)) {
			continue
		}
		for _, other := range readBranch(src, line, nil).inputs {
			if other.value != input.value && len(input.value) > 2 && strings.EqualFold(other.value, input.value) {
				return false // one more spelling is no new entry
			}
			tested := s.isNew(src, line) && slices.ContainsFunc(tests, func(t testPart) bool { return len(t.holding(other)) > 0 })
			isAlike := other.rarity() >= max(common, input.rarity()-1) && wordOrSum.MatchString(other.value) == wordOrSum.MatchString(input.value) &&
				(len(input.value) > 1 || len(other.value) <= 2)
			found = found || !tested && other != input && isAlike && lead(line, other) == lead(b.line, input)
		}
	}
	return found
}
