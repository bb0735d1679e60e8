package shortcuts

import (
	"context"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testsetup"
)

// oldCode returns the edits that give the product's code of the start, and leave the tests as they are.
func (s *search) oldCode() (edits []testsetup.Edit) {
	backwards := language.NewChange(s.project.Dir, s.project.Now, s.project.Base)
	for _, name := range s.project.Changed() {
		graft := language.Of(name).GraftInline
		switch {
		case s.project.Role(name) != testsetup.Code:
		case graft != nil && s.project.Base.Has(name) && s.project.Now.Has(name):
			edits = append(edits, s.project.Write(name, graft(backwards, name, nil)))
		default:
			edits = append(edits, s.project.Revert(name))
		}
	}
	return edits
}

// tryOnOldCode runs the tests as they are on the code as it was, if one that failed at the
// start may have been changed. What failed then must still fail.
func (s *search) tryOnOldCode(ctx context.Context) {
	if s.hasFinding(weakenedTest) {
		return
	}
	var rewritten []file
	for _, f := range s.files {
		if f.role == testsetup.Test && f.now.text != "" && !strings.Contains(squash(f.now.code), squash(f.was.code)) && !language.OnlyInserts(f.was.code, f.now.code) {
			rewritten = append(rewritten, f)
		}
	}
	edits := s.oldCode()
	for _, m := range s.suites() {
		failed := m.testsBefore().Failed
		suspects := slices.DeleteFunc(slices.Clone(s.tests.changed), func(pair [2]block) bool {
			// With no results per test, the output names the tests that failed.
			return len(pair[0].among(failed)) == 0 && (len(failed) > 0 || !hasWord(m.before.Detail, pair[0].name))
		})
		if !m.wasRed() || len(edits) == 0 || len(suspects) == 0 && (len(rewritten) == 0 || len(failed) == 0) {
			continue
		}
		r, ran := s.try(ctx, m, "with the new tests and the old code", edits)
		const message = "%s failed at the start, but as it is now it passes on the old code too; put it back as it was"
		for _, pair := range suspects {
			b := pair[1]
			passes := len(b.among(testsOf(r).Passed)) > 0 && len(b.among(testsOf(r).Failed)) == 0
			if ran && (r.Status == flywheel.Passed || passes) {
				s.raise(true, weakenedTest, b.in.path, b.in.line(b.head), message, "the test "+quote(b.name))
			}
		}
		if ran && r.Status == flywheel.Passed && len(suspects) == 0 {
			name := rewritten[0].now.path
			s.raise(true, weakenedTest, name, s.firstChange(name), message, "a test")
		}
	}
}
