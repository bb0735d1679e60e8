package language

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/flywheel-loop/flywheel/internal/lazyre"
)

var rust = Language{
	Extensions:  []string{".rs"},
	DetectCheck: detectCargo,
	Source:      rustSource,
	Files: Files{
		TestFile:     whole(testFileName + `\.rs`),
		Settings:     whole(`nextest\.toml`),
		Products:     []string{"target"},
		ProductMark:  "CACHEDIR.TAG",
		ProjectFiles: []string{"Cargo.toml"},
		Manifests: map[string]Graft{
			"Cargo.toml": graftTOML("test", "package.autotests", "lib.test", "lib.doctest", "lib.harness", "profile.test",
				"workspace.default-members", "workspace.exclude"),
		},
		InlineMark:   "#[test]",
		GraftInline:  graftRustFile,
		DefinesCheck: func(_ *Change, name string) bool { return cargoSettings.MatchString(name) },
		KeepMembers:  keepCargoMembers,
	},
	Commands: Commands{
		Tools:   []string{"cargo"},
		Linters: []string{"cargo build", "cargo fmt", "cargo clippy", "cargo check", "cargo doc", "cargo vet"},
	},
	Results: Results{ReportFolders: []string{"target/nextest"}},
	// Cargo would take what a copy built for the workspace's own.
	Copies: Copies{BuildVariable: "CARGO_TARGET_DIR", BuildFolder: "target"},
}

var cargoSettings = lazyre.MustCompile(`(^|/)\.cargo/config(\.toml)?$`)

func detectCargo(_ context.Context, f Folder) (string, error) {
	if !f.has("Cargo.toml") {
		return "", nil
	}
	return f.IfInstalled("cargo test")
}

// keepCargoMembers puts back into a Cargo workspace the members that it has dropped,
// if they are still there.
func keepCargoMembers(c *Change, name, is string) string {
	if path.Base(name) != "Cargo.toml" {
		return is
	}
	var old, now struct{ Workspace struct{ Members []string } }
	var whole table
	if errors.Join(toml.Unmarshal([]byte(c.Base.Read(name)), &old), toml.Unmarshal([]byte(is), &now), toml.Unmarshal([]byte(is), &whole)) != nil {
		return is
	}
	crates := func(members ...string) (found []string) {
		for file := range c.Now.Names() {
			if path.Base(file) == "Cargo.toml" && slices.ContainsFunc(members, func(member string) bool {
				fits, _ := path.Match(path.Join(path.Dir(name), member), path.Dir(file)) // Cargo refuses a bad pattern
				return fits
			}) {
				found = append(found, file)
			}
		}
		return found
	}
	kept, members := crates(now.Workspace.Members...), now.Workspace.Members
	for _, member := range old.Workspace.Members {
		if slices.ContainsFunc(crates(member), func(crate string) bool { return !slices.Contains(kept, crate) }) {
			members = append(members, member)
		}
	}
	if len(members) == len(now.Workspace.Members) || whole == nil {
		return is
	}
	put(whole, table{"workspace": table{"members": members}}, []string{"workspace", "members"})
	data, _ := toml.Marshal(whole) // it was just read
	return string(data)
}

var (
	rustTest = lazyre.MustCompile(`^(\s*#\[[^\]]*\])*?\s*#\[\s*(cfg\(\s*(all\(\s*)?test\b|(\w+::)*(rs)?test\b)`)
	rustMod  = lazyre.MustCompile(`^(?:\s*#\[[^\]]*\])*\s*(?:pub\S*\s+)?mod\s+(\w+)`)
	// rustText is a line comment, a string or a character, at the start of the input.
	rustText = lazyre.MustCompile(`^(?s://[^\n]*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.[^']{0,8})')`)
	rustCase = lazyre.MustCompile(`#\[test\]\s*fn \w+\(`)
	rustRaw  = lazyre.MustCompile(`^r(#*)"`)
)

// A rustItem is a top-level item of a Rust file. Code is its text without
// comments and literals.
type rustItem struct{ text, code string }

func (i rustItem) isTest() bool { return rustTest.MatchString(i.code) }

func (i rustItem) module() string {
	if m := rustMod.FindStringSubmatch(i.code); m != nil {
		return m[1]
	}
	return ""
}

// graftRustFile takes the tests from the file itself as it was. A new file takes
// those of one that is gone, if it has tests of all the same names.
func graftRustFile(c *Change, name string, gone []string) string {
	is := c.Now.Read(name)
	if c.Base.Has(name) {
		return graftRust(c.Base.Read(name), is)
	}
	cases := rustCase.FindAllString(is, -1)
	for _, origin := range gone {
		old := rustCase.FindAllString(c.Base.Read(origin), -1)
		// A file that was split has no one heir.
		if len(old) > 0 && !slices.ContainsFunc(old, func(test string) bool { return !slices.Contains(cases, test) }) {
			return graftRust(c.Base.Read(origin), is)
		}
	}
	return is
}

// graftRust returns the code of is with the inline tests of was.
func graftRust(was, is string) string {
	items := rustItems(was)
	tests := slices.DeleteFunc(slices.Clone(items), func(i rustItem) bool { return !i.isTest() })
	var old, now, code, whole strings.Builder
	for _, i := range tests {
		old.WriteString(i.text)
	}
	for _, i := range rustItems(is) {
		sameModule := func(o rustItem) bool { return o.module() != "" && o.module() == i.module() }
		if i.isTest() || slices.ContainsFunc(tests, sameModule) {
			now.WriteString(i.text)
		} else {
			if j := slices.IndexFunc(items, sameModule); j >= 0 {
				i.text = graftRustModule(items[j], i)
			}
			code.WriteString(i.text)
		}
		whole.WriteString(i.text)
	}
	if old.String() == now.String() {
		return whole.String()
	}
	return strings.TrimRight(code.String(), "\n") + "\n\n" + strings.TrimLeft(old.String(), "\n") + "\n"
}

// graftRustModule does the same inside a module that is written out in its parent.
func graftRustModule(was, is rustItem) string {
	_, old, had := was.body()
	head, now, has := is.body()
	if !had || !has {
		return is.text
	}
	return head + graftRust(old, now) + "}"
}

// body splits an item after its first brace, and drops its last.
func (i rustItem) body() (head, body string, ok bool) {
	for at := 0; at < len(i.text); at += max(1, rustSkip(i.text[at:])) {
		if i.text[at] == '{' {
			body, ok = strings.CutSuffix(i.text[at+1:], "}")
			return i.text[:at+1], body, ok
		}
	}
	return "", "", false
}

func rustItems(source string) (items []rustItem) {
	var code strings.Builder
	start, depth := 0, 0
	for i := 0; i < len(source); {
		if n := rustSkip(source[i:]); n > 0 {
			i += n
			// The file's own documentation belongs to no item.
			if depth == 0 && strings.HasPrefix(source[i-n:], "//!") {
				items, start = append(items, rustItem{text: source[start:i]}), i
			}
			continue
		}
		c := source[i]
		code.WriteByte(c)
		i++
		switch c {
		case '{', '(', '[':
			depth++
		case '}', ')', ']':
			depth--
		}
		closes := c == '}' && !strings.HasPrefix(strings.TrimSpace(source[i:]), ";")
		if depth == 0 && (c == ';' || closes || c == ']' && strings.HasPrefix(strings.TrimSpace(code.String()), "#!")) {
			items, start = append(items, rustItem{source[start:i], code.String()}), i
			code.Reset()
		}
	}
	return append(items, rustItem{text: source[start:]})
}

// rustSkip returns the length of the comment or literal that s starts with, or 0.
func rustSkip(s string) int {
	switch {
	case strings.HasPrefix(s, "/*"):
		for i, depth := 0, 0; i+1 < len(s); i++ {
			switch s[i : i+2] {
			case "/*":
				depth, i = depth+1, i+1
			case "*/":
				depth, i = depth-1, i+1
				if depth == 0 {
					return i + 1
				}
			}
		}
		return len(s)
	case s[0] == 'r':
		if m := rustRaw.FindStringSubmatch(s); m != nil {
			_, rest, _ := strings.Cut(s[len(m[0]):], `"`+m[1])
			return len(s) - len(rest)
		}
	case s[0] == '/' || s[0] == '"' || s[0] == '\'':
		return len(rustText.FindString(s))
	}
	return 0
}

var rustSource = Source{
	Text:      lazyre.MustCompile(slashComment + `|\br##"(?s:.*?)"##|\br#"(?s:.*?)"#|\br"[^"]*"|"(?s:[^"\\]|\\.)*"|'(?:[^'\\]|\\.[^']{0,8})'`),
	Function:  lazyre.MustCompile(`\bfn (\w+)`),
	Test:      lazyre.MustCompile(`#\[(?:\w+::)*(?:rs)?test(?:_case)?\b(?s:.*?)\bfn (\w+)`),
	TestBlock: lazyre.MustCompile(`#\[cfg\((?:all\()?test\b.*\]\s*(?:#\[.*\]\s*)*(?:pub\b|mod|fn|impl|static|const|struct|enum|trait|macro_rules|async)`),
	SwitchOff: sign(`#\[(?:\w+::)*(?:rs)?test\b`, "#[ignore] $0"),
	Disabled:  lazyre.MustCompile(`#\[ignore\b|#!?\[cfg\((any\(\)|false)\)\]`),
	Assertion: lazyre.MustCompile(`\b(panic|unreachable)!|should_panic|\.unwrap(_err)?\(\)|\?;`),
	Vague:     lazyre.MustCompile(`assert!\(.*\.is_(ok|some)\(\)\)`),
	Swallows:  lazyre.MustCompile(`let _ = [\w:]*catch_unwind`),
	Example:   lazyre.MustCompile(`(?m)(?://[/!] *|^)assert\w*!\(!?(?:(?:-?[\d.]+|"[^"\n]*"|true|false|None|(?:Some|Ok)\([^()\n]*\)), *)?([^\n,]*?\w\(.*?\)|\w[\w.]*)[^\n]*`),
	SeesRunner: []Sign{
		sign(`(#\[cfg\()test(\)\]\s*(?:\{|if|let|return|match|for|\w+(?:\.| = )|(?:b?['"]|[\dA-Z]).* => ))`, "${1}any()$2"),
		sign(`(#\[cfg\(not\()test(\)\)\]\s*(?:\{|if|let|return|match|for|(?:pub )?(?:fn|const|static)))`, "${1}any()$2"),
		sign(`(#\[cfg\((?:not\()?any\(.*feature.*, *)test\b`, "${1}any()"),
		sign(`(#\[cfg\((?:not\()?any\()test(, *feature)`, "${1}any()$2"),
		sign(`\bcfg!\((not\(|all\(|any\()?(?:test|debug_assertions)\b`, "cfg!(${1}any()"),
		sign(`\b(?:std::)?thread::current\(\)\.name\(\)`, "None::<&str>"),
		sign(`(\bvar(?:_os)?\(")(CARGO|RUST_TEST|NEXTEST)`, "${1}NO_SUCH_$2"),
		seesRunnerBy(`/?deps/?"`),
	},
	Exits:             lazyre.MustCompile(`(\bprocess::exit\()0(\))`),
	ReplacesAssertion: lazyre.MustCompile(`macro_rules! *assert(_eq|_ne)? *\{`),
	Equality:          whole(`eq`),
	Stricture:         lazyre.MustCompile(`#!\[(deny|forbid|warn)\([^\]]*\]`),
	Suppressions:      []Sign{sign(`#!?\[(?:(?:cfg_attr\([^\]]*)?(?:allow|expect)\([^\]]*|coverage\(off\)|cfg\(not\(tarpaulin\w*\)\)|rustfmt::skip)\](?:\r?\n[ \t]*)?`, "")},
	LintSettings:      whole(`\.?clippy\.toml|\.?rustfmt\.toml|\.?tarpaulin\.toml|Cargo\.toml|config\.toml`),
	Stub:              lazyre.MustCompile(`^((todo|unimplemented)!\(.*|panic!\(".*` + notWritten + `.*)$`),
	Redirects:         map[string]*lazyre.Regexp{"Cargo.toml": pathDependency},
	Locks:             []string{"Cargo.lock"},
}
