package language

import (
	"context"
	"fmt"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

// java includes Kotlin.
var java = Language{
	Extensions:  []string{".java", ".kt"},
	DetectCheck: detectMavenOrGradle,
	Source:      javaSource,
	Files: Files{
		TestFile:     whole(`.+Tests?\.(java|kt)`),
		Products:     []string{"target", "build", ".gradle"},
		ProjectFiles: []string{"pom.xml", "settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"},
	},
	Commands: Commands{Tools: []string{"mvn", "mvnw", "gradle", "gradlew"}},
	Results: Results{
		// Gradle names a case by its number and arguments alone.
		Case:                lazyre.MustCompile(`^(\[)\d+\] `),
		ReportFolders:       []string{"target/test-reports"},
		ModuleReportFolders: []string{"target/surefire-reports", "target/failsafe-reports", "build/test-results"},
	},
	Copies: Copies{PathVariables: []string{"CLASSPATH"}},
}

func detectMavenOrGradle(_ context.Context, f Folder) (command string, err error) {
	if f.has("pom.xml") {
		command, err = javaBuildCommand(f, "mvnw", "mvn", " -B test")
	}
	if command == "" && f.has("build.gradle", "build.gradle.kts", "settings.gradle*") {
		return javaBuildCommand(f, "gradlew", "gradle", " test")
	}
	return command, err
}

// javaBuildCommand prefers the project's wrapper script to the installed program.
func javaBuildCommand(f Folder, wrapper, program, args string) (string, error) {
	script := f.above(wrapper)
	switch {
	case script == "":
		return f.IfInstalled(program + args)
	case !f.Env.Has("java") && f.Env.Get("JAVA_HOME") == "":
		return "", fmt.Errorf("`%s%s`: java is not installed", wrapper, args)
	case script == wrapper:
		script = "./" + script
	}
	return script + args, nil
}

var javaSource = Source{
	Text:      lazyre.MustCompile(slashComment + `|"""(?s:.*?)"""|` + doubleQuoted + "|" + singleQuoted),
	Function:  lazyre.MustCompile(`(?m)^[ \t]*(?:(?:public|protected|private|static|final|default|synchronized|override|fun|void|boolean|int|long|double|float|char|[A-Z][\w.<>\[\]]*) +)+(?:[\w.<>\[\]?,@ ]+ +)?(\w+) *\(`),
	Test:      lazyre.MustCompile(`@(?:Parameterized|Repeated)?Test\b(?s:.*?)\b(?:void|fun) +(\w+)`),
	TypeFirst: true,
	SwitchOff: sign(`@(?:Parameterized|Repeated)?Test\b(?:\([^)]*\))?`, ""),
	Disabled:  lazyre.MustCompile(`@(\w+\.)*(Disabled|Ignore)\b|assumeTrue\(false\)|enabled *= *false`),
	Assertion: lazyre.MustCompile(`\bfail\(|\bthrow\b`),
	Vague:     lazyre.MustCompile(`assertNotNull\(|\.isNotNull\(\);|assertDoesNotThrow\(|^\s*fail\(.*\be\b|assertThrows\((Exception|Throwable)\.`),
	Swallows:  lazyre.MustCompile(`catch *\((\w+ \| )*(AssertionError|Throwable|Error)( \| \w+)* \w+\) *\{\s*((System\.|log|\w+\.printStackTrace)[^\n]*\s*)?\}`),
	SeesRunner: []Sign{
		seesRunnerBy(`(?:/?org[./])?junit\b|org\.testng|surefire\b|org\.gradle\.test|Test"`),
	},
	Exits:         lazyre.MustCompile(`(\b(?:System\.exit|getRuntime\(\)\.(?:halt|exit)|exitProcess)\()0(\))`),
	ImportsRunner: lazyre.MustCompile(`(?m)^import (static )?(org\.(junit|testng|opentest4j)|junit)\.`),
	Equality:      whole(`equals`),
	Suppressions: []Sign{
		sign(`@(?:SuppressWarnings|SuppressFBWarnings|Suppress)\([^)]*\)|@(?:lombok\.)?Generated\b(?:\([^)]*\))?`, ""),
		sign(`[ \t]*// *(NOPMD|NOSONAR|CHECKSTYLE[:. ]OFF)[^\r\n]*`, ""),
	},
	LintSettings: whole(`pom\.xml|build\.gradle(\.kts)?|(checkstyle|pmd|spotbugs)[\w-]*\.xml|detekt\.yml`),
	Stub:         lazyre.MustCompile(`^(throw new (UnsupportedOperationException\(("\w*")?\)|NotImplemented|\w+\(".*` + notWritten + `)|TODO\().*$`),
}
