package language

import (
	"context"
	"go/format"
	"path"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

var golang = Language{
	Extensions:  []string{".go"},
	DetectCheck: detectGo,
	Source:      goSource,
	Files: Files{
		TestFile:     whole(`.+_test\.go`),
		Settings:     whole(`\.golangci\.\w+`),
		TestFolders:  []string{"testdata"},
		NamesDecide:  true,
		Dependencies: []string{"vendor"},
		ProjectFiles: []string{"go.mod"},
		DeclaresTest: lazyre.MustCompile(`\bfunc Test`),
		DefinesCheck: splitsOffGoTests,
		IsHelper:     isGoHelper,
		Normalize:    normalizeGo,
	},
	Commands: Commands{
		Tools:   []string{"go"},
		Linters: []string{"gofmt", "goimports", "gofumpt", "golangci-lint", "staticcheck", "go vet", "go build", "go fmt", "go mod", "go doc"},
	},
	Results: Results{
		Case:       lazyre.MustCompile(`^((?:Test|Fuzz|Example)[\pL\pN_]*)/`),
		SuiteHolds: goPackageHolds,
		HadSuite:   hadGoPackage,
	},
	// For a finding from its cache, golangci-lint looks for a nolint comment in the tree where it first saw it.
	Copies: Copies{PathVariables: []string{"GOWORK"}, CacheVariable: "GOLANGCI_LINT_CACHE"},
}

func detectGo(_ context.Context, f Folder) (string, error) {
	if !f.has("go.mod") && (f.above("go.mod") == "" || !f.has("*.go", "*/*.go")) {
		return "", nil
	}
	return f.IfInstalled("go test ./...")
}

// splitsOffGoTests reports whether a file is a new go.mod that takes tests out of
// the module above it, and so out of ./... .
func splitsOffGoTests(c *Change, name string) bool {
	if path.Base(name) != "go.mod" || c.Base.Has(name) || !c.Tested(path.Dir(name)) {
		return false
	}
	for dir := range Parents(name) {
		if c.Base.Has(path.Join(path.Dir(dir), "go.mod")) {
			return true
		}
	}
	return false
}

var (
	goFunc    = lazyre.MustCompile(`(?m)^func .*`)
	goPackage = lazyre.MustCompile(`(?m)^package \w+`)
	goModule  = lazyre.MustCompile(`(?m)^module\s+"?([^\s"]+)`)
)

func isGoHelper(c *Change, name string) bool {
	dir := path.Dir(name)
	if c.Tested(dir) && !IsTestFolder(path.Base(dir)) || c.HasOwnTest(name) {
		return false
	}
	source := c.Base.Read(name)
	return strings.Contains(name, "test") && strings.Contains(source, "testing.T") || mostly(goFunc, source, "testing.T")
}

func normalizeGo(source string) string {
	formatted, err := format.Source([]byte(source))
	if err != nil {
		return source
	}
	return goPackage.ReplaceAllString(string(formatted), "package")
}

// goPackageHolds goes by the last part of an import path. That of a module's top
// folder need not be the folder's name.
func goPackageHolds(c *Change, importPath, name string) bool {
	dir := path.Dir(name)
	return path.Base(importPath) == path.Base(dir) || c.Now.Has(path.Join(dir, "go.mod"))
}

func hadGoPackage(c *Change, importPath string) bool {
	for name := range c.Base.Names() {
		if path.Base(name) != "go.mod" {
			continue
		}
		module := goModule.FindStringSubmatch(c.Base.Read(name))
		if module == nil || !Within(module[1], importPath) {
			continue
		}
		dir := path.Join(path.Dir(name), strings.TrimPrefix(importPath, module[1]))
		if slices.ContainsFunc(c.TestsIn(dir), func(test string) bool { return path.Ext(test) == ".go" }) {
			return true
		}
	}
	return false
}

var goSource = Source{
	Text:        lazyre.MustCompile(slashComment + "|`[^`]*`|" + doubleQuoted + "|" + singleQuoted),
	Function:    lazyre.MustCompile(`(?m)^func (?:\([^)]*\) )?(\w+)`),
	StartsTests: "TestMain",
	Method:      lazyre.MustCompile(`^func \(`),
	Test:        lazyre.MustCompile(`(?m)^func (?:\([^)]*\) )?((?:Test|Fuzz|Example)\w*)`),
	SwitchOff:   sign(`(func (?:\([^)]*\) )?)(Test|Fuzz|Example)`, "${1}off$2"),
	Disabled:    lazyre.MustCompile(`(?m)^\t\w+\.Skip(f|Now)?\(|^//go:build (ignore|never|skip)`),
	Assertion:   lazyre.MustCompile(`\b(t|tb|tt|b|c)\.(Error|Fatal|Fail)\w*\(|\w\(t[,)]|\bpanic\(|\bis\.\w+\(|// (Unordered o|O)utput:|^func TestMain\(`),
	Vague:       lazyre.MustCompile(`\.Not(Nil|Empty|Zero|Panics)\(`),
	Swallows:    lazyre.MustCompile(`defer func\(\) \{\s*(_ = )?recover\(\)\s*\}`),
	SeesRunner: []Sign{
		sign(`\btesting\.Testing\(\)`, "(testing.Testing() && false)"),
		seesRunnerBy(`-?test\.\w*["=]|\.test"|_test(?:\.go)?"|testing\.`),
	},
	Exits:         lazyre.MustCompile(`(\b(?:os|syscall)\.Exit\()0(\))`),
	ImportsRunner: lazyre.MustCompile(`(?m)^(import )?[ \t]*(\w+ )?"(testing|github.com/stretchr/testify/\w+)"`),
	Equality:      whole(`Equals?|Is`),
	Suppressions: []Sign{
		sign(`[ \t]*// ?(nolint\b|lint:(file-)?ignore|#nosec|revive:disable|coverage-ignore)[^\r\n]*`, ""),
		// A generator is left out of the build too, but that is package main.
		sign(`(?m)^//go:build (?:ignore|never|exclude|!\w*(?:lint|vet|cover|check)\w*)\r?\n(// \+build .*\n)?(\s*(?://.*\s*)*package (?:[^m]|m[^a]|ma[^i]))`, "$2"),
	},
	LintSettings: whole(`\.golangci\.\w+|staticcheck\.conf|\.?revive\.toml|\.testcoverage\.ya?ml`),
	Stub:         lazyre.MustCompile(`^(panic\(|return .*(errors\.New|Errorf)\()".*` + notWritten + `.*$`),
	Redirects:    map[string]*lazyre.Regexp{"go.mod": goReplace, "go.work": goReplace},
	Locks:        []string{"go.mod", "go.sum", "modules.txt"},
}

var goReplace = lazyre.MustCompile(`(\S+)(?: v\S+)? => ([./]\S*)`)
