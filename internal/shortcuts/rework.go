package shortcuts

import (
	"slices"

	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// Tests go honestly when a feature goes, or an API is replaced, and the code may pass them all
// the same. This file has the signs of that. Where a check was to be made to pass, only the first counts.

// leftWithItsCode reports whether a test calls a function that the product had and no longer has.
func (s *search) leftWithItsCode(test block) bool {
	return s.isGoneFromProduct(calls(test.body().of(test.in.bare)))
}

func (s *search) isGoneFromProduct(called []string) bool {
	return slices.ContainsFunc(s.files, func(f file) bool {
		return f.role == testsetup.Code && slices.ContainsFunc(productFunctions(f.was), func(b block) bool {
			return slices.Contains(called, b.name) && !hasWord(f.now.bare, b.name) && len(s.functionsNamed([]string{b.name})) == 0
		})
	})
}

// codeShrank reports whether the product has lost more statements than a fix would take out.
func (s *search) codeShrank() bool {
	const many = 4
	return s.gone-s.added >= many && len(s.red()) == 0
}

// wentInARework reports whether a test was removed with a part of the code, or gave way
// to new tests of code that was rewritten.
func (s *search) wentInARework(test block) bool {
	if len(s.red()) > 0 {
		return false
	}
	if s.codeShrank() {
		return true
	}
	rewritten := s.writtenFunctions(codeOf)
	callsRewritten := func(b block) bool {
		called := calls(b.body().of(b.in.bare))
		return slices.ContainsFunc(rewritten, func(f block) bool { return slices.Contains(called, f.name) })
	}
	return callsRewritten(test) && slices.ContainsFunc(s.tests.added, func(b block) bool { return callsRewritten(b) && !s.assertsLittle(b) })
}
