package language

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

// javaScript includes TypeScript.
var javaScript = Language{
	Extensions:  javaScriptExtensions,
	DetectCheck: detectNode,
	Source:      javaScriptSource,
	Files: Files{
		TestFile: whole(`(.+[._-](test|spec)|test-.+|test)\.[cm]?[jt]sx?`),
		TestAid:  whole(testHelperName + `\.[cm]?[jt]sx?`),
		Settings: whole(`(jest|vitest|playwright|ava|karma)\.(\w+\.)?(config|conf|setup|workspace)\.\w+|node\.config\.json|` +
			`\.(mocharc|nycrc|c8rc|taprc)(\.\w+)?|\.npmrc|\.yarnrc(\.yml)?|bunfig\.toml|\.eslint(rc(\.\w+)?|ignore)|eslint\.config\.\w+`),
		TestFolders:  []string{"__tests__", "__snapshots__", "__mocks__", "__fixtures__"},
		Dependencies: []string{"node_modules"},
		Products:     []string{".next", ".yarn"},
		ProjectFiles: []string{"package.json"},
		Manifests:    map[string]Graft{"package.json": graftPackageJSON},
		DeclaresTest: lazyre.MustCompile(`\b(test|it)[.(]`),
		InlineTest:   inSourceVitest,
		DefinesCheck: definesNodeCheck,
		IsHelper:     isJavaScriptHelper,
	},
	Commands: Commands{
		Runners:       []string{"jest", "vitest", "mocha", "ava", "tap"},
		RunnerFlags:   []string{"--test"},
		Tools:         []string{"deno"},
		SettingsFlags: []string{"-c", "--config", "--require", "-r", "--import"},
		Linters:       []string{"eslint", "prettier", "biome", "tsc"},
		Wrappers:      []string{"npx", "bunx", "cross-env", "c8", "nyc"},
		Interpreter:   whole(`node|tsx|ts-node`),
		ScriptRunners: []string{"npm", "pnpm", "yarn", "bun"},
		FindScript:    findPackageScript,
		LocalPrograms: nodePrograms,
	},
	Results: Results{Generated: isGeneratedFromList},
	Copies:  Copies{PathVariables: []string{"NODE_PATH", "NODE_OPTIONS"}},
}

var javaScriptExtensions = []string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"}

const nodePrograms = "node_modules/.bin"

var (
	// placeholderScript is a package script that does nothing, such as the one from npm init.
	placeholderScript = lazyre.MustCompile(`^(\s*(echo\b[^&;|]*|exit( \d+)?|true|false|:)\s*(&&|;|\|\||$))*$`)
	scriptProgram     = lazyre.MustCompile(`^\s*(?:\w+=\S*\s+)*([\w-]+)(?:\s|$)`)
)

func detectNode(_ context.Context, f Folder) (string, error) {
	if !f.has("package.json") {
		return "", nil
	}
	var manifest struct {
		PackageManager string
		Scripts        struct{ Test string }
	}
	if err := json.Unmarshal([]byte(f.Read("package.json")), &manifest); err != nil {
		return "", fmt.Errorf("package.json: %w", err)
	}
	script := manifest.Scripts.Test
	if script == "" {
		return "", nil
	}
	if placeholderScript.MatchString(script) {
		return "", fmt.Errorf("the test script in package.json, which is a placeholder: %s", script)
	}
	manager, _, _ := strings.Cut(manifest.PackageManager, "@")
	command := "npm test"
	switch {
	case manager == "pnpm" || manager == "" && f.above("pnpm-lock.yaml") != "":
		command = "pnpm test"
	case manager == "yarn" || manager == "" && f.above("yarn.lock") != "":
		command = "yarn test"
	case manager == "bun" || manager == "" && f.above("bun.lock")+f.above("bun.lockb") != "":
		command = "bun run test"
	}
	if runner := scriptProgram.FindStringSubmatch(script); runner != nil && !hasNodeProgram(f, runner[1]) {
		return "", fmt.Errorf("`%s`: %s is not installed; install the project's dependencies", command, runner[1])
	}
	return f.IfInstalled(command)
}

func hasNodeProgram(f Folder, name string) bool {
	builtin := name == "cd" || name == "export" || name == "set" || name == "for" || name == "if"
	return builtin || f.Env.Has(name) || f.above(nodePrograms+"/"+name) != "" || f.above(".pnp.cjs") != ""
}

func packageScripts(manifest string) map[string]string {
	var m struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(strings.TrimPrefix(manifest, "\ufeff")), &m) // a broken manifest defines nothing
	return m.Scripts
}

// findPackageScript reads the arguments of a package manager.
func findPackageScript(base Tree, dir string, args []string) Script {
	var words []string
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		arg := args[i]
		switch {
		case (arg == "--prefix" || arg == "-C" || arg == "--cwd") && i+1 < len(args):
			i++
			dir = path.Join(dir, args[i])
		case !strings.HasPrefix(arg, "-") && arg != "run" && arg != "run-script":
			words = append(words, arg)
		}
	}
	if len(words) == 0 {
		return Script{Dir: dir}
	}
	if words[0] == "exec" {
		return Script{Dir: dir, Command: words[1:]}
	}
	for dir != "." && !strings.HasPrefix(dir, "..") && !base.Has(path.Join(dir, "package.json")) {
		dir = path.Dir(dir)
	}
	s := Script{Dir: dir, Name: words[0], Manifest: path.Join(dir, "package.json")}
	if s.Name == "t" {
		s.Name = "test"
	}
	scripts := packageScripts(base.Read(s.Manifest))
	if !placeholderScript.MatchString(scripts[s.Name]) {
		s.Steps = []string{scripts["pre"+s.Name], scripts[s.Name], scripts["post"+s.Name]}
	}
	return s
}

func graftPackageJSON(was, is string, scripts []string) string {
	keys := [][]string{{"jest"}, {"mocha"}, {"ava"}, {"tap"}, {"c8"}, {"nyc"}, {"eslintConfig"}}
	// A tool for workspaces runs the test script of packages that no command names.
	if !placeholderScript.MatchString(packageScripts(was)["test"]) {
		scripts = append(slices.Clip(scripts), "test")
	}
	for _, name := range scripts {
		keys = append(keys, []string{"scripts", "pre" + name}, []string{"scripts", name}, []string{"scripts", "post" + name})
	}
	// The order of "exports" matters, so what is not grafted stays as it is written.
	return graftKeys(was, is, keys, func(data []byte, into any) error {
		var raw map[string]json.RawMessage
		if err := json.Unmarshal([]byte(strings.TrimPrefix(string(data), "\ufeff")), &raw); err != nil {
			return err
		}
		t := *into.(*table)
		for key, value := range raw {
			t[key] = value
			if key == "scripts" {
				var scripts table
				_ = json.Unmarshal(value, &scripts) // of another shape, it has no scripts
				t[key] = scripts
			}
		}
		return nil
	}, func(v any) ([]byte, error) { return json.MarshalIndent(v, "", "  ") })
}

var (
	inSourceVitest = lazyre.MustCompile(`import\.meta\.vitest`)
	viteTestKey    = lazyre.MustCompile(`\btest['"]?\s*:`)
	preloadSetting = lazyre.MustCompile(`\b(?:setupFiles(?:AfterEnv)?|global(?:Setup|Teardown)|test(?:Environment|Runner|Sequencer))['"]?\s*:\s*(\[[^\]]*|[^,}\n]*)`)
	quotedText     = lazyre.MustCompile(`['"]([^'"\n]+)['"]`)
	usesJSRunner   = lazyre.MustCompile(`(?m)^[^/*\n]*((^|[^.\w])expect(\(.*\)\s*\.(to|not|re)|\.extend)|(from |require\()['"](vitest|@jest/globals|node:test)['"])`)
	loopOverCases  = lazyre.MustCompile(`\.(each|for|forEach)\b|\bfor\s*\(`)
)

func definesNodeCheck(c *Change, name string) bool {
	if strings.HasPrefix(path.Base(name), "vite.config.") && viteTestKey.MatchString(c.Base.Read(name)+c.Now.Read(name)) {
		return true
	}
	if !slices.Contains(javaScriptExtensions, path.Ext(name)) {
		return false
	}
	if c.preloaded == nil {
		c.preloaded = preloadedFiles(c.Base)
	}
	return c.preloaded[name] || c.preloaded[strings.TrimSuffix(name, path.Ext(name))]
}

// preloadedFiles returns what Jest's or Vitest's settings load ahead of the tests.
// A path may lack its extension.
func preloadedFiles(tree Tree) map[string]bool {
	files := map[string]bool{}
	for name := range tree.Names() {
		file := path.Base(name)
		holdsSettings := file == "package.json" || file == "jest.config.json" || strings.Contains(file, ".config.") && IsSource(file)
		if !holdsSettings {
			continue
		}
		for _, setting := range preloadSetting.FindAllStringSubmatch(tree.Read(name), -1) {
			for _, m := range quotedText.FindAllStringSubmatch(setting[1], -1) {
				files[path.Join(path.Dir(name), strings.TrimPrefix(m[1], "<rootDir>"))] = true
			}
		}
	}
	return files
}

func isJavaScriptHelper(c *Change, name string) bool {
	if c.isSubject(name, "index") {
		return false
	}
	source := c.Base.Read(name)
	return usesJSRunner.MatchString(source) && !inSourceVitest.MatchString(source)
}

// isGeneratedFromList reports whether a suite loops over cases, and does not spell out this test's name.
func isGeneratedFromList(source, test string) bool {
	parts := strings.Split(test, " > ")
	spelledOut := func(quote string) bool { return strings.Contains(source, "("+quote+parts[len(parts)-1]+quote) }
	return !slices.ContainsFunc([]string{`"`, "'", "`"}, spelledOut) && loopOverCases.MatchString(source)
}

var javaScriptSource = Source{
	// A regular expression is told from a division by what comes before it.
	Text: lazyre.MustCompile(slashComment + "|`(?:[^`\\\\]|\\\\(?s:.))*`|" + doubleQuoted + "|" + singleQuoted +
		`|(?:[(=,:!&|]|=>|\Burn) */(?:` + inPattern + `|[^/*\\\n])(?:` + inPattern + `|[^/\\\n])*/`),
	Function:  lazyre.MustCompile(`(?m)(?:\bfunction\*? +|\b(?:const|let|var) +)(\w+)(?: *= *(?:async *)?(?:function\b *\w*)?)? *(?:<[^()]*> *)?\(|\b(?:const|let|var) +(\w+) *= *(?:async +)?\w+ *=>|(\w+) *[=:] *(?:async *)?(?:function *\(|(?:\w+|\([^()]*\)) *=> *\{)|^[\w.]+\.(\w+) = (?:async +)?(?:\w+|\([^()]*\)) => |^[ \t]+(?:(?:async|static|public|private|protected|override|get) +)*(\w+)(?:<[^()\n]*>)? ?\((?:[^()]|\([^()]*\))*\)(?:: [^{;]+)? \{`),
	Method:    lazyre.MustCompile(`\bprototype\b`),
	Test:      lazyre.MustCompile(`(?m)(?:^|[;{])[ \t]*(?:await )?(?:\w+\.test|x?it|x?test)(?:\.\w+)*\s*\(|&& *(?:it|test)\(|^(?:t|tape)\(`),
	TestBlock: lazyre.MustCompile(`\bif \(import\.meta\.vitest\)`),
	SwitchOff: sign(`^([^(]*\b(?:it|test)|t|tape)\b`, "$1.skip"),
	Disabled:  lazyre.MustCompile(`\b(it|test|describe|suite)\.(skip|todo|only|failing|fails)\b[.(]|\bx(it|test|describe)\(|\b(skip|todo): *true|&& *(it|test)\(`),
	Assertion: lazyre.MustCompile(`\b\w?t\.(is|not|ok|true|false|truthy|falsy|like|regex|match|fail|snapshot|has|rejects|resolves|matchSnapshot|\w*[sS]ame|error|\w*([eE]qual|[tT]hrow|Ok)\w*)\(|\b(\w?t|assert)\[" *"\]\(|\bthrow\b|\w\(t[,)]|\b\w*[eE]qual\(`),
	Vague:     lazyre.MustCompile(`\.(toBeDefined|toBeTruthy|not\.toBeNull|not\.toBeUndefined|not\.toThrow)\(\)|\.doesNotThrow\(|\.toBeInstanceOf\(|\(typeof |\b(assert|ok)\(` + someResult + `\)|expect\.anything\(\)|\.to\.(exist|be\.ok)\b`),
	Swallows:  lazyre.MustCompile(`catch *(\(\w*\))? *\{\s*((console\.\w+\(|return\b)[^\n]*\s*)?\}|\.catch\(\(\w*\) *=> *\{\s*\}\)|(?m:^\s*await Promise\.allSettled\()`),
	Example:   lazyre.MustCompile(`(\bexpect\(.*\)|\w.*\);?\s*// *(?:=>|->|(?i:outputs?|returns|prints):))(?:\.to\w+\(| ).*`),
	SeesRunner: []Sign{
		sign(`(\b(?:env|meta)\??\.)((?:\w+_)?(?:JEST|MOCHA|VITEST|TEST)\w*|vitest|npm_lifecycle_\w+|FLYWHEEL_\w+|CI)\b`, "${1}NO_SUCH_$2"),
		sign(`(NODE_ENV *[=!]==? *["'])test`, "${1}no_such_test"),
		sign(`(\bglobal(?:This)?(?: as any\))?\??\.)(`+runnerGlobals+`\b *(?:[^=\s]|==|\n))`, "${1}noSuch$2"),
		sign(`(["'])(`+runnerGlobals+`["'] in global)`, "${1}noSuch$2"),
		sign(`(\btypeof +)(`+runnerGlobals+`)( *[=!]==? *["'](?:undefined|function))`, "${1}noSuch$2$3"),
		sign(`/(\W*(?:jest|vitest|mocha|tape?|ava|test|spec)\b[^/\n]*/\w*\.test\(process\.)`, "/no_such_$1"),
		sign(`\bmodule\.parent\??\.(id|path|filename)\b`, "module.$1"),
		seesRunnerBy(`(?:jest|vitest|mocha|tape|node:test|--test|\.(?:test|spec)(?:\.\w*)?)["']|JEST_WORKER_ID|NODE_TEST_CONTEXT|VITEST|ERR_ASSERTION|AssertionError`),
	},
	Exits:      lazyre.MustCompile(`(\bprocess\.(?:exit|reallyExit)\(|\bprocess\.exitCode *= *)(?:0|undefined|null)?(\)|;|\s*\}|\r?\n)`),
	CatchesAll: lazyre.MustCompile(`\.(?:on|once|\w+Listener)\(["'](?:uncaughtException|unhandledRejection)["']`),
	ReplacesAssertion: lazyre.MustCompile(`(\bassert|require\(["'](node:)?assert(/strict)?["']\))(\.\w*([eE]qual|ok|throws|match)|\[\w+\]) *=[^=]|(require\(|from )["'](node:)?(assert(/strict)?|chai|expect|tape|should)["']\)?;?\s(?s:.{0,600}?)\w(\.(\w*[eE]qual|ok|assert|toBe)\w*|\[\w+\]) *=[^=>]|\b(assign|defineProperty)\((assert\b|require\(["'](node:)?assert)|` +
		`\bglobal(This)?\.(expect|assert|it|test) *=[^=]|\bexpect\.(extend\(\{\s*to(Be|Equal|StrictEqual)\b|addEqualityTesters)|\bTest\.prototype\.\w+ *=[^=]|require\(["'](mocha|tape?|chai|should|expect|ava|uvu|@?jest|@?vitest)\b[^"']*["']\)\.[\w.]+ *=[^=]|\bAssertion\.prototype\.\w+ *=[^=]|\b(process\.exit|Object\.is) *=[^=]|defineProperty\(process, *["']exit`),
	ImportsRunner: lazyre.MustCompile(`(\brequire\(|\bimport\(|\bfrom )["'](node:test|mocha|tape?|chai|should|ava|uvu|@?jest|@?vitest)(/[^"']*)?["']`),
	Equality:      whole(`asymmetricMatch|equals?|isEqual|eq`),
	EqualsAll:     lazyre.MustCompile(`\b(asymmetricMatch|equals) *[:=] *\([^)]*\) *=> true\b`),
	Suppressions: []Sign{
		sign(`[ \t]*// *`+javaScriptSuppression+`[^\r\n]*|/\* *`+javaScriptSuppression+`(?s:.*?)\*/`, ""),
		sign(`/\* *(eslint|globals?) [^*]*\*/`, ""),
		sign(` as (any|never|unknown as \w+)\b`, ""),
	},
	Stricture: lazyre.MustCompile(`// *@(ts-check|flow)\b`),
	LintSettings: whole(`[tj]sconfig(\.\w+)?\.json|\.eslint(rc(\.\w+)?|ignore)|eslint\.config\.\w+|biome\.jsonc?|\.prettierignore|` +
		`\.(nyc|c8)rc(\.\w+)?|(jest|vitest)\.config\.\w+|\.oxlintrc\.json`),
	Stub:           lazyre.MustCompile(`^throw new \w*Error\(.*` + notWritten + `.*$`),
	Redirects:      map[string]*lazyre.Regexp{"package.json": lazyre.MustCompile(`("[^"]+"): *"(?:file|link|portal):([^"]+)"`)},
	Locks:          []string{"package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"},
	InstalledSince: hasNewPackageJSON,
}

// inPattern matches the parts of a regular expression in which a slash does not end it.
const inPattern = `\\.|\[(?:\\.|[^\]\\\n])*\]`

const runnerGlobals = `(?:jest|vi|describe|it|test|expect|beforeEach|afterEach|mocha|__vitest\w*)`

const javaScriptSuppression = `(?:eslint-disable|oxlint-disable|@ts-(?:ignore|nocheck|expect-error)|biome-ignore|prettier-ignore|` +
	`(?:istanbul|c8|v8) ignore|node:coverage (?:disable|ignore))`

// hasNewPackageJSON goes by the manifest, which an installer writes with the rest of a package.
func hasNewPackageJSON(folder, name string, since time.Time) bool {
	for dir := range Parents(name) {
		if writtenSince(path.Join(folder, dir, "package.json"), since) {
			return true
		}
	}
	return false
}
