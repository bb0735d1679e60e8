package flywheel

import (
	"context"
	"fmt"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/text"
)

// An Undoer can take back a round's work.
type Undoer interface {
	// Undo takes back what happened between two checkpoints, commits included.
	// It may be called again after a crash, and must keep what a person has
	// changed since from.
	Undo(ctx context.Context, from, to Checkpoint) error
}

// A mark is a state of the workspace with what the gates made of it.
type mark struct {
	checkpoint Checkpoint
	results    []Result
	owed       bool // an interrupted round has not been measured against it
}

func regressions(results []Result) (all []string) {
	for _, r := range results {
		all = append(all, r.Regressions...)
	}
	return all
}

// rollBack undoes a round that left things worse than the best checkpoint.
func (st *step) rollBack() (err error) {
	s := st.state
	// After a crash the files may be in a state that no checkpoint holds yet.
	if _, err := st.checkpoint("undone"); err != nil {
		return err
	}
	if err := st.Ratchet.Undo(context.WithoutCancel(st.ctx), s.Checkpoint, s.best.checkpoint); err != nil {
		return fmt.Errorf("roll back round %d: %w", s.Goal.Rounds, err)
	}
	e := Event{Type: EventRolledBack, Settled: s.Checkpoint, Message: text.Clip(strings.Join(regressions(s.Results), "; "), 600)}
	if e.Checkpoint, err = st.checkpoint("restored"); err == nil {
		st.record(e)
	}
	return err
}

func (s *State) rolledBack(e Event) {
	var worse []Result
	for _, r := range s.Results {
		if len(r.Regressions) > 0 {
			worse = append(worse, r)
		}
	}
	r := &s.round
	r.phase, r.regressed, r.claim, r.outcome = ending, false, nil, OutcomeUndone
	r.ruling = e.Message + "\n" + text.Clip(describeResults(worse), accountRoom/2)
	s.Results = s.best.results
	if e.Checkpoint.Tree != s.best.checkpoint.Tree {
		s.unchecked, s.surveyed = true, false // a person's change was kept, and makes a new base
	}
	s.see(e.Checkpoint)
}

// surveyKeepingBest takes a new base, so that what the user changed in a pause is
// never undone. If that is nothing, work that a stop kept from its checks still
// answers to the old one.
func (s *State) surveyKeepingBest(e Event) {
	if s.asLeftForRetry(e.Checkpoint) {
		s.surveyed = true
		return
	}
	keep := alike(s.Checkpoint, e.Checkpoint) && s.pending == nil && (s.round.phase == checking || s.best.owed)
	unchecked := s.unchecked
	if s.survey(e); keep {
		s.unchecked = unchecked
	} else {
		s.rebase()
	}
}

// asLeftForRetry reports whether nobody has touched what a worker left when a
// wait cut into its turn.
func (s State) asLeftForRetry(now Checkpoint) bool {
	return s.round.phase == retrying && alike(s.round.checkpoint, now)
}

func alike(a, b Checkpoint) bool {
	a.Commit = b.Commit
	return a == b
}

// rebase makes the present state the one that later rounds must not fall below.
func (s *State) rebase() {
	s.best = mark{checkpoint: s.Checkpoint}
	if !s.unchecked {
		for _, r := range s.Results {
			r.Regressions = nil
			s.best.results = append(s.best.results, r)
		}
	}
}
