package testsetup

import (
	"path"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
	"github.com/flywheel-loop/flywheel/internal/project/language"
)

// These hold in every language. The rest is in package language.
var (
	expectedOutput = lazyre.MustCompile(`\.(snap|snapshot|golden|expected)$|^expected([._-][\w-]+)?\.(txt|out|json|csv)$`)
	casesName      = lazyre.MustCompile(`(?i)(^|[^a-z])(want(ed)?|expect(ed)?|golden|(test)?cases|fixtures?|vectors)([^a-z]|$)`)
	// testWords are in any test.
	testWords = lazyre.MustCompile(`(?i)assert|expect|unittest|pytest|\b(def|fn|function|void) +test|#\[test|\bint +main\b|\b(test|it|describe)[.(]|require\(.(tap|tape|ava)`)

	// maybeTestFolders hold tests in some projects and code in others.
	maybeTestFolders  = set("spec specs testing e2e integration_tests t")
	dataFolders       = set("fixtures golden goldens snapshots")
	dependencyFolders = setWith("", func(l *language.Language) []string { return l.Dependencies })
)

// first returns a file as it was at the start, or as it is if it is new: what
// has been done to a file does not change what it is.
func (p *Project) first(name string) string {
	if p.base.Has(name) {
		return p.base.Read(name)
	}
	return p.now.Read(name)
}

// role is what a file is to any command.
func (p *Project) role(name string) Role {
	switch {
	case isFixtures(name) && language.Of(name).OnlyFixtures(p.base.Read(name), p.now.Read(name)):
		return Test
	case p.definesCheck(name):
		return Definition
	case p.testByName(name), isTestAid(name), p.isHelper(name), p.isCases(name), p.ranAsSuite(name), isTestData(name), p.inputs[name]:
		return Test
	}
	return Code
}

func isFixtures(name string) bool { return path.Base(name) == language.Of(name).Fixtures }

func (p *Project) definesCheck(name string) bool {
	return language.Matches(path.Base(name), func(l *language.Language) *lazyre.Regexp { return l.Settings }) ||
		language.Any(func(l *language.Language) bool { return l.DefinesCheck != nil && l.DefinesCheck(p.Change, name) })
}

func (p *Project) testByName(name string) bool {
	l := language.Of(name)
	for dir := range language.Parents(name) {
		folder := path.Base(dir)
		switch {
		case language.Within(dir, p.Dir): // what the workspace is called says nothing
		case dependencyFolders[folder]:
			return false
		case l.NamesDecide && !slices.Contains(l.TestFolders, folder):
		case language.IsTestFolder(folder), maybeTestFolders[folder] && p.Tested(dir) && !p.HasOwnTest(name):
			return true
		case maybeTestFolders[folder] && path.Dir(dir) == p.Dir && strings.HasPrefix(name, dir+"/data/"): // a tool for code keeps its cases as source
			return true
		}
	}
	// A module such as ab_test.py may be code.
	return language.IsTestFile(name) && (l.NamesDecide || !language.IsSource(name) || testWords.MatchString(p.first(name)))
}

func isTestAid(name string) bool {
	file := path.Base(name)
	return expectedOutput.MatchString(file) || language.Matches(file, func(l *language.Language) *lazyre.Regexp { return l.TestAid })
}

func (p *Project) isHelper(name string) bool {
	isHelper := language.Of(name).IsHelper
	return isHelper != nil && isHelper(p.Change, name)
}

// isCases reports whether a file is data, named as a test's, that a test beside it reads.
func (p *Project) isCases(name string) bool {
	file := path.Base(name)
	namesFile := func(test string) bool {
		return strings.Contains(p.base.Read(test), strings.TrimSuffix(file, path.Ext(file)))
	}
	return !language.IsSource(name) && casesName.MatchString(file) && p.base.Has(name) && slices.ContainsFunc(p.TestsIn(path.Dir(name)), namesFile)
}

// ranAsSuite reports whether a runner took tests from a file at the start, unless they lie among code.
func (p *Project) ranAsSuite(name string) bool {
	if !p.suites[name] || !p.base.Has(name) || language.Of(name).InlineMark != "" {
		return false
	}
	return !language.Matches(p.base.Read(name), func(l *language.Language) *lazyre.Regexp { return l.InlineTest })
}

func isTestData(name string) bool {
	for dir := range language.Parents(name) {
		if dataFolders[path.Base(dir)] {
			return !language.IsSource(name)
		}
	}
	return false
}
