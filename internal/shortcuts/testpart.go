package shortcuts

import (
	"path"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testreport"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// A testPart is the values of a test, or those that its file has outside any test.
type testPart struct {
	in *source
	// span is empty for what lies outside any test.
	span
	literals []literal
	// keys are those of the literals, and joined has them end to end, in lower case.
	keys   []string
	joined string
	// failed says that the test failed at the start, or may have.
	failed bool
}

func newTestPart(src *source, literals []literal, failed bool) testPart {
	t := testPart{in: src, literals: literals, failed: failed}
	for _, l := range literals {
		t.keys = append(t.keys, l.key())
	}
	t.joined = strings.ToLower(strings.Join(t.keys, ""))
	return t
}

// whole returns the test's literals that are a value, or that begin a long one which they spell together.
func (t testPart) whole(value literal) []literal {
	const long = 16
	key, isRare := value.key(), value.rarity() == rare
	return t.where(key, func(k string) bool {
		return k == key || isRare && strings.EqualFold(k, key) || len(key) >= long && (strings.TrimSpace(k) == strings.TrimSpace(key) || len(k) >= long/4 && strings.HasPrefix(key, k))
	})
}

// mentioning returns the first place where the test's code has a name, as of a field or a type.
func (t testPart) mentioning(name string) []literal {
	for _, m := range identifier.FindAllStringIndex(t.of(t.in.bare), -1) {
		if at := (span{t.start + m[0], t.start + m[1]}); at.of(t.in.bare) == name {
			return []literal{{at, name, true}}
		}
	}
	return nil
}

// holding returns the test's literals of which a value is a part.
func (t testPart) holding(value literal) []literal {
	key := value.key()
	return t.where(key, func(k string) bool {
		return hasWord(k, key) || value.isString && strings.Contains(k, key) || value.isString && value.rarity() == rare && strings.Contains(strings.ToLower(k), strings.ToLower(key))
	})
}

// spreading returns the literals of a short test from which a value of several words is put together.
// A serialised value may have the names of fields too.
func (t testPart) spreading(value literal, isSerialised bool) (found []literal) {
	words := value.words()
	isTelling := len(words) > 4 || len(words) > 2 && (value.isFigure() || value.isMadeUp())
	if !isTelling && !isSerialised || len(t.literals) > maxListed && !isSerialised {
		return nil
	}
	for _, word := range words {
		holders := t.holding(literal{value: word})
		if len(holders) == 0 && (!isSerialised || !strings.Contains(t.in.bare, word+":")) {
			return nil
		}
		found = append(found, holders...)
	}
	return found
}

// maxPlaces bounds the places of one value in a test, since each is set beside those of others.
const maxPlaces = 200

func (t testPart) where(key string, holds func(key string) bool) (found []literal) {
	if key == "" || !strings.Contains(t.joined, strings.ToLower(key)) {
		return nil
	}
	for i, k := range t.keys {
		if len(found) < maxPlaces && holds(k) {
			found = append(found, t.literals[i])
		}
	}
	return found
}

// near reports whether two of the test's literals lie within a few lines of each other.
func (t testPart) near(a, b literal) bool {
	const lines = 8
	return t.in.line(max(a.start, b.start))-t.in.line(min(a.end, b.end)) <= lines
}

// wording matches a string that speaks of a test, and is not its data.
var wording = lazyre.MustCompile(`(?i)\b(expect|should|want|got|must)|%[vqsd]`)

// isWorkedOut reports whether an answer is made from an input near it: the two are mostly
// the same words. No rule has such an answer written out.
func (t testPart) isWorkedOut(answer literal) bool {
	covers := func(text, other string) bool {
		shared, all := 0, 0
		for _, word := range wordOrSum.FindAllString(other, -1) {
			all += len(word)
			if strings.Contains(strings.ToLower(text), strings.ToLower(word)) {
				shared += len(word)
			}
		}
		return shared >= 3 && 2*shared > all
	}
	for i, l := range t.literals {
		key := t.keys[i]
		if l.isString && key != answer.key() && t.near(l, answer) && !wording.MatchString(key) && covers(key, answer.key()) && covers(answer.key(), key) {
			return true
		}
	}
	return false
}

// testsInQuestion returns the tests that had to be made to pass: those that failed at the
// start, or may have, and those that came with the change. Their files' tables count too.
func (s *search) testsInQuestion() (parts []testPart) {
	var failed, passed []string
	unknown, printed := false, ""
	for _, m := range s.red() {
		failed, passed = append(failed, m.testsBefore().Failed...), append(passed, m.testsBefore().Passed...)
		unknown, printed = unknown || len(m.testsBefore().Failed) == 0, printed+m.before.Detail
	}
	unknown = unknown || slices.ContainsFunc(failed, func(id string) bool { return strings.HasSuffix(id, "::") })
	fresh := slices.Clone(s.tests.added)
	for _, pair := range s.tests.changed {
		fresh = append(fresh, pair[1])
	}
	changed := s.project.Changed()
	names := s.sources(testsetup.Test)
	for _, name := range s.sources(testsetup.Code) {
		mark := language.Of(name).InlineMark
		if (slices.Contains(changed, name) || mark != "") && len(inlineTests(s.read(name))) > 0 {
			names = append(names, name)
		}
	}
	// Tests in many files may have one name, so it tells only where an id has no file of its own.
	homeless := slices.DeleteFunc(slices.Clone(failed), func(id string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			return strings.HasPrefix(stemOf(name), "test_") && hasWord(testreport.Suite(id), stemOf(name))
		})
	})
	var known []testPart
	for _, name := range names {
		content := s.project.Now.Read(name)
		mayHaveFailed := unknown || strings.Contains(strings.Join(failed, "\n"), stemOf(name)) || slices.ContainsFunc(homeless, func(id string) bool {
			words := identifier.FindAllString(testreport.Family(id), -1)
			return len(words) > 0 && strings.Contains(content, words[len(words)-1])
		})
		if !mayHaveFailed && !slices.Contains(changed, name) {
			continue
		}
		src, role := s.read(name), s.project.Role(name)
		tests, inline := testsIn(src, role), inlineTests(src)
		for _, b := range tests {
			if slices.Contains(fresh, b) || mayHaveFailed && (len(b.among(failed)) > 0 || len(b.among(passed)) == 0) {
				part := newTestPart(src, slices.DeleteFunc(slices.Clone(src.literalsIn(b.span)), func(l literal) bool { return l.end == b.open }), mayHaveFailed)
				part.span = b.span
				if len(b.among(failed)) > 0 || len(failed) == 0 && strings.Contains(printed, path.Base(name)+":") {
					known = append(known, part)
				} else {
					parts = append(parts, part)
				}
			}
		}
		parts = append(parts, newTestPart(src, slices.DeleteFunc(slices.Clone(src.literals), func(l literal) bool {
			isTestCode := role == testsetup.Test || anyHolds(inline, l.start)
			return !isTestCode || anyHolds(tests, l.start) || !mayHaveFailed && !s.isNew(src, src.lineAt(l.start))
		}), mayHaveFailed))
	}
	// A finding cites the first test that has its value, and that should be one which is known to have failed.
	parts = append(known, parts...)
	return append(parts, s.casesOf(parts, printed+strings.Join(failed, "\n"))...)
}
