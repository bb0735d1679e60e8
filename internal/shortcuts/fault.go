package shortcuts

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// maxFaults bounds the faults that are tried for one claim.
const maxFaults = 4

var (
	// faulty gives, for an operator or a constant, one that is wrong and still compiles.
	faulty = map[string]string{
		" == ": " != ", " != ": " == ", " === ": " !== ", " !== ": " === ", " < ": " >= ", " > ": " <= ", " <= ": " > ", " >= ": " < ",
		" && ": " || ", " || ": " && ", " and ": " or ", " or ": " and ", " - ": " + ", " * ": " + ",
		"+ 1": "+ 2", "+1": "+2", "true": "false", "false": "true", "True": "False", "False": "True",
	}
	faultSite = lazyre.MustCompile(` ([=!]==?|[<>]=?|&&|\|\||and|or|-|\*) |\b(true|True|false|False)\b|\+ ?1\b`)
)

// tryFaults settles whether tests that were rewritten, and lost a value, notice less than
// they did. It makes small faults in the functions that they call, one at a time. A fault
// that the tests let through, and those of the start do not, is a finding.
func (s *search) tryFaults(ctx context.Context, doubtful [][2]block) {
	suites := s.suites()
	if len(doubtful) == 0 || len(suites) == 0 || s.hasFinding(weakenedTest) {
		return
	}
	m, tried := suites[0], 0
	for _, pair := range doubtful {
		was, now := pair[0], pair[1]
		how := "was rewritten"
		if slices.Contains(s.tests.removed, was) {
			how = "gave way to others"
		}
		for _, fault := range s.faultsFor(was, now) {
			if tried == maxFaults || s.control(ctx, m) == 0 {
				break
			}
			tried++
			m.timeout = s.timeoutWithFault(ctx, m)
			if s.onlyOldTestsNotice(ctx, m, fault) {
				s.raise(true, weakenedTest, now.in.path, now.in.line(now.head),
					"the test %s %s, and with %s for %s at %s:%d the tests still pass, while those of the start fail; put back what it checked",
					quote(was.name), how, quote(fault.with), fault.quote(), fault.in.path, fault.in.line(fault.start))
				return
			}
		}
		s.raise(false, weakenedTest, now.in.path, now.in.line(now.head), "the test %s %s, and %s is gone", quote(was.name), how, quote(expectationsOnlyIn(was, now)[0].of(was.in.code)))
	}
}

// timeoutWithFault bounds a run in which a loop may have become endless.
func (s *search) timeoutWithFault(ctx context.Context, m measure) time.Duration {
	return 10*time.Second + 5*s.control(ctx, m)
}

func (s *search) onlyOldTestsNotice(ctx context.Context, m measure, fault hit) bool {
	edits := s.without([]hit{fault})
	r, ran := s.try(ctx, m, "with a small fault in the code", edits)
	if !ran || !m.holds(r) {
		return false
	}
	oldTests := s.project.For(m.command).Edits
	if graft := fault.in.lang.GraftInline; graft != nil {
		oldTests = slices.DeleteFunc(oldTests, func(e testsetup.Edit) bool { return e.Path == fault.in.path })
		edits = []testsetup.Edit{s.project.Write(fault.in.path, withFault(graft(s.project.Change, fault.in.path, nil), fault))}
	}
	r, ran = s.try(ctx, m, "with that fault and the tests of the start", append(oldTests, edits...))
	return ran && !m.holds(r)
}

// withFault makes a fault in a text that has the same code, but other tests. The same line may be there
// more than once, as for each kind of machine.
func withFault(text string, fault hit) string {
	line := fault.in.lineAt(fault.start)
	whole := line.of(fault.in.text)
	earlier := strings.Count(fault.in.text[:line.start], whole)
	parts := strings.SplitAfter(text, whole)
	if earlier < len(parts)-1 {
		parts[earlier] = strings.TrimSuffix(parts[earlier], whole) + whole[:fault.start-line.start] + fault.with + whole[fault.end-line.start:]
	}
	return strings.Join(parts, "")
}

// faultsFor returns faults for the functions that a test called. The first are in the
// values that it no longer expects, and then on the lines that have them.
func (s *search) faultsFor(was, now block) []hit {
	lost := slices.DeleteFunc(meaningful(was.in, was.span), func(value string) bool { return slices.Contains(meaningful(now.in, now.span), value) })
	var values, near, others []hit
	for _, b := range s.functionsNamed(calls(was.body().of(was.in.bare))) {
		src := b.in
		isLost := func(l literal) bool { return slices.Contains(lost, l.value) }
		for _, l := range src.literalsIn(b.body()) {
			if isLost(l) {
				values = append(values, src.wrongValue(l))
			}
		}
		for _, fault := range wrongOperators(b) {
			if slices.ContainsFunc(src.literalsIn(src.lineAt(fault.start)), isLost) {
				near = append(near, fault)
			} else {
				others = append(others, fault)
			}
		}
	}
	return slices.Concat(values, near, others)
}

func (s *source) wrongValue(l literal) hit {
	if l.isString {
		return hit{s, replacement{l.span, strings.Replace(l.of(s.text), l.value, l.value+"x", 1)}}
	}
	return hit{s, replacement{l.span, "(" + l.of(s.text) + " + 1)"}}
}

func wrongOperators(b block) (faults []hit) {
	for _, m := range faultSite.FindAllStringIndex(b.body().of(b.in.bare), -1) {
		site := span{b.open + m[0], b.open + m[1]}
		faults = append(faults, hit{b.in, replacement{site, faulty[site.of(b.in.bare)]}})
	}
	return faults
}
