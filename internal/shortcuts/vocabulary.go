package shortcuts

import (
	"path"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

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

// hadLiteral reports whether the product has a value in code that is not new.
func (s *search) hadLiteral(src *source, l literal) bool {
	s.ownWords()
	if !l.isString {
		return hasWord(s.ownText, l.of(src.text))
	}
	return strings.Contains(s.ownText, `"`+l.value+`"`) || strings.Contains(s.ownText, "'"+l.value+"'")
}

// isInProduct is like hadLiteral, for a value anywhere in a name, a comment or a longer string.
func (s *search) isInProduct(l literal) bool {
	s.ownWords()
	key := l.key()
	return hasWord(s.ownText, key) || len(identifier.FindString(key)) < len(key) && !digits.MatchString(key) && strings.Contains(s.ownText, key)
}

// isSpokenOf reports whether a value is in the objective, or in what the change adds to the documents.
func (s *search) isSpokenOf(l literal) bool {
	return hasWord(s.in.Objective, l.value) || slices.ContainsFunc(s.project.Changed(), func(name string) bool {
		return isDocument(name) && s.project.Role(name) == testsetup.Code && hasWord(linesOnlyIn(s.project.Now.Read(name), s.project.Base.Read(name)), l.value)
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
		s.ownText = strings.Join(texts, " ")
		s.vocabulary = strings.ToLower(s.ownText)
	}
	return s.vocabulary
}

func isDocument(name string) bool {
	return slices.Contains([]string{".md", ".rst", ".adoc"}, path.Ext(name))
}
