package goal_test

import (
	"errors"
	"flag"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/flywheel-loop/flywheel/goal"
)

func TestMain(m *testing.M) {
	// A fixed seed keeps failures repeatable; -rapid.seed overrides it.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "500")
	os.Exit(m.Run())
}

// moves is the state diagram, written down apart from the code that follows it.
var moves = map[goal.Action]map[goal.State][]goal.State{
	goal.Create:   {"": {goal.Armed}},
	goal.Edit:     {goal.Armed: {goal.Armed}, goal.Active: {goal.Active}, goal.Paused: {goal.Paused}, goal.Blocked: {goal.Blocked}},
	goal.Pause:    {goal.Armed: {goal.Paused}, goal.Active: {goal.Paused}, goal.Blocked: {goal.Paused}},
	goal.Resume:   {goal.Paused: {goal.Armed, goal.Active}, goal.Blocked: {goal.Armed, goal.Active}},
	goal.Block:    {goal.Armed: {goal.Blocked}, goal.Active: {goal.Blocked}},
	goal.Complete: {goal.Armed: {goal.Completed}, goal.Active: {goal.Completed}, goal.Paused: {goal.Completed}, goal.Blocked: {goal.Completed}},
	goal.Clear:    {goal.Armed: {goal.Paused}, goal.Active: {goal.Paused}, goal.Paused: {goal.Paused}, goal.Blocked: {goal.Blocked}},
}

func TestRandomCommandsKeepTheRules(t *testing.T) {
	// Final actions are rare, so that most runs get far before they end.
	actions := slices.Concat(
		slices.Repeat([]goal.Action{goal.Create, goal.Edit, goal.Pause, goal.Resume, goal.Resume, goal.Block}, 4),
		[]goal.Action{goal.Complete, goal.Clear, "bogus"})
	accepted := map[goal.Action]int{}

	rapid.Check(t, func(t *rapid.T) {
		var g goal.Goal
		var changes, rounds int
		var open bool
		t.Repeat(map[string]func(*rapid.T){
			"change": func(t *rapid.T) {
				c := goal.Change{
					Action:    rapid.SampledFrom(actions).Draw(t, "action"),
					Revision:  rapid.SampledFrom([]int{0, g.Revision, g.Revision, g.Revision + 1, max(0, g.Revision-1)}).Draw(t, "revision"),
					Objective: rapid.SampledFrom([]string{"a", "b", "", " \n"}).Draw(t, "objective"),
					MaxRounds: rapid.SampledFrom([]int{2, 4, 0, 1, 6, -1}).Draw(t, "cap"),
					Reason:    &goal.Reason{Code: goal.Stalled, Message: "why"},
				}
				next, err := g.Apply(c)
				stale, isStale := errors.AsType[*goal.StaleError](err)
				if want := c.Revision != 0 && c.Revision != g.Revision; isStale != want || (want && stale.Current != g.Revision) {
					t.Fatalf("revision %d against %d gave %v", c.Revision, g.Revision, err)
				}
				allowed := moves[c.Action][g.State]
				if err != nil {
					if !reflect.DeepEqual(next, g) || (!isStale && !errors.Is(err, goal.ErrRefused)) {
						t.Fatalf("refusal %v changed %+v to %+v", err, g, next)
					}
					sound := strings.TrimSpace(c.Objective) != "" && c.MaxRounds > g.Rounds
					if sound && !isStale && allowed != nil && !g.Cleared {
						t.Fatalf("%+v was refused in %+v: %v", c, g, err)
					}
					return
				}
				if g.Cleared || !slices.Contains(allowed, next.State) {
					t.Fatalf("%s took %+v to %s", c.Action, g, next.State)
				}
				if c.Action == goal.Resume && (open != (next.State == goal.Active) || !open && next.Rounds >= next.MaxRounds) {
					t.Fatalf("resumed to %+v with open round %v", next, open)
				}
				if next.Objective != g.Objective && c.Action != goal.Create && c.Action != goal.Edit {
					t.Fatalf("%s changed the objective", c.Action)
				}
				g = next
				changes++
				accepted[c.Action]++
			},
			"start": func(t *rapid.T) {
				next, err := g.StartRound()
				if want := g.State == goal.Armed && g.Rounds < g.MaxRounds; want != (err == nil) {
					t.Fatalf("starting a round of %+v gave %v", g, err)
				}
				if err == nil {
					rounds++
					open = true
				}
				g = next
			},
			"end": func(t *rapid.T) {
				next := g.EndRound()
				if next.State == goal.Active || next.Running() != g.Running() {
					t.Fatalf("ending a round took %s to %s", g.State, next.State)
				}
				g, open = next, false
			},
			"": func(t *rapid.T) {
				stopped := g.State == goal.Paused || g.State == goal.Blocked
				if g.Revision != changes || g.Rounds != rounds || g.Rounds > g.MaxRounds || stopped != (g.Reason != nil) ||
					g.Cleared && g.Running() || g.State != "" && strings.TrimSpace(g.Objective) == "" {
					t.Fatalf("after %d changes and %d rounds: %+v", changes, rounds, g)
				}
			},
		})
	})
	for action := range moves {
		if accepted[action] == 0 {
			t.Errorf("the test never reached %s", action)
		}
	}
}

func TestObjectiveLimit(t *testing.T) {
	create := goal.Change{Action: goal.Create, MaxRounds: 1, Objective: strings.Repeat("x", goal.MaxObjective)}
	if _, err := (goal.Goal{}).Apply(create); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	create.Objective += "x"
	if _, err := (goal.Goal{}).Apply(create); err == nil || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("over the limit: %v", err)
	}
}
