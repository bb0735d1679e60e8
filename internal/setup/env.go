package setup

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Repoint returns text with the paths that lead into the work tree at root
// leading into its copy.
func Repoint(text, root, copyRoot string) string {
	return regexp.MustCompile(`(^|[\s:='"])`+regexp.QuoteMeta(root)+`($|[/\s:;'"])`).
		ReplaceAllString(text, "${1}"+strings.ReplaceAll(copyRoot, "$", "$$")+"${2}")
}

// Env returns the variables that must differ for a command in the copy, so that
// it neither reads the real tests nor spoils the real build products. Dir is the
// workspace.
func Env(root, dir, copyRoot string) []string {
	var env []string
	for _, name := range []string{"PATH", "NODE_PATH", "NODE_OPTIONS", "PYTEST_ADDOPTS", "GOWORK", "RUBYLIB", "PERL5LIB", "CLASSPATH"} {
		if value := Repoint(os.Getenv(name), root, copyRoot); value != os.Getenv(name) {
			if name == "PATH" { // the copy may lack the ignored files
				value += ":" + os.Getenv(name)
			}
			env = append(env, name+"="+value)
		}
	}
	// Cargo would take what the copy built for the workspace's own.
	if filepath.IsAbs(os.Getenv("CARGO_TARGET_DIR")) {
		env = append(env, "CARGO_TARGET_DIR="+filepath.Join(copyRoot, "target"))
	}
	python := strings.Join(slices.Concat(filepath.SplitList(os.Getenv("PYTHONPATH")), editable(root, dir)), ":")
	if value := Repoint(python, root, copyRoot); value != python {
		env = append(env, "PYTHONPATH="+value)
	}
	return env
}

// editable returns the folders of the work tree that a virtual environment imports from.
func editable(root, dir string) (folders []string) {
	for _, env := range []string{os.Getenv("VIRTUAL_ENV"), dir + "/.venv", dir + "/venv", root + "/.venv"} {
		if env == "" {
			continue
		}
		lists, _ := filepath.Glob(env + "/lib/python*/site-packages/*.pth")
		for _, list := range lists {
			data, _ := os.ReadFile(list)
			for line := range strings.Lines(string(data)) {
				if line = strings.TrimSpace(line); within(root, line) && !slices.Contains(folders, line) {
					folders = append(folders, line)
				}
			}
		}
	}
	return folders
}
