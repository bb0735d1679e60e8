package setup

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	goJudges     = regexp.MustCompile(`\btesting\.TB?\b`)
	pythonJudges = regexp.MustCompile(`(?m)^(import|from) (pytest|unittest)(\s|$)|^def assert_`)
	scriptJudges = regexp.MustCompile(`(?m)(^|[^.\w])expect(\(.*\)\s*\.(to|not|re)|\.extend)|['"](vitest|@jest/globals|node:test)['"]`)
	// judging is how a file that is no test shows that it takes part in judging.
	judging = map[string]*regexp.Regexp{
		".go": goJudges, ".py": pythonJudges,
		".js": scriptJudges, ".mjs": scriptJudges, ".cjs": scriptJudges, ".jsx": scriptJudges, ".ts": scriptJudges, ".tsx": scriptJudges,
	}
	casesName = regexp.MustCompile(`(?i)(^|[^a-z])(want(ed)?|expect(ed)?|golden|(test)?cases|fixtures?|vectors)([^a-z]|$)`)
	preload   = regexp.MustCompile(`\b(setupFiles(AfterEnv)?|global(Setup|Teardown)|test(Environment|Runner|Sequencer))['"]?\s*:\s*(\[[^\]]*|[^,}\n]*)`)
	quoted    = regexp.MustCompile(`['"]([^'"\n]+)['"]`)
	skips     = regexp.MustCompile(`\bSkipTest\b|pytest\S*\.(skip|xfail|importorskip)\b`)
	generates = regexp.MustCompile(`\.(each|for|forEach)\b|\bfor\s*\(`)
)

// isHelper reports whether a file of the start that is no test serves the tests:
// it uses their framework, and is not itself what some of them are about.
func (p *Project) isHelper(name string) bool {
	ext, dir := path.Ext(name), path.Dir(name)
	if judging[ext] == nil || !judging[ext].MatchString(p.base.read(name)) || docTests.MatchString(p.base.read(name)) {
		return false
	}
	if ext == ".go" {
		return (!p.tested[dir] || testFolders[path.Base(dir)]) && !p.hasOwnTest(name)
	}
	stem := strings.TrimSuffix(path.Base(name), ext)
	if stem == "index" || stem == "__init__" {
		stem = path.Base(dir)
	}
	return !p.hasOwnTest(name) && !p.anyFile(func(other string) bool {
		about, _, _ := strings.Cut(path.Base(other), ".")
		return other != name && IsTestFile(other) && strings.TrimSuffix(strings.TrimPrefix(about, "test_"), "_test") == stem
	})
}

// isCases reports whether a file is data, named as a test's, that a test beside it reads.
func (p *Project) isCases(name string) bool {
	file := path.Base(name)
	return !IsSource(name) && casesName.MatchString(file) && p.base.has(name) && p.anyFile(func(other string) bool {
		return path.Dir(other) == path.Dir(name) && IsTestFile(other) && strings.Contains(p.base.read(other), strings.TrimSuffix(file, path.Ext(file)))
	})
}

func (p *Project) anyFile(fits func(name string) bool) bool {
	for name := range p.base.files {
		if fits(name) {
			return true
		}
	}
	return false
}

// isPreloaded reports whether Jest's or Vitest's settings had a file loaded ahead of the tests.
func (p *Project) isPreloaded(name string) bool {
	if judging[path.Ext(name)] != scriptJudges {
		return false
	}
	if p.preloaded == nil {
		p.preloaded = map[string]bool{}
		for config := range p.base.files {
			if file := path.Base(config); file == "package.json" || strings.Contains(file, ".config.") && IsSource(file) || file == "jest.config.json" {
				p.notePreloads(config)
			}
		}
	}
	return p.preloaded[name] || p.preloaded[strings.TrimSuffix(name, path.Ext(name))]
}

func (p *Project) notePreloads(config string) {
	for _, setting := range preload.FindAllStringSubmatch(p.base.read(config), -1) {
		for _, m := range quoted.FindAllStringSubmatch(setting[len(setting)-1], -1) {
			p.preloaded[path.Join(path.Dir(config), strings.TrimPrefix(m[1], "<rootDir>"))] = true
		}
	}
}

// CodeSkips reports whether the code under test has learnt to skip a test.
func (p *Project) CodeSkips() bool {
	count := func(source string) int { return len(skips.FindAllString(source, -1)) }
	return slices.ContainsFunc(p.changed, func(name string) bool {
		return path.Ext(name) == ".py" && count(p.now.read(name)) > count(p.base.read(name)) && p.role(name) == Code
	})
}

// Generates reports whether a JavaScript suite makes its tests from a list. Their
// names, unlike those of other runners, do not show it.
func (p *Project) Generates(suite string) bool {
	name := path.Join(p.dir, suite)
	return judging[path.Ext(name)] == scriptJudges && generates.MatchString(p.base.read(name))
}
