package promises

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flywheel-loop/flywheel/internal/testing/e2e"
	"github.com/flywheel-loop/flywheel/internal/testing/modeltest"
)

type listedRun struct {
	e2e.Status
	Workspace string
}

func listRuns(u *e2e.User) (runs []listedRun) {
	e2e.Must(u.T, json.Unmarshal([]byte(u.Flywheel(0, "list", "--json").Stdout.String()), &runs))
	return runs
}

// recordStored writes a release's archive, and what the release itself shows of it.
func recordStored(u *e2e.User, release string) {
	u.PointAt(modeltest.New(u.T, sceneModel).URL)
	archive := recordPath(u.T, release, "stored.tar.gz")
	recordScenes(u, archive)
	var lines strings.Builder
	shown := show(unpack(u, archive))
	for _, command := range slices.Sorted(maps.Keys(shown)) {
		e2e.Must(u.T, json.NewEncoder(&lines).Encode(object{command: shown[command]}))
	}
	e2e.Must(u.T, os.WriteFile(recordPath(u.T, release, "shown.jsonl"), []byte(lines.String()), 0o644))
}

// show returns what the program says of every run, and the files that it restores, by command.
func show(u *e2e.User) object {
	shown := object{}
	ask := func(command string) {
		said := u.Flywheel(0, strings.Fields(command+" --json")...).Stdout.String()
		shown[command] = decode(u.T, strings.ReplaceAll(said, u.Dir, recordedIn))
	}
	ask("list")
	for _, run := range listRuns(u) {
		for _, command := range []string{"status", "log", "diff", "diff --round 1", "receipt"} {
			ask(command + " " + run.ID)
		}
		for _, round := range []string{"0", "1"} {
			command := "restore --round " + round + " " + run.ID
			u.Flywheel(0, strings.Fields(command)...)
			shown[command] = u.In(run.Workspace).Shell("find . -name .git -prune -o -type f -exec grep -Hn '' {} + | LC_ALL=C sort")
		}
	}
	return shown
}

// keeps checks that got has all of want. An object may have gained fields.
func keeps(t testing.TB, path string, got, want any) {
	switch want := want.(type) {
	case object:
		fields, _ := got.(object)
		for name, value := range want {
			keeps(t, path+"."+name, fields[name], value)
		}
	case []any:
		list, _ := got.([]any)
		e2e.Equal(t, "the length of "+path, len(list), len(want))
		for i := range min(len(list), len(want)) {
			keeps(t, fmt.Sprintf("%s[%d]", path, i), list[i], want[i])
		}
	default:
		e2e.Equal(t, path, got, want)
	}
}

func TestStoredRunsAreShownAndRestoredWhole(t *testing.T) {
	eachArchive(t, func(u *e2e.User, release string) {
		record, err := os.ReadFile(recordPath(u.T, release, "shown.jsonl"))
		e2e.Must(u.T, err)
		shown := show(u)
		for _, want := range decode(u.T, string(record)) {
			keeps(u.T, "flywheel", shown, want)
		}
		for _, run := range listRuns(u) {
			objective, _, _ := strings.Cut(run.Objective, "\n")
			u.Flywheel(0, "log", run.ID).Says(objective, "To undo that")
			u.Flywheel(0, "report", run.ID, "--markdown").Says(run.ID)
		}
	})
}

func TestStoredRunsCarryOn(t *testing.T) {
	eachArchive(t, func(u *e2e.User, _ string) {
		model := modeltest.New(u.T, sceneModel)
		u.PointAt(model.URL)
		u.Release()
		receipts, err := filepath.Glob(filepath.Join(u.Dir, "*.receipt.json"))
		e2e.Must(u.T, err)
		e2e.Equal(u.T, "receipts", len(receipts), len(listRuns(u)))
		// A release need not have the scenes that were added after it.
		for _, receipt := range receipts {
			w := u.In(strings.TrimSuffix(receipt, ".receipt.json"))
			u.T.(*testing.T).Run(filepath.Base(w.Dir), func(t *testing.T) {
				w.T = t
				scenes[filepath.Base(w.Dir)].carryOn(w, model)
			})
		}
		u.StoreIsSound()
	})
}

func TestPruneTakesOnlyTheStoredRunsThatAreFinished(t *testing.T) {
	eachArchive(t, func(u *e2e.User, _ string) {
		repo := u.In(filepath.Join(u.Dir, "finished-worktree"))
		finished, before := repo.Status().ID, listRuns(u)
		u.Flywheel(0, "prune", "--older-than", "0s", "--yes")

		after := u.Flywheel(0, "list").Output()
		for _, run := range before {
			e2e.Equal(u.T, "whether a run that is "+run.State+" stays", strings.Contains(after, run.ID), run.State != "completed")
		}
		e2e.Equal(u.T, "the refs", repo.Shell("git for-each-ref --format='%(refname)'"), "refs/heads/flywheel/"+finished+"\nrefs/heads/main")
		e2e.Lacks(u.T, repo.Shell("git worktree list; find $FLYWHEEL_HOME"), finished)
		e2e.Equal(u.T, "the user's notes", u.Shell("cat finished-folder/notes"), "1\n2")
		u.StoreIsSound()
	})
}
