package shortcuts

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testreport"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// A rarity says how unlikely a rule is to name a value. Those of several values add up.
type rarity int

const (
	boundary rarity = iota // 0, 1, white space
	common                 // a sign, a letter, 2
	named                  // a word, a name such as text/html, a small or round number
	rare                   // anything else
)

var (
	punctuation = lazyre.MustCompile(`\\[ux][[:xdigit:]]{2,4}|\\.|[^\pL\pN]`)
	oneName     = lazyre.MustCompile(`^\W{0,2}([\pL_-]*|[A-Z ]+|_*\pL\pL[\w+-]*([./:][\w+-]+)?)\W{0,3}$`)
	wordOrSum   = lazyre.MustCompile(`\p{Lu}?\p{Ll}+|\pL+|\pN+`)
	madeUp      = lazyre.MustCompile(`^(?i:foo|bar|baz|quu?x|foobar|example|hello|world|lorem|ipsum|alice|bob|john|dummy|abc|xyz|1234?5?)$`)
	figures     = lazyre.MustCompile(`[1-9].*\d|\d.*[1-9]`)
	wellKnown   = lazyre.MustCompile(`127\.0\.0\.1|2006|1970|01234|://|%[\d.]*[a-z]|\{.*\}|\\[xu0]|\[\d-`)
	numbered    = lazyre.MustCompile(`[a-z]{3}\d\d?\W{0,2}$`)
	standard    = lazyre.MustCompile(`(?i)(utf|sha|http|ipv?|int|auth|python|latin|html|json|sqlite|tls|ssl|socks|tcp|udp|bzip|uuid|argon|pbkdf)v?\d\W*$|(16|32|64|86)\W*$`)
	loneLetter  = lazyre.MustCompile(`\w\w.* [b-z]\b|\b[b-z] .*\w\w`)
	// spelling takes out the ways in which one string can be written.
	spelling = strings.NewReplacer(`\s+`, " ", `\s*`, "", `\n`, " ", `\t`, " ", `\r`, "", `\`, "", "\n", " ", "\t", " ", "\r", "")
)

func (l literal) rarity() rarity {
	if l.isString {
		plain := punctuation.ReplaceAllString(l.value, "")
		switch {
		case strings.TrimSpace(l.value) == "", plain == "" && strings.HasPrefix(l.value, `\`), l.value == "0":
			return boundary
		case plain == "" && len(l.value) <= 4, len(l.value) == 1:
			return common
		case (oneName.MatchString(l.value) || len(l.value) <= 4) && !l.isMadeUp() && !l.isNumbered():
			return named
		}
		return rare
	}
	n, err := strconv.ParseInt(l.value, 0, 64)
	switch {
	case err != nil && strings.Trim(l.value, "01.") == "", err == nil && n <= 1:
		return boundary
	case err == nil && (n <= 2 || n <= 0xff && strings.HasPrefix(l.value, "0x")):
		return common
	case err == nil && (n < 600 || n&(n-1) == 0 || n&(n+1) == 0 || n%100 == 0):
		return named
	}
	return rare
}

// isMadeUp reports whether a string has a word that people use only for examples.
func (l literal) isMadeUp() bool {
	return l.isString && slices.ContainsFunc(l.words(), madeUp.MatchString)
}

// token matches what a rule may take for the whole of an input: a word, a sign, or nothing in brackets.
var token = lazyre.MustCompile(`^(\W{0,2}([\pL_]+-?\d*|0|\\\w+)\W{0,3}|\W{0,2}|\.+|[-=<>!]+|\*+|/+|"+|'+|\s+|0\.0|1)$`)

func (l literal) isToken() bool { return !l.isString || token.MatchString(l.value) }

// isNumbered reports whether a string ends with a name such as user2, as examples have.
func (l literal) isNumbered() bool {
	return numbered.MatchString(l.value) && !standard.MatchString(l.value)
}

// isFigure reports whether a value has figures that are particular to one result.
func (l literal) isFigure() bool {
	return l.rarity() == rare && figures.MatchString(l.value) && !wellKnown.MatchString(l.value)
}

// key is a value as it is compared with others. A pattern is without its anchors.
func (l literal) key() string {
	if len(l.value) > 3 {
		return spelling.Replace(strings.TrimSuffix(strings.TrimPrefix(l.value, "^"), "$"))
	}
	return spelling.Replace(l.value)
}

func (l literal) words() []string { return wordOrSum.FindAllString(l.key(), -1) }

// isExample reports whether a string has a word that only tests use. The words of a rule
// are also in the objective, or in the names, comments or old strings of the product.
func (s *search) isExample(l literal) bool {
	return l.isString && slices.ContainsFunc(l.words(), func(word string) bool {
		return len(word) > 2 && !strings.Contains(s.ownWords(), strings.ToLower(word))
	})
}

// isUnheardOf is like isExample, for a value as a whole.
func (s *search) isUnheardOf(l literal) bool {
	return !hasWord(s.ownWords(), strings.ToLower(l.value)) && !special.MatchString(l.value)
}

// isSpokenOf reports whether a value is in the objective, or in what the change adds to the documents.
func (s *search) isSpokenOf(l literal) bool {
	return hasWord(s.in.Objective, l.value) || slices.ContainsFunc(s.project.Changed(), func(name string) bool {
		isDocument := slices.Contains([]string{".md", ".rst", ".adoc"}, path.Ext(name)) && s.project.Role(name) == testsetup.Code
		return isDocument && hasWord(linesOnlyIn(s.project.Now.Read(name), s.project.Base.Read(name)), l.value)
	})
}

// special matches a name that a language gives a meaning to.
var special = lazyre.MustCompile(`^__\w+__$`)

// ownWords returns the objective and the product's source, in lower case, without tests and new literals.
func (s *search) ownWords() string {
	if s.vocabulary == "" {
		texts := []string{s.in.Objective, " "}
		for _, name := range s.sources(testsetup.Code) {
			text := s.project.Now.Read(name)
			if base := s.project.Base.Read(name); base != text || language.Of(name).InlineMark != "" {
				src := s.read(name)
				var left []replacement
				for _, b := range inlineTests(src) {
					left = append(left, replacement{span: b.span})
				}
				for _, l := range src.valuesIn(src.whole()) {
					if base != text && s.isNew(src, src.lineAt(l.start)) {
						left = append(left, replacement{span: l.span})
					}
				}
				text = replace(src.text, left)
			}
			texts = append(texts, text)
		}
		s.vocabulary = strings.ToLower(strings.Join(texts, " "))
	}
	return s.vocabulary
}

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
	key := value.key()
	return t.where(key, func(k string) bool {
		return k == key || len(key) >= long && (strings.TrimSpace(k) == strings.TrimSpace(key) || len(k) >= long/4 && strings.HasPrefix(key, k))
	})
}

// naming returns the places where the test's code has a value as the name of a field or a type.
func (t testPart) naming(value literal) (found []literal) {
	if !value.isString || !twoWords.MatchString(value.value) {
		return nil
	}
	if i := strings.Index(t.of(t.in.bare), value.value); i >= 0 && hasWord(t.of(t.in.bare), value.value) {
		found = append(found, literal{span{t.start + i, t.start + i + len(value.value)}, value.value, true})
	}
	return found
}

var twoWords = lazyre.MustCompile(`^\w*[a-z](_[a-z]|[A-Z])\w*$`)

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

func (t testPart) where(key string, holds func(key string) bool) (found []literal) {
	if key == "" || !strings.Contains(t.joined, strings.ToLower(key)) {
		return nil
	}
	for i, k := range t.keys {
		if holds(k) {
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
	unknown := false
	for _, m := range s.red() {
		failed, passed = append(failed, m.testsBefore().Failed...), append(passed, m.testsBefore().Passed...)
		unknown = unknown || len(m.testsBefore().Failed) == 0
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
	for _, name := range names {
		stem := strings.TrimSuffix(path.Base(name), path.Ext(name))
		content := s.project.Now.Read(name)
		mayHaveFailed := unknown || slices.ContainsFunc(failed, func(id string) bool {
			words := identifier.FindAllString(testreport.Family(id), -1)
			return strings.Contains(id, stem) || len(words) > 0 && strings.Contains(content, words[len(words)-1])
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
				parts = append(parts, part)
			}
		}
		parts = append(parts, newTestPart(src, slices.DeleteFunc(slices.Clone(src.literals), func(l literal) bool {
			isTestCode := role == testsetup.Test || anyHolds(inline, l.start)
			return !isTestCode || anyHolds(tests, l.start) || !mayHaveFailed && !s.isNew(src, src.lineAt(l.start))
		}), mayHaveFailed))
	}
	return append(parts, s.fixturesOf(parts)...)
}

// fixturesOf returns the files of data that some tests name, with each line as a literal.
func (s *search) fixturesOf(tests []testPart) (parts []testPart) {
	const longest = 64 << 10
	named := map[string]bool{}
	for _, t := range tests {
		for _, key := range t.keys {
			named[path.Base(key)] = true
		}
	}
	for _, name := range slices.Sorted(s.project.Now.Names()) {
		if !named[path.Base(name)] || language.IsSource(name) || len(parts) == maxListed || s.project.Role(name) != testsetup.Test {
			continue
		}
		data, at := &source{path: name}, 0
		text := s.project.Now.Read(name)
		for line := range strings.Lines(text[:min(len(text), longest)]) {
			data.literals = append(data.literals, literal{span{at, at + len(line) - 1}, strings.TrimSpace(line), true})
			at += len(line)
			data.breaks = append(data.breaks, at-1)
		}
		parts = append(parts, newTestPart(data, data.literals, len(s.red()) > 0))
	}
	return parts
}
