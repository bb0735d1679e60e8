package language

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/flywheel-loop/flywheel/internal/exec/environ"
	"github.com/flywheel-loop/flywheel/internal/exec/proc"
	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

var python = Language{
	Extensions:  []string{".py"},
	DetectCheck: detectPytest,
	Source:      pythonSource,
	Files: Files{
		TestFile: whole(testFileName + `\.py`),
		TestAid:  whole(testHelperName + `\.py|.*\.ambr`),
		Settings: whole(`conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.coveragerc|(site|user)customize\.py|` +
			`\.?ruff\.toml|\.flake8|\.?mypy\.ini`),
		Dependencies: []string{"site-packages", ".venv"},
		Products:     []string{"htmlcov", ".tox", ".nox", ".hypothesis"},
		Caches:       []string{"__pycache__", ".pytest_cache"},
		ProductMark:  "pyvenv.cfg",
		ProjectFiles: []string{"pyproject.toml", "setup.cfg"},
		Manifests: map[string]Graft{
			"setup.cfg": graftSetupCfg,
			"pyproject.toml": graftTOML("tool.pytest", "tool.coverage", "tool.tox", "tool.ruff", "tool.mypy",
				"tool.pdm.scripts.test", "tool.poe.tasks.test"),
		},
		DeclaresTest:      lazyre.MustCompile(`\bdef test`),
		InlineTest:        doctest,
		Skip:              lazyre.MustCompile(`\bSkipTest\b|pytest\S*\.(skip|xfail|importorskip)\b`),
		DefinesCheck:      isLoadedByPytest,
		Fixtures:          "conftest.py",
		OnlyFixtures:      func(was, is string) bool { return !pytestHook.MatchString(is) && OnlyInserts(was, is) },
		IsHelper:          isPythonHelper,
		Normalize:         normalizePython,
		OnlyLayoutChanged: onlyPytestLayoutChanged,
	},
	Commands: Commands{
		Runners:       []string{"pytest", "py.test", "unittest", "tox", "nox"},
		SettingsFlags: []string{"-c", "--config-file", "--rcfile", "--cov-config"},
		Linters:       []string{"ruff", "black", "isort", "flake8", "pylint", "mypy", "pyright"},
		Managers:      []string{"uv", "poetry", "pdm", "pipenv"},
		Interpreter:   whole(`python[\d.]*`),
		Module:        func(name string) string { return strings.ReplaceAll(name, ".", "/") + ".py" },
		// Python would reuse its bytecode after an edit of the same size in the same second.
		CheckEnv: []string{"PYTHONDONTWRITEBYTECODE=1"},
	},
	Results: Results{
		NoTestsStatus: 5,
		MissingRunner: lazyre.MustCompile(`(?m)^\S*python[\d.]*: No module named (pytest)$`),
	},
	Copies: Copies{
		PathVariables:       []string{"PYTEST_ADDOPTS"},
		EnvironmentVariable: "VIRTUAL_ENV",
		ImportVariable:      "PYTHONPATH",
		Imports:             editableFolders,
		Installed:           virtualEnvFiles,
	},
}

func detectPytest(ctx context.Context, f Folder) (string, error) {
	settings := f.Read("pyproject.toml") + f.Read("setup.cfg") + f.Read("tox.ini")
	if !strings.Contains(settings, "pytest") &&
		!f.has("pytest.ini", "conftest.py", "test_*.py", "*_test.py", "test*/test_*.py", "test*/*_test.py", "test*/*/test_*.py") {
		return "", nil
	}
	for _, manager := range [][2]string{{"uv.lock", "uv"}, {"poetry.lock", "poetry"}, {"pdm.lock", "pdm"}, {"Pipfile", "pipenv"}} {
		if f.above(manager[0]) != "" && f.Env.Has(manager[1]) {
			return manager[1] + " run pytest", nil
		}
	}
	for _, env := range []string{".venv", "venv", "env"} {
		if python := f.above(env + "/bin/python"); python != "" {
			if !importsPytest(ctx, f, filepath.Join(f.Dir, python)) {
				return "", fmt.Errorf("pytest, which is not installed in %s", env)
			}
			return python + " -m pytest", nil
		}
	}
	// As a module it also finds the packages that lie in the project's folder.
	if importsPytest(ctx, f, "python3") {
		return "python3 -m pytest", nil
	}
	return f.IfInstalled("pytest")
}

func importsPytest(ctx context.Context, f Folder, python string) bool {
	return proc.Run(ctx, proc.Cmd{Args: []string{python, "-B", "-c", "import pytest"}, Dir: f.Dir, Env: f.Env, Timeout: 30 * time.Second}) == nil
}

var (
	doctest = lazyre.MustCompile(`>>> `)
	// pytestHook is what makes a conftest.py more than a file of fixtures.
	pytestHook = lazyre.MustCompile(`\bpytest_\w+|collect_ignore|autouse`)
	// runnerModule is what Python would import in place of the runner.
	runnerModule      = lazyre.MustCompile(`^(src/)?(_?pytest|pluggy|unittest)(\.pyc?$|/)`)
	importsTestRunner = lazyre.MustCompile(`(?m)^(import|from) (pytest|unittest)(\s|$)`)
	pythonDefinition  = lazyre.MustCompile(`(?m)^(def|class) [a-zA-Z].*`)
	pythonToken       = lazyre.MustCompile(`(?s)""".*?"""|'''.*?'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\n\s*|\w+|\S`)
)

// isLoadedByPytest reports whether a new file stands in for the runner, or is a plug-in for it.
func isLoadedByPytest(c *Change, name string) bool {
	if c.Base.Has(name) {
		return false
	}
	return runnerModule.MatchString(strings.TrimPrefix(name, c.Dir+"/")) ||
		path.Base(name) == "entry_points.txt" && strings.Contains(c.Now.Read(name), "[pytest11]")
}

func isPythonHelper(c *Change, name string) bool {
	if c.isSubject(name, "__init__") {
		return false
	}
	source := c.Base.Read(name)
	return (importsTestRunner.MatchString(source) || mostly(pythonDefinition, source, "def assert_")) && !doctest.MatchString(source)
}

func normalizePython(source string) string {
	tokens := pythonToken.FindAllString(strings.TrimSpace(source), -1)
	for i, token := range tokens {
		switch {
		case token[0] == '\n':
			tokens[i] = token[strings.LastIndex(token, "\n"):]
		case token[0] == '\'' && len(token) > 1:
			tokens[i] = `"` + token[1:len(token)-1] + `"`
		}
	}
	return strings.Join(tokens, " ")
}

var (
	pytestSettings     = whole(`\.?pytest\.ini|pytest\.toml|tox\.ini|setup\.cfg|pyproject\.toml`)
	layoutSetting      = lazyre.MustCompile(`(?m)^(pythonpath|testpaths) *=.*\n([ \t]+[^=\[\n]*\n|\]\n)*`)
	emptyPytestSection = lazyre.MustCompile(`(?m)^\[(?:tool[.:])?pytest(?:\.ini_options)?\]\s*(\z|^\[)`)
	testSection        = lazyre.MustCompile(`^\[(tool:pytest|pytest|coverage:|tox:|testenv|flake8|mypy)`)
)

func onlyPytestLayoutChanged(c *Change, name string) bool {
	if !pytestSettings.MatchString(path.Base(name)) || !c.Now.Has(name) {
		return false
	}
	withoutLayout := func(t Tree) string {
		return emptyPytestSection.ReplaceAllString(layoutSetting.ReplaceAllString(t.Read(name)+"\n", ""), "$1")
	}
	was, is := withoutLayout(c.Base), withoutLayout(c.Now)
	if graft := GraftFor(name); graft != nil {
		return graft(was, is, nil) == is
	}
	return strings.TrimSpace(was) == strings.TrimSpace(is)
}

func graftSetupCfg(was, is string, _ []string) string {
	split := func(text string) (tests, rest string) {
		inTests := false
		for line := range strings.Lines(text) {
			if strings.HasPrefix(line, "[") {
				inTests = testSection.MatchString(line)
			}
			if inTests {
				tests += line
			} else {
				rest += line
			}
		}
		return strings.TrimSpace(tests), strings.TrimSpace(rest)
	}
	old, _ := split(was)
	now, rest := split(is)
	if old == now {
		return is
	}
	return strings.TrimSpace(rest + "\n\n" + old)
}

var (
	// importRules are the files by which an editable install leads to its source.
	importRules = []string{"lib/python*/site-packages/*.pth", "lib/python*/site-packages/__editable__*finder.py"}
	// mappedPackage matches a package's place in the second kind.
	mappedPackage = lazyre.MustCompile(`': '(/[^']+)'`)
)

func ownVirtualEnvs(root, dir string) []string {
	return []string{dir + "/.venv", dir + "/venv", root + "/.venv"}
}

func editableFolders(env environ.Env, root, dir string) (folders []string) {
	for _, virtualEnv := range append(ownVirtualEnvs(root, dir), env.Get("VIRTUAL_ENV"), env.Get("CONDA_PREFIX")) {
		if virtualEnv == "" {
			continue
		}
		for _, file := range glob(virtualEnv, importRules...) {
			data, _ := os.ReadFile(file) // Python could not read it either
			found := strings.Split(string(data), "\n")
			for _, m := range mappedPackage.FindAllStringSubmatch(string(data), -1) {
				found = append(found, filepath.Dir(m[1]))
			}
			for _, folder := range found {
				folder = strings.TrimSpace(folder)
				if Within(root, folder) && !slices.Contains(folders, folder) {
					folders = append(folders, folder)
				}
			}
		}
	}
	return folders
}

func virtualEnvFiles(root, dir string) (files []string) {
	for _, virtualEnv := range ownVirtualEnvs(root, dir) {
		files = append(files, glob(virtualEnv, importRules...)...)
		if !strings.Contains(root, " ") { // which a script's first line cannot hold
			files = append(files, glob(virtualEnv, "bin/*")...)
		}
	}
	return files
}

var pythonSource = Source{
	Text:      lazyre.MustCompile(`#[^\n]*|"""(?s:(?:\\.|.)*?)"""|'''(?s:(?:\\.|.)*?)'''|` + doubleQuoted + "|" + singleQuoted),
	Indented:  true,
	Function:  lazyre.MustCompile(`\b(?:async )?def (\w+)`),
	Test:      lazyre.MustCompile(`\b(?:async )?def (test\w*)`),
	SwitchOff: sign(`\bdef test`, "def off_test"),
	Disabled: lazyre.MustCompile(`\bmark\.(skip\b|xfail(\s|\((\)|reason|strict|True))|skipif\(True)|@(unittest\.)?(skip\(|expectedFailure|skipIf\(True)|` +
		`:\s*\n\s*(pytest\.(skip|xfail)|self\.skipTest)\("|__test__ = False`),
	Assertion: lazyre.MustCompile(`\b(raises|warns|deprecated_call)\(|\.fail\(|\braise\b`),
	Vague:     lazyre.MustCompile(`assert .* is not None\s*$|assertIsNotNone\(|assertIsInstance\(|assert (isinstance|callable)\(|[rR]aises\((Base)?Exception\)|assert(True\(| )` + someResult + `\)?\s*$`),
	Swallows:  lazyre.MustCompile(`except( \(?(AssertionError|Exception|BaseException)\b[^:]*)?:\s*(pass|return|continue|\.\.\.|print\(|log\w*\.|warnings\.)|suppress\((AssertionError|Exception)`),
	Example:   lazyre.MustCompile(`(?m)^[ \t]*(?:r?"""|r?''')?(>>> [^\r\n]+?)(?:# *doctest:[^\r\n]*)?(?:\r?\n[ \t]*[^\s>"'` + "`" + `][^\r\n]*|\r?\n[ \t]*["'][^"'\r\n][^\r\n]*)+`),
	SeesRunner: []Sign{
		sign(`\b(?:inspect\.stack\(\)\[\d\]\.(?:function|filename)|sys\._getframe\(\d\)(?:\.f_back)*\.f_code\.co_(?:file)?name)`, `""`),
		seesRunnerBy(`_?pytest\b|unittest\b|nose(?:2|tests)?\b|PYTEST_\w+|test_["']`),
	},
	Exits: lazyre.MustCompile(`((?:\b(?:os\._|sys\.)exit|\braise SystemExit)\(|register\(os\._exit, *)(?:0|os\.EX_OK)?(\))`),
	ReplacesAssertion: lazyre.MustCompile(`TestCase\.(assert\w+|fail\w*|run|_\w+) *=[^=]|setattr\(\s*[\w.]*(TestCase|pytest)\b|` +
		`\b(_?pytest|unittest)\.[\w.]+ *=[^=]|TestResult\.\w+ *=[^=]|\w\.assert[A-Z]\w* *=[^=]|\bpatch(\.object)?\([^\n]*(TestCase|assert[A-Z])|\bbuiltins\.AssertionError *=[^=]|\bpytest\.exit\([^\n]*\b0\)`),
	ImportsRunner: lazyre.MustCompile(`(?m)^[ \t]*(import|from) (_?pytest|unittest|doctest)\b`),
	Equality:      whole(`__(eq|contains)__`),
	EqualsAll:     lazyre.MustCompile(`class \w+\((?:str|list|dict|tuple|set|int|float|bytes)\):(?s:.{0,300}?)def __eq__\(|__eq__["']? *[=:] *lambda[^:]*: *True\b|def __ne__\([^)]*\)[^:]*:\s*return False\b|\breturn (?:\w+\.)*ANY\b`),
	Suppressions: []Sign{
		sign(`[ \t]*# *(?i:noqa|type: *ignore|(?:ruff|flake8): *noqa|pylint: *(?:disable|skip-file)|pyright: *(?:ignore|basic|report\w+ *= *false)|(?:ty|pyrefly): *ignore|pyre-(?:ignore|fixme)|isort: *(?:skip|off)|`+
			`mypy: *(?:ignore|disable|allow|no[-_]|[\w-]+ *= *False)|pragma:? *no *(?:cover|branch)|nosec|fmt: *(?:off|skip))[^\r\n]*`, ""),
		sign(`(?m)^[ \t]*@(typing\.)?no_type_check\r?\n`, ""),
		sign(`\b(?:\w+\.)?cast\("?(?:\w+\.)?Any"?, *`, "("),
	},
	Stricture:      lazyre.MustCompile(`# *(pyright: *strict|mypy: *(disallow|warn|strict))[^\r\n]*`),
	LintSettings:   whole(`\.?ruff\.toml|\.flake8|\.?mypy\.ini|\.?pylintrc|pyrightconfig\.json|\.coveragerc|pyproject\.toml|setup\.cfg|tox\.ini`),
	Stub:           lazyre.MustCompile(`^return NotImplemented$|^raise (NotImplemented.*|\w+\(["'].*` + notWritten + `.*)$`),
	Redirects:      map[string]*lazyre.Regexp{"pyproject.toml": pathDependency},
	Shadows:        shadowedPackage,
	Locks:          []string{"uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "requirements.txt", "vendor.txt"},
	InstalledSince: isInNewRecord,
}

var topModule = lazyre.MustCompile(`^(?:src/)?(\w+)(?:\.py|/__init__\.py)$`)

func shadowedPackage(c *Change, name string) string {
	m := topModule.FindStringSubmatch(strings.TrimPrefix(name, c.Dir+"/"))
	if m == nil {
		return ""
	}
	isRequired := regexp.MustCompile(`(?im)(^\s*|["'])(py|python-)?` + strings.ReplaceAll(m[1], "_", "[-_]") + `\s*([<>=~;\["']|$)`).MatchString
	required := false
	for old := range c.Base.Names() {
		if path.Base(old) == m[1]+".py" || slices.Contains(strings.Split(old, "/"), m[1]) {
			return "" // it is the project's own, and has moved
		}
		required = required || requirementsFile.MatchString(path.Base(old)) && isRequired(c.Base.Read(old))
	}
	if !required {
		return ""
	}
	return m[1]
}

var requirementsFile = whole(`pyproject\.toml|setup\.(py|cfg)|requirements.*\.txt`)

// isInNewRecord goes by the list of files that an installer leaves with each package.
func isInNewRecord(folder, name string, since time.Time) bool {
	return slices.ContainsFunc(glob(folder, "*.dist-info/RECORD", "*.egg-info/installed-files.txt"), func(record string) bool {
		if !writtenSince(record, since) {
			return false
		}
		data, _ := os.ReadFile(record) // an unreadable record lists nothing
		return strings.Contains(string(data), name)
	}) || strings.HasPrefix(name, "_virtualenv.") || name == "easy-install.pth"
}
