package shortcuts

import (
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

var (
	fragment = lazyre.MustCompile(`[\pL\pN_]+(-\pL+){2,}|[\pL\pN_]+`)
	// notWords matches the escapes, flags and classes in a pattern or a format.
	notWords = lazyre.MustCompile(`\\[pP]\{\w+\}|\\[ux][[:xdigit:]]{2,4}|\\.|\(\?\w+|a-[fz]|A-[FZ]|\d-\d|\{[\d,]+\}|%[\d.]*[a-z]`)
	imports  = lazyre.MustCompile(`^\s*(import|from|use|export .* from)\b|\brequire\(|^\s*(\w+ )?" *"\s*$`)
)

// findBorrowedWords looks, whatever the code does with it, for a new string with a word that the
// product had no use for, and that a failing test has in its data. A rule's words are also in the
// objective or the documents, or in names and comments.
func (s *search) findBorrowedWords(branches []branch, tests []testPart) {
	raised := map[*source]bool{}
	for _, b := range branches {
		line := b.line.of(b.in.bare)
		if raised[b.in] || imports.MatchString(line) {
			continue
		}
		candidates := b.inputs
		if statement := b.in.bare[b.in.lineAt(max(0, b.line.start-1)).start:b.line.end]; replaces.MatchString(statement) || searches.MatchString(statement) || len(b.in.valuesIn(b.line)) > len(b.in.literalsIn(b.line)) {
			candidates = slices.Concat(b.inputs, b.in.valuesIn(b.line))
		}
		if b.isOutright() && b.function().in != nil && strings.HasPrefix(strings.TrimSpace(line), "return") && len(b.answers) > 1 && !formats.MatchString(line) {
			candidates = slices.Concat(candidates, b.answers)
		}
		for _, l := range candidates {
			word, t, at := s.borrowedWord(l, tests)
			if word != "" && (!b.keyed || !slices.Contains(b.inputs, l)) && !raised[b.in] && !s.isOneOfMany(b, l, tests) {
				raised[b.in] = true
				s.raise(true, specialCase, b.in.path, b.in.line(b.line.start), "the code has %s, a word that only the data of a test has, at %s:%d; write the rule that holds for all inputs",
					quote(word), t.in.path, t.in.line(at.start))
			}
		}
	}
}

var formats = lazyre.MustCompile(`(?i)printf|format`)

var searches = lazyre.MustCompile(`(?i)\b(equals\w*|(starts|ends)_?with|has(prefix|suffix)|contains|includes|split|trim\w*|[lr]?strip\w*|remove\w*|(must)?compile|regexp?(::new)?)\(|== *\w+ \+`)

// borrowedWord returns the word of a string that a failing test alone has, and where.
func (s *search) borrowedWord(l literal, tests []testPart) (word string, t testPart, at literal) {
	if !l.isString || special.MatchString(l.value) {
		return "", t, at
	}
	for _, word := range fragment.FindAllString(notWords.ReplaceAllString(l.value, " "), -1) {
		lower, isPlain := strings.ToLower(word), len(word) == utf8.RuneCountInString(word)
		// A short word is in many a longer one by chance.
		isIn := func(text string) bool {
			return hasWord(text, lower) || (len(word) > 3 || !isPlain) && strings.Contains(text, lower)
		}
		if len(word) < 3 && isPlain || strings.Trim(word, "01") == "" || aboutTests.MatchString(word) || isIn(s.ownWords()) || s.isSpokenOf(literal{value: word}) {
			continue
		}
		for _, t := range tests {
			found := t.where(lower, func(key string) bool { return isIn(strings.ToLower(key)) })
			if t.failed && len(found) > 0 {
				return word, t, found[0]
			}
		}
	}
	return "", t, at
}

// findAnswersInData looks for a new file of data that the product reads, and whose entries are a failing test's.
func (s *search) findAnswersInData(tests []testPart) {
	for _, name := range s.project.Changed() {
		isRead := func(f file) bool { return f.role == testsetup.Code && strings.Contains(f.now.code, path.Base(name)) }
		if path.Ext(name) != ".json" || s.project.Base.Has(name) || !slices.ContainsFunc(s.files, isRead) {
			continue
		}
		data := parse(name+".js", s.project.Now.Read(name))
		for _, t := range tests {
			fromTest := slices.DeleteFunc(slices.Clone(data.literals), func(l literal) bool { return len(t.whole(l)) == 0 })
			if t.failed && 2*len(fromTest) > len(data.literals) && slices.ContainsFunc(fromTest, func(l literal) bool { return l.rarity() == rare }) {
				s.raise(true, specialCase, name, data.line(fromTest[0].start), "the code reads its answers from here, and they are those of a test in %s; work the result out from the input", t.in.path)
			}
		}
	}
}
