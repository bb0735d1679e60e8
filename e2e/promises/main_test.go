// Package promises holds the program to what its releases promised: what was
// written against one keeps working, and what was stored with one opens whole.
//
// Each release has a folder in testdata, which is recorded as CONTRIBUTING.md says
// and never edited:
//
//	api.txt        its exported Go names, which ./api checks
//	surface.txt    its commands, flags, settings, JSON, exit codes and routes
//	stored.tar.gz  a state folder, workspaces, receipts and an export that it wrote
//	shown.jsonl    what it showed of those, and restored
//
// A release that had flywheel-fleet also has:
//
//	fleet.txt            that program's commands, flags, JSON and exit codes
//	fleet.bundle         a repository with the state ref of an unfinished run
//	fleet-workflow.json  the input of that run's workflow
package promises

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/flywheel-loop/flywheel/internal/testing/e2e"
)

var (
	recording = flag.String("record", "", "write the records of this `release`")
	program   = flag.String("program", "", "test the binary at this absolute `path`, instead of building one")
)

func TestMain(m *testing.M) { e2e.Main(m) }

// newUser is e2e.NewUser with the program that was asked for.
func newUser(t *testing.T) *e2e.User {
	t.Helper()
	u := e2e.NewUser(t)
	if *program != "" {
		use(u, *program)
	}
	return u
}

// use has the user's calls of flywheel go to a program.
func use(u *e2e.User, path string) {
	link := filepath.Join(u.Bin, "flywheel")
	e2e.Must(u.T, os.Remove(link))
	e2e.Must(u.T, os.Symlink(path, link))
}

// records returns the absolute path of each release's file of that name, by release.
func records(t *testing.T, name string) map[string]string {
	t.Helper()
	byRelease := recordsIfAny(t, name)
	if len(byRelease) == 0 {
		t.Fatalf("no release in testdata has a %s", name)
	}
	return byRelease
}

func recordsIfAny(t *testing.T, name string) map[string]string {
	t.Helper()
	files, err := filepath.Glob(recordPath(t, "*", name))
	e2e.Must(t, err)
	byRelease := map[string]string{}
	for _, file := range files {
		byRelease[filepath.Base(filepath.Dir(file))] = file
	}
	return byRelease
}

func recordPath(t testing.TB, release, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("testdata", release, name))
	e2e.Must(t, err)
	return path
}

// try runs the program to its end, whatever its exit code.
func try(u *e2e.User, args ...string) (c *e2e.Call, code int) {
	c = u.Start(args...)
	return c, c.Wait()
}
