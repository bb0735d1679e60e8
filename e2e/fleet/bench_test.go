package fleet

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flywheel-loop/flywheel/internal/testing/e2e"
)

// timeFleet has some hosts complete a run in each of some repositories. It returns the time that
// each took, by the clock and in CPU: that of the command, the workers and the server.
func timeFleet(b *testing.B, hosts, slots, repos int, worker string) (wall, cpu float64) {
	s := siteOf(e2e.NewUser(b))
	var calls []*e2e.Call
	for i := range hosts {
		calls = append(calls, s.host(fmt.Sprint(i), "--slots", fmt.Sprint(slots), "--agent-cmd", worker))
	}
	list, start := s.repos("repo", repos), time.Now()
	command := s.fleet(0, "run", "Wait", "--repos", list, "--no-check", "--at-once", fmt.Sprint(2*hosts*slots))
	wall = time.Since(start).Seconds()
	for _, c := range append(calls, s.server) {
		signal(c, syscall.SIGTERM)
		c.Wait()
	}
	for _, c := range append(calls, s.server, command) {
		cpu += (c.Cmd.ProcessState.UserTime() + c.Cmd.ProcessState.SystemTime()).Seconds()
	}
	b.Logf("%d hosts, %d repositories: %.1f s, %.1f CPU-s", hosts, repos, wall, cpu)
	return wall / float64(repos), cpu / float64(repos)
}

func report(b *testing.B, unit string, value float64, meetsTarget bool) {
	b.ReportMetric(value, unit)
	if !meetsTarget {
		b.Errorf("%s is %.2f, which misses its target", unit, value)
	}
}

func BenchmarkFourHostsToOne(b *testing.B) {
	const worker = `sleep 10; if [ $FLYWHEEL_ROUND = 2 ]; then answer complete; else answer continue; fi`
	for b.Loop() {
		one, _ := timeFleet(b, 1, 1, 3, worker)
		four, _ := timeFleet(b, 4, 1, 12, worker)
		report(b, "work-ratio", one/four, one/four >= 3.5)
	}
}

func Benchmark500RepositoriesTo50(b *testing.B) {
	const worker = `sleep 1; answer complete`
	for b.Loop() {
		fewWall, fewCPU := timeFleet(b, 2, 8, 50, worker)
		manyWall, manyCPU := timeFleet(b, 2, 8, 500, worker)
		report(b, "time-ratio", manyWall/fewWall, manyWall/fewWall <= 1.2)
		report(b, "cpu-ratio", manyCPU/fewCPU, manyCPU/fewCPU <= 1.2)
	}
}

// Temporal ends a workflow at 51,200 events or 50 MB, and warns from a fifth of either.
func Benchmark2000Rounds(b *testing.B) {
	for b.Loop() {
		s := siteOf(e2e.NewUser(b))
		s.host("a", "--agent-cmd", `if [ $FLYWHEEL_ROUND = 2000 ]; then answer complete; else answer continue; fi`)
		r := runsIn(s.fleet(0, "run", "Go on", "--repos", s.repos("repo", 1), "--no-check", "--max-rounds", "2000", "--max-stalled", "0", "--json"), "result")[0]
		e2e.Equal(b, "the rounds", r.Rounds, 2000)
		var executions []struct {
			Events int `json:"historyLength,string"`
			Bytes  int `json:"historySizeBytes,string"`
		}
		e2e.Await(b, "the last history to close", func() bool {
			list := s.temporal("workflow", "list", "--output", "json")
			e2e.Must(b, json.Unmarshal([]byte(list), &executions))
			return !strings.Contains(list, "STATUS_RUNNING")
		})
		events, bytes := 0, 0
		for _, e := range executions {
			events, bytes = max(events, e.Events), max(bytes, e.Bytes)
		}
		b.ReportMetric(float64(len(executions)), "histories")
		report(b, "most-events", float64(events), events > 0 && events < 10_240)
		report(b, "most-MB", float64(bytes)/1e6, bytes > 0 && bytes < 10e6)
	}
}
