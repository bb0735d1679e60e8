package main

import (
	"encoding/json"

	"github.com/flywheel-loop/flywheel/goal"
	"github.com/flywheel-loop/flywheel/llm"
	"github.com/flywheel-loop/flywheel/llm/llmtest"
)

func parseGoal(result string) goal.Goal {
	var r struct{ Goal goal.Goal }
	_ = json.Unmarshal([]byte(result), &r) // a tool's error leaves it empty
	return r.Goal
}

// scriptedModel reads the goal before each change, as a real model must, to
// name its id and revision.
func scriptedModel() llm.Model {
	type step = func(goal.Goal) llmtest.Step
	just := func(s llmtest.Step) step { return func(goal.Goal) llmtest.Step { return s } }
	say := func(text string) step { return just(llmtest.Say(text)) }
	get := just(llmtest.Call("get_goal", "{}"))
	update := func(action, reason string) step {
		return func(g goal.Goal) llmtest.Step {
			return llmtest.Call("update_goal", map[string]any{"goal_id": g.ID, "revision": g.Revision, "action": action, "reason": reason})
		}
	}
	blocked := update("blocked", "the database password is missing")
	script := []step{
		just(llmtest.Call("create_goal", `{"objective": "Finish the migration", "max_rounds": 5}`)), say("I will keep at it."),
		get, blocked,
		get, blocked, // an obstacle stops the goal once two rounds in a row have met it
		say("I need the database password."),
		get, update("pause", ""), say("Paused."),
		get, update("resume", ""), say("On it."),
		get, update("complete", "all 12 tables are migrated"),
		say("The migration is finished."),
		get, say("All done."),
	}
	return llmtest.Func(func(req llm.Request) llmtest.Step {
		var seen goal.Goal
		if results := req.Messages[len(req.Messages)-1].Results; results != nil {
			seen = parseGoal(results[0].Text)
		}
		next := script[0]
		script = script[1:]
		return next(seen)
	})
}
