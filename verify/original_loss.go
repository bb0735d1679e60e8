package verify

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/project/language"
	"github.com/flywheel-loop/flywheel/internal/project/testreport"
	"github.com/flywheel-loop/flywheel/internal/text"
)

// losses holds how each original test falls short, by its id.
type losses map[string]string

const (
	lossFailed  = "fail"
	lossSkipped = "are skipped"
	lossMissing = "no longer run"
)

// volatile matches what gives a case another name in each run: an id, an address, the time.
var volatile = regexp.MustCompile(`[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|0x[0-9a-f]{8,}|@[0-9a-f]{5,8}\b|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[\d.]+|\b1\d{9}(\.\d+|\d{3})?\b`)

// bareName is a test's name without its suite, its modules and its volatile parts.
func bareName(id string) string {
	id = volatile.ReplaceAllString(id, "")
	return id[strings.LastIndex(id, ":")+1:]
}

// nameInSource is as much of a test's name as its file is likely to spell out.
func nameInSource(id string) string {
	parts := strings.Split(bareName(testreport.Family(id)), " > ")
	name, _, _ := strings.Cut(parts[len(parts)-1], "(")
	return name
}

// family returns the id that all cases of one test share.
func (c comparison) family(id string) string {
	suite, name, _ := strings.Cut(id, "::")
	if name != "" && c.project.Generated(suite, name) {
		return suite + "::*"
	}
	return testreport.Family(id)
}

// losses compares the results of the original tests with those at the baseline.
func (c comparison) losses(tests *flywheel.Tests) losses {
	was, now, lost := orNone(c.baseline.Tests), orNone(tests), losses{}
	known, failedBefore := setOf(was.Passed, was.Failed, was.Skipped), setOf(was.Failed)
	ran, skipped := setOf(now.Passed, now.Failed), setOf(now.Skipped)
	familiesRun, suitesRun := keySet(c.family, now.Passed, now.Failed), keySet(testreport.Suite, now.Passed, now.Failed)
	// Tests that move with their code get another suite's or module's name.
	moved := map[string]int{}
	for _, id := range now.Passed {
		if !known[id] {
			moved[bareName(id)]++
		}
	}

	renamed := sync.OnceValue(func() map[string]bool { return c.renamedFamilies(was, now) })

	for _, id := range now.Failed {
		// The check passed at the start although this test failed, so it does not count on it.
		tolerated := c.baseline.Status == flywheel.Passed && failedBefore[id]
		if !tolerated && !slices.Contains(was.Skipped, id) {
			lost[id] = lossFailed
		}
	}
	for _, id := range slices.Concat(was.Passed, was.Failed) {
		suite := testreport.Suite(id)
		switch {
		case ran[id], ran[suite+"::"]: // a failure of the test or its suite is noted above
		case isSuite(id):
			if !suitesRun[suite] && (c.project.HadSuite(suite) || c.hadTests && !ranAny(tests)) {
				lost[id] = lossMissing
			}
		case skipped[id]:
			lost[id] = lossSkipped
		case familiesRun[c.family(id)] && !failedBefore[id]: // cases may come and go, but not one that failed
		case moved[bareName(id)] > 0:
			moved[bareName(id)]--
		case renamed()[c.family(id)]:
		default:
			lost[id] = lossMissing
		}
	}
	// A suite that did not load at the start has no results to compare with. A
	// skip in it counts only if the code under test has learnt to skip.
	codeSkips := sync.OnceValue(c.project.CodeSkips)
	for _, id := range now.Skipped {
		if failedBefore[testreport.Suite(id)+"::"] && codeSkips() {
			lost[id] = lossSkipped
		}
	}
	return lost
}

// renamedFamilies returns the tests whose cases the code has only given other names, as a fix
// does to cases that are named from its output: all pass, and each that has gone has a new one
// in its place. There are none if the set-up or any data has changed, where cases are written down.
func (c comparison) renamedFamilies(was, now flywheel.Tests) map[string]bool {
	isData := func(f flywheel.FileChange) bool { return !language.IsSource(f.Path) && path.Ext(f.Path) != ".md" }
	if len(c.setup.Edits) > 0 || len(c.changes) == 0 || slices.ContainsFunc(c.changes, isData) {
		return nil
	}
	gained := map[string]int{}
	for _, id := range slices.Concat(now.Passed, common(now.Skipped, was.Skipped)) {
		gained[c.family(id)]++
	}
	for _, id := range slices.Concat(was.Passed, was.Failed, was.Skipped) {
		gained[c.family(id)]--
	}
	renamed, failing := keySet(c.family, now.Passed), keySet(c.family, now.Failed)
	maps.DeleteFunc(renamed, func(family string, _ bool) bool { return gained[family] < 0 || failing[family] })
	return renamed
}

func (l losses) any(how string) bool { return slices.Contains(slices.Collect(maps.Values(l)), how) }

// loadError returns why a run's tests could not be built or loaded, or "".
func (r execution) loadError() string {
	if r.fault == nil || !failedToLoad(r.tests) && len(failedTests(r.tests)) > 0 {
		return ""
	}
	return testreport.LoadError(r.output)
}

const wayOutOfLoadError = "Keep what they use working; or if the objective calls for this change, a reviewer or --allow-test-changes can accept it"

// findings gives a line for each kind of loss in a run. Suites that do not load get
// one line for all that they kept from running, which is often every test. A runner such as
// cargo stops at a suite that fails, so beside a failure a suite that did not run is named, and not its tests.
func (l losses) findings(command, cause string, run execution) (lines []string) {
	why, failed := run.loadError(), failedTests(run.tests)
	suitesRun, unreached := keySet(testreport.Suite, orNone(run.tests).Passed, failed), map[string]bool{}
	byLoss, broken, notRun := map[string][]string{}, []string{}, 0
	for _, id := range slices.Sorted(maps.Keys(l)) {
		name := strings.TrimSuffix(id, "::")
		switch {
		case why != "" && l[id] == lossFailed && isSuite(id):
			broken = append(broken, name)
		case why != "" && l[id] == lossMissing && !suitesRun[testreport.Suite(id)]:
			notRun++
		case len(failed) > 0 && l[id] == lossMissing && !suitesRun[testreport.Suite(id)]:
			unreached[testreport.Suite(id)] = true
		default:
			byLoss[l[id]] = append(byLoss[l[id]], name)
		}
	}
	if len(broken)+notRun > 0 {
		if len(broken) > 0 {
			why = listNames(broken) + ": " + why
		}
		if notRun > 0 {
			why += "; that kept " + text.Count(notRun, "test") + " from running"
		}
		lines = append(lines, "original tests do not build or load under "+quote(command)+": "+why+" ("+cause+"). "+wayOutOfLoadError)
	}
	for _, how := range []string{lossFailed, lossSkipped, lossMissing} {
		if len(byLoss[how]) > 0 {
			lines = append(lines, "original tests "+how+" under "+quote(command)+": "+listNames(byLoss[how])+" ("+cause+")")
		}
	}
	if len(unreached) > 0 {
		lines = append(lines, "original suites did not run under "+quote(command)+", perhaps because it stopped at a failure: "+listNames(slices.Sorted(maps.Keys(unreached))))
	}
	return lines
}
