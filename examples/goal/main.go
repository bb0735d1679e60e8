// Goal shows a conversation that sets itself a durable goal, meets an obstacle,
// is paused and resumed, and completes. The model is scripted, so it runs offline.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/agent"
	"github.com/flywheel-loop/flywheel/agent/goaltools"
	"github.com/flywheel-loop/flywheel/goal"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	goals := goaltools.New(goaltools.Config{OnEvent: showState})
	defer goals.Close()
	a, err := agent.New(agent.Config{Model: scriptedModel(), Extensions: []agent.Extension{goals.Extension()}, OnEvent: showAgent})
	if err != nil {
		return err
	}
	for _, message := range []string{
		"Keep going until the migration is finished.",
		"Pause it while I find the password.",
		"The password is in .env now. Resume.",
		"Where do we stand?",
	} {
		fmt.Println("\nPerson:", message)
		if _, err := a.Run(ctx, agent.Request{Session: "demo", Text: message}); err != nil {
			return err
		}
		// Rounds run by themselves, in the background, until the goal stops.
		if _, err := goals.Wait(ctx, "demo"); err != nil {
			return err
		}
	}
	return nil
}

func showState(_ string, e flywheel.Event) {
	states := map[goal.Action]goal.State{
		goal.Create: goal.Armed, goal.Block: goal.Blocked, goal.Pause: goal.Paused, goal.Resume: goal.Armed, goal.Complete: goal.Completed,
	}
	switch e.Type {
	case flywheel.EventGoal:
		fmt.Println("  goal:", states[e.Change.Action])
	case flywheel.EventRoundStarted:
		fmt.Printf("  goal: %s, round %d\n", goal.Active, e.Round)
	}
}

func showAgent(e agent.Event) {
	switch {
	case e.Type == agent.EventMessage:
		fmt.Println("Agent:", e.Text)
	case e.Type == agent.EventToolResult && e.Call.Name == "get_goal":
		g := parseGoal(e.Result.Text)
		fmt.Printf("  get_goal: revision %d, rounds %d", g.Revision, g.Rounds)
		if g.Reason != nil {
			fmt.Printf(", %s: %s", g.Reason.Code, g.Reason.Message)
		}
		fmt.Println()
	}
}
