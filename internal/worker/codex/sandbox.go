package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/flywheel-loop/flywheel/internal/proc"
	"github.com/flywheel-loop/flywheel/internal/text"
	"github.com/flywheel-loop/flywheel/internal/worker"
)

// gitFolders returns the folders that a commit writes to, which the sandbox
// would keep read-only. In a linked worktree there are two. Outside a
// repository it makes an empty one for git init, since Codex grants only what
// exists; tidy removes that unless it was used.
func gitFolders(ctx context.Context, env []string, dir string) (dirs []string, tidy func()) {
	dirs = askPaths(ctx, env, dir, "git", "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
	if empty := filepath.Join(dir, ".git"); len(dirs) == 0 && os.Mkdir(empty, 0o755) == nil {
		return []string{empty}, func() { _ = os.Remove(empty) }
	}
	return slices.Compact(dirs), func() {}
}

// toolCaches lists where build tools keep what they fetch, apart from the
// user's cache folder.
var toolCaches = []struct{ program, variable, belowHome string }{
	{"npm", "npm_config_cache", ".npm"},
	{"pnpm", "npm_config_store_dir", ".local/share/pnpm/store"},
	{"yarn", "YARN_GLOBAL_FOLDER", ".yarn/berry"},
	{"bun", "BUN_INSTALL_CACHE_DIR", ".bun/install/cache"},
	{"cargo", "CARGO_HOME", ".cargo"},
	{"java", "", ".m2"},
	{"java", "GRADLE_USER_HOME", ".gradle"},
}

// caches returns the cache folders of the installed tools. It makes those that
// are missing, which nothing inside the sandbox could.
func caches(ctx context.Context, env []string) []string {
	dirs := []string{worker.Folder(env, "XDG_CACHE_HOME", ".cache")}
	if runtime.GOOS == "darwin" {
		dirs = append(dirs, worker.Folder(env, "", "Library/Caches"))
	}
	for _, c := range toolCaches {
		if _, err := worker.LookPath(env, c.program); err == nil {
			dirs = append(dirs, worker.Folder(env, c.variable, c.belowHome))
		}
	}
	if paths := askPaths(ctx, env, "/", "go", "env", "GOCACHE", "GOMODCACHE", "GOPATH"); len(paths) == 3 {
		dirs = append(dirs, paths[0], paths[1], filepath.Join(filepath.SplitList(paths[2])[0], "pkg", "sumdb"))
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) || os.MkdirAll(dir, 0o755) != nil })
}

// askPaths returns the paths that a program prints, or none if it fails.
func askPaths(ctx context.Context, env []string, dir, program string, args ...string) []string {
	path, err := worker.LookPath(env, program)
	if err != nil {
		return nil
	}
	out := text.NewBuffer(16 << 10)
	if proc.Run(ctx, proc.Cmd{Args: append([]string{path}, args...), Dir: dir, Env: env, Stdout: out}) != nil {
		return nil
	}
	return slices.DeleteFunc(strings.Split(out.String(), "\n"), func(line string) bool { return !filepath.IsAbs(line) })
}

// passOn returns the settings that tell commands and MCP servers which run
// they are inside. Codex gives servers next to nothing of its environment.
func passOn(env, servers []string) (settings []string) {
	for _, name := range []string{"FLYWHEEL_RUN", "FLYWHEEL_ROUND", "FLYWHEEL_ROLE", "FLYWHEEL_HOME", "XDG_STATE_HOME"} {
		value := worker.Getenv(env, name)
		if value == "" {
			continue
		}
		quoted, _ := json.Marshal(value) // a JSON string is a TOML string
		settings = append(settings, fmt.Sprintf("shell_environment_policy.set.%s=%s", name, quoted))
		for _, server := range servers {
			settings = append(settings, fmt.Sprintf("mcp_servers.%s.env.%s=%s", server, name, quoted))
		}
	}
	return settings
}

var serverInArgs = regexp.MustCompile(`\bmcp_servers\.([\w-]+)\.command\s*=`)

// mcpServers names the stdio servers in the user's settings and arguments. A
// project's are left out: Codex may not load them, and it refuses to start on
// a setting for a server that it does not have.
func mcpServers(home string, args []string) (names []string) {
	for _, match := range serverInArgs.FindAllStringSubmatch(strings.Join(args, " "), -1) {
		names = append(names, match[1])
	}
	var config struct {
		Servers map[string]struct{ Command string } `toml:"mcp_servers"`
	}
	data, err := os.ReadFile(filepath.Join(home, "config.toml"))
	if err != nil || slices.Contains(args, "--ignore-user-config") || toml.Unmarshal(data, &config) != nil {
		return names // Codex itself says what is wrong with its settings
	}
	for name, server := range config.Servers {
		if server.Command != "" && !strings.ContainsAny(name, ".=") {
			names = append(names, name)
		}
	}
	return names
}
