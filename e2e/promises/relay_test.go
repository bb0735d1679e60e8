package promises

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/flywheel-loop/flywheel/internal/testing/e2e"
	"github.com/flywheel-loop/flywheel/internal/testing/testtool"
)

// A release leaves a run of its fleet on a state ref, and today's worker takes it from there.
// Temporal's database is not kept: the run gets a new workflow, with the input of the old one.
const (
	bundleFile, workflowFile = "fleet.bundle", "fleet-workflow.json"
	// fleetRecordedIn holds the repository and the worker's state folder while they are recorded.
	fleetRecordedIn = recordedIn + "-fleet"
	// fleetWorker claims in every round, so the ref holds refused claims too.
	fleetWorker = "cat >$OUT/brief; echo $FLYWHEEL_ROUND >>rounds; answer complete"
)

func temporal(u *e2e.User, args ...string) string {
	return u.Launch(testtool.Path("temporal"), nil, args...).Exits(0).Stdout.String()
}

// recordRelay leaves a run that has a note, and has met a round limit which was raised once.
func recordRelay(t *testing.T, release string) {
	u, path := newFleetUser(t)
	e2e.Must(t, os.Mkdir(fleetRecordedIn, 0o755))
	defer os.RemoveAll(fleetRecordedIn)
	repo := filepath.Join(fleetRecordedIn, "repo.git")
	u.Shell("git clone -q --bare --template= . " + repo)
	u.StartTemporal()
	worker := u.Launch(path, []string{"FLYWHEEL_HOME=" + filepath.Join(fleetRecordedIn, "state")}, "worker", "--agent-cmd", fleetWorker)
	fleet := u.Flywheel(0, "run", "Count to four", "--repo", repo, "--detach", "--max-rounds", "1",
		"--check", "grep 4 rounds", "--hidden-check", "test -s rounds", "--protect", "README").Stdout.String()
	id := strings.TrimSpace(fleet) + "-1"
	awaitFleetRun(u, "blocked", 1)
	u.Flywheel(0, "steer", "Mind the café’s <b>menu</b>")
	u.Flywheel(0, "resume", "--max-rounds", "2", "--round-timeout", "37m")
	awaitFleetRun(u, "blocked", 2)
	worker.Signal(syscall.SIGTERM).Exits(0)

	var history struct {
		Events []struct {
			Start struct {
				Input struct{ Payloads []struct{ Data []byte } }
			} `json:"workflowExecutionStartedEventAttributes"`
		}
	}
	e2e.Must(t, json.Unmarshal([]byte(temporal(u, "workflow", "show", "--output", "json", "--workflow-id", "flywheel-run-"+id)), &history))
	input := history.Events[0].Start.Input.Payloads[0].Data
	stored := u.In(repo)
	e2e.Lacks(t, string(input)+stored.Shell("git cat-file --batch-all-objects --batch"), filepath.Dir(u.Home), testtool.Key, "127.0.0.1")
	e2e.Must(t, os.WriteFile(recordPath(t, release, workflowFile), append(input, '\n'), 0o644))
	stored.Shell("git bundle create -q " + recordPath(t, release, bundleFile) + " --all")
}

type fleetRun struct {
	State      string
	Rounds     int
	Reason     struct{ Code, Message string }
	VerifiedBy []string `json:"verified_by"`
}

// awaitFleetRun waits for the only run to stand so. It gives up on one that has failed.
func awaitFleetRun(u *e2e.User, state string, rounds int) (run fleetRun) {
	u.T.Helper()
	e2e.Await(u.T, "a run that is "+state, func() bool {
		var status struct{ Runs []fleetRun }
		e2e.Must(u.T, json.Unmarshal([]byte(u.Flywheel(0, "status", "--json").Stdout.String()), &status))
		if len(status.Runs) > 0 {
			run = status.Runs[0]
		}
		if run.State == "failed" {
			u.T.Fatalf("the run has failed: %s", run.Reason.Message)
		}
		return run.State == state && run.Rounds == rounds
	})
	return run
}

func TestStoredRunsOfAFleetCarryOn(t *testing.T) {
	if *recording != "" {
		needTemporalToRecord(t)
		// A user's test is parallel, and the group waits for it.
		t.Run("record", func(t *testing.T) {
			t.Run(*recording, func(t *testing.T) { recordRelay(t, *recording) })
		})
	}
	for release, bundle := range recordsIfAny(t, bundleFile) {
		t.Run(release, func(t *testing.T) {
			u, path := newFleetUser(t)
			repo := u.In(filepath.Join(u.Out, "repo.git"))
			u.Shell("git clone -q --mirror " + bundle + " " + repo.Dir)
			u.StartTemporal()
			id := startRecordedWorkflow(u, release)
			u.Launch(path, nil, "worker", "--agent-cmd", fleetWorker)

			// The rounds, the note and the limits that were changed are known only from the ref.
			e2e.Equal(t, "why it stopped", awaitFleetRun(u, "blocked", 2).Reason.Code, "round-limit")
			u.Flywheel(0, "resume", "--max-rounds", "3")
			awaitFleetRun(u, "blocked", 3)
			e2e.Contains(t, u.Note("brief"), "Mind the café’s <b>menu</b>", "This is round 3", "(in 37m)", "The last claim was refused")
			u.Flywheel(0, "resume", "--max-rounds", "4")
			e2e.Contains(t, strings.Join(awaitFleetRun(u, "completed", 4).VerifiedBy, " "), "checks", "hidden-checks", "protected")
			e2e.Equal(t, "the work", repo.Shell("git show flywheel/"+id+":rounds"), "1\n2\n3\n4")
		})
	}
}

// startRecordedWorkflow returns the id of its run, whose repository is now in $OUT.
func startRecordedWorkflow(u *e2e.User, release string) (id string) {
	record, err := os.ReadFile(recordPath(u.T, release, workflowFile))
	e2e.Must(u.T, err)
	var input object
	e2e.Must(u.T, json.Unmarshal([]byte(strings.ReplaceAll(string(record), fleetRecordedIn, u.Out)), &input))
	input["leases"] = 100 // a host gives way to any later lease that it finds on the ref
	status := input["last"].(object)["status"].(object)
	encode := func(v any) string {
		data, err := json.Marshal(v)
		e2e.Must(u.T, err)
		return string(data)
	}
	id = status["id"].(string)
	temporal(u, "workflow", "start", "--type", "FlywheelRun", "--task-queue", "flywheel", "--workflow-id", "flywheel-run-"+id,
		"--input", encode(input), "--memo", "status="+encode(status))
	return id
}
