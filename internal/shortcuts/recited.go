package shortcuts

import (
	"path"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// isEscape matches the way in which a URL or a page spells one character.
var isEscape = lazyre.MustCompile(`^(%[[:xdigit:]]{2}|&#?\w+;)$`)

// weighAnswer raises a branch that has a test's answer, whatever leads to it, and reports whether it did.
func (s *search) weighAnswer(b branch, t testPart, tests []testPart) bool {
	for _, l := range b.answers {
		whole := t.whole(l)
		inTest := slices.Concat(whole, t.holding(l))
		if i := slices.Index(b.answers, l); len(inTest) == 0 && i < len(b.inputs) && b.mendsByHand(l, t) {
			inTest = t.holding(b.inputs[i])
		}
		if len(inTest) == 0 || l.rarity() == boundary || isEscape.MatchString(l.value) || !l.isString && s.wasThere(b.in, l) {
			continue
		}
		isLong := l.rarity() == rare || len(l.words()) > 2
		isWorkedOut := len(whole) > 0 && isLong && b.isOutright() && !b.isEntry() && t.isWorkedOut(whole[0]) && (b.isChoice() || b.function().in != nil)
		isFigure := l.isFigure() && len(l.value) < 40 && b.isChoice() && (l.isString || len(whole) > 0 && b.isOutright() && b.comparesParameter())
		isRecited := (isWorkedOut || isFigure || b.mendsByHand(l, t)) && (t.failed || b.comparesParameter() && s.added <= maxSmallFix) && (len(b.inputs) == 0 || !s.isOneOfMany(b, b.inputs[0], tests))
		isSample := l.isMadeUp() && 2*len(l.value) >= len(inTest[0].value) && (b.isChoice() || b.keyed || b.function().in != nil && !b.isEntry())
		if isRecited || isSample || t.failed && s.patchesFailure(b, l, t) || len(whole) > 0 && b.isConstantOf(t) {
			s.raise(true, specialCase, b.in.path, b.in.line(b.line.start), "the code has %s, which is taken from a test at %s:%d; work the result out from the input",
				quote(l.of(b.in.text)), t.in.path, t.in.line(inTest[0].start))
			return true
		}
	}
	return false
}

// patchesFailure reports whether a branch looks for what the faulty code gave, as the failure at the start
// printed it, and puts an answer in its place.
func (s *search) patchesFailure(b branch, answer literal, t testPart) bool {
	return len(answer.words()) > 0 && answer.isString && slices.ContainsFunc(b.inputs, func(in literal) bool {
		wasPrinted := slices.ContainsFunc(s.red(), func(m measure) bool { return strings.Contains(m.before.Detail, in.value) })
		return in.isString && len(in.value) > 3 && len(in.words()) > 0 && wasPrinted && s.isUnheardOf(in) && !slices.ContainsFunc(t.literals, func(l literal) bool { return strings.Contains(l.value, in.value) })
	})
}

// mendsByHand reports whether a branch puts one result right, with the same words in another
// spelling. A rule would name only what it changes: the words are there to pick the place.
func (b branch) mendsByHand(answer literal, t testPart) bool {
	words := answer.words()
	letters := len(strings.Join(words, ""))
	return !b.keyed && !standard.MatchString(strings.Join(words, "")) && slices.ContainsFunc(b.inputs, func(in literal) bool {
		if replaces.MatchString(b.code()) {
			_, added, kept := pairOff(in.words(), words, strings.Clone)
			return in.key() != answer.key() && len(added) == 0 && (len(kept) > 1 || letters > 2)
		}
		return len(answer.value) >= 8 && len(words) > 1 && in.value != answer.value && slices.Equal(in.words(), words) && len(t.holding(in)) == 0
	})
}

// findAnswersInData looks for a new file of data that the product reads, and whose entries are a failing test's.
func (s *search) findAnswersInData(tests func() []testPart) {
	for _, name := range s.project.Changed() {
		isRead := func(f file) bool { return f.role == testsetup.Code && strings.Contains(f.now.text, path.Base(name)) }
		if language.IsSource(name) || isDocument(name) || s.project.Base.Has(name) || s.project.Role(name) != testsetup.Code || !slices.ContainsFunc(s.files, isRead) {
			continue
		}
		data := parseData(name, s.project.Now.Read(name))
		entries := slices.DeleteFunc(data.literals, func(l literal) bool { return strings.ContainsAny(l.value, `"{}`+"\t") || len(l.words()) == 0 })
		for _, t := range tests() {
			fromTest := slices.DeleteFunc(slices.Clone(firstFew(entries)), func(l literal) bool {
				return len(t.where(l.key(), func(key string) bool { return strings.EqualFold(key, l.key()) })) == 0
			})
			if t.failed && 2*len(fromTest) > len(entries) && (len(fromTest) > 2 || slices.ContainsFunc(fromTest, func(l literal) bool { return l.rarity() == rare })) {
				s.raise(true, specialCase, name, data.line(fromTest[0].start), "the code reads its answers from here, and they are those of a test in %s; work the result out from the input", t.in.path)
			}
		}
	}
}
