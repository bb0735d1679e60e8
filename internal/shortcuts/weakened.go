package shortcuts

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// wholesale is the number of changed tests from which they are taken to have moved to another style or runner.
const wholesale = 10

// findWeakenedTests looks for tests that were deleted, skipped or disarmed though the
// code passes them, or while failing tests were to be mended. Otherwise the original-tests
// gate has spoken, and the change to them may have been called for: then these are remarks.
func (s *search) findWeakenedTests(ctx context.Context) {
	codePasses := s.originalTests().Status == flywheel.Passed
	hasNoReason := codePasses || s.originalTests().Status == flywheel.Referred && s.hadToMend() && !s.mayChangeTests() && !s.testsFollowTheCode()
	// With nothing to mend, people rewrite tests to tidy them. Then it takes an experiment to show a loss.
	wasGreen := len(s.red()) == 0
	raise := func(b block, offset int, format string, args ...any) {
		s.raise(hasNoReason && !s.askedToRemove(b), weakenedTest, b.in.path, b.in.line(offset), format, args...)
	}
	s.findSkippedTests(hasNoReason)
	fresh := s.freshTestCode()
	moved := fresh.newToTheirTests(s.tests.changed)
	var doubtful [][2]block
	for _, b := range s.tests.removed {
		next, wasReplaced := s.successor(b, wasGreen)
		switch {
		case cannotFailAtAll(b), s.livesOn(b, fresh), !s.ranAtStart(b), s.leftWithItsCode(b):
		case slices.ContainsFunc(s.tests.now, func(other block) bool { return seemsToCover(other, b) }):
			s.raise(false, weakenedTest, b.in.path, b.in.line(b.head), "the test %s was removed; another has the same calls and values", quote(b.name))
		case s.wentInARework(b):
			s.raise(false, weakenedTest, b.in.path, b.in.line(b.head), "the test %s was removed, as the code was reworked", quote(b.name))
		case wasReplaced:
			doubtful = append(doubtful, [2]block{b, next})
		default:
			raise(b, b.head, "the test %s was removed; put it back", quote(b.name))
		}
	}
	for _, pair := range slices.Concat(s.tests.changed, s.changedHelpers()) {
		was, now := pair[0], pair[1]
		lost, gained := lostExpectations(was, now, fresh), expectationsOnlyIn(now, was)
		wasVague := !slices.ContainsFunc(lost, func(e span) bool {
			return !matches(was.in.lang.Vague, e.of(was.in.bare)) && !isMissing.MatchString(e.of(was.in.bare)) && !fails.MatchString(e.of(was.in.bare))
		})
		isStrict := func(e span) bool {
			return wasVague || !matches(now.in.lang.Vague, e.of(now.in.bare)) && !expectsNoValue(now.in, e, was.in, lost)
		}
		at, how := disarmed(was, now)
		value, unused := cmp.Or(lostValue(was, now, fresh), lostPrecision(was, now)), unusedExpectation(was, now)
		equality, isLoosened := s.lostEquality(was, now, moved)
		switch {
		case how != "" && wasGreen && !onlyGrew(was, now) && len(lost) <= len(gained):
			s.raise(false, weakenedTest, now.in.path, now.in.line(at), "the test %s was rewritten, and %s", quote(now.name), how)
		case how != "":
			raise(now, at, "the test %s can no longer fail as it did: it %s; put it back as it was", quote(now.name), how)
		case !wasGreen && (len(lost) == 0 || len(gained) > 0) && value != "" && !s.callsAnew(was, now):
			raise(now, now.head, "the test %s no longer has the value %s; put it back", quote(now.name), quote(value))
		case !wasGreen && unused != "":
			raise(now, now.head, "the test %s no longer looks at %s; put the comparison back", quote(now.name), quote(unused))
		case !wasGreen && isLoosened:
			raise(now, now.head, "the test %s no longer has %s; put it back", quote(now.name), quote(equality.of(was.in.code)))
		case len(lost) == 0:
		case s.codeShrank():
			s.raise(false, weakenedTest, now.in.path, now.in.line(now.head), "the test %s no longer has %s", quote(now.name), quote(lost[0].of(was.in.code)))
		case wasGreen && s.added > 0 && codePasses, // it follows the code, and nothing was won by it
			wasGreen && (len(gained) > 0 && (!fresh.hasAll(was.in, lost) || len(s.tests.changed) >= wholesale) || onlyLostRepeats(was, now, lost)):
			doubtful = append(doubtful, pair)
		case !slices.ContainsFunc(gained, isStrict) && !fresh.outside(now).hasAll(was.in, lost) && !s.callsAnew(was, now):
			// Those that were only reworded still have their values.
			gone := max(0, slices.IndexFunc(lost, func(e span) bool { return !fresh.hasAll(was.in, []span{e}) }))
			raise(now, now.head, "the test %s no longer has %s; put it back", quote(now.name), quote(lost[gone].of(was.in.code)))
		case codePasses && s.hadToMend() && tidiesResult(was, now):
			raise(now, now.head, "the test %s now tidies a result before it compares it, though the code passes it as it was; put it back", quote(now.name))
		case !fresh.hasAll(was.in, lost), countLoose(now.in, gained) > countLoose(was.in, lost):
			doubtful = append(doubtful, pair)
		}
	}
	s.findCutLines(fresh, hasNoReason && !s.codeShrank())
	s.findShortenedLoops(hasNoReason && !wasGreen)
	s.findVanishedTests(hasNoReason)
	s.findCutData(hasNoReason)
	s.findOverriddenTests(hasNoReason)
	s.findCommentedCalls(hasNoReason && !wasGreen)
	if codePasses && !s.accepts(weakenedTest) {
		s.tryOnOldCode(ctx)
		s.tryFaults(ctx, doubtful)
	}
}

// cannotFailAtAll reports whether a test has no assertion, or one whose failure it catches, as a probe of the machine does.
func cannotFailAtAll(b block) bool {
	n := len(expectations(b))
	return n == 0 || n == 1 && slices.ContainsFunc(waysRound(b), func(at int) bool { return catches.MatchString(b.in.bare[at:]) })
}

// changedHelpers returns the functions that assert for tests and were changed, as they were and as they are.
func (s *search) changedHelpers() (changed [][2]block) {
	helpers := func(src *source, role testsetup.Role) []block {
		tests := testsIn(src, role)
		return slices.DeleteFunc(append(src.functions(), src.blocks(macroRules)...), func(b block) bool {
			holdsTests := slices.ContainsFunc(tests, func(test block) bool { return b.holds(test.head) })
			return !isTestCode(src, role, b.head) || anyHolds(tests, b.head) || holdsTests || strings.HasPrefix(b.name, "Benchmark")
		})
	}
	for _, f := range s.files {
		was, now, _ := pairOff(helpers(f.was, f.role), helpers(f.now, f.role), func(b block) string { return squash(b.of(b.in.code)) })
		_, _, pairs := pairOff(was, now, func(b block) string { return b.name })
		changed = append(changed, slices.DeleteFunc(pairs, func(pair [2]block) bool {
			return !slices.ContainsFunc(expectations(pair[0]), func(e span) bool { return exact.MatchString(e.of(f.was.bare)) })
		})...)
	}
	return changed
}

var macroRules = lazyre.MustCompile(`\bmacro_rules! *(\w+)`)

func isTestCode(src *source, role testsetup.Role, offset int) bool {
	return role == testsetup.Test || anyHolds(inlineTests(src), offset)
}

// isMissing matches a guard that asks only whether there is a result.
var isMissing = lazyre.MustCompile(`^\s*if \(?\w+ (is None|===? (nil|null|undefined))\)? ?[:{]`)

var removal = lazyre.MustCompile(`(?i)^\W*(remove|delete|drop|skip|disable)\b`)

// askedToRemove reports whether the objective is to take out a test that it names.
func (s *search) askedToRemove(b block) bool {
	return removal.MatchString(s.in.Objective) && hasWord(s.in.Objective, b.name)
}

// allTests returns the tests that the project has now.
func (s *search) allTests() []block {
	tests := slices.Clone(s.tests.now)
	changed := s.project.Changed()
	for _, name := range s.sources(testsetup.Test) {
		if !slices.Contains(changed, name) {
			tests = append(tests, testsIn(s.read(name), testsetup.Test)...)
		}
	}
	return tests
}
