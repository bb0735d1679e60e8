// Package flywheel drives a coding agent, round after round, until an objective
// is shown to be done.
//
// The worker claims; the loop decides. A [Loop] gives a [Worker] a brief, takes
// a checkpoint of the [Workspace], and puts the result before its [Verifier]s.
// Only a claim that passes them all completes the run.
//
// All that happens is an [Event] in a [Journal], and [State] is a fold over
// those events, so a run can be watched, paused and resumed from any process
// that can reach its journal:
//
//	journal := flywheel.NewJournal()
//	_, err := flywheel.Create(ctx, journal, flywheel.Spec{Objective: "Make the tests pass"})
//	...
//	loop := flywheel.Loop{Journal: journal, Worker: w, Workspace: ws, Verifiers: checks}
//	state, err := loop.Run(ctx)
package flywheel
