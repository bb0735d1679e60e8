package flywheel

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// maxRepairs is how often a worker is told what is wrong with its report.
	maxRepairs = 2
	// maxFiles is how many of a round's changed files are recorded by name.
	maxFiles = 50
)

// work gives the worker its turn and records how that ended.
func (st *step) work() error {
	var result Event
	err := st.agent(RoleWorker, func(ctx context.Context, o *observer) (err error) {
		result, err = st.askForReport(ctx, o)
		return err
	})
	switch {
	case err == nil:
	case st.ctx.Err() != nil:
		result = Event{Outcome: OutcomeInterrupted, Message: describe(err)}
	case errors.Is(err, ErrAuth):
		result = Event{Outcome: OutcomeLockedOut, Message: describe(err)}
	case st.waitOut(err):
		return nil
	default:
		result = Event{Outcome: OutcomeFailed, Message: describe(err)}
	}
	return st.worked(result)
}

func (st *step) askForReport(ctx context.Context, o *observer) (Event, error) {
	s := st.state
	task := Task{
		Run: s.Goal.ID, Round: s.Goal.Rounds, Role: RoleWorker, Dir: st.dir(),
		Prompt: st.Brief(s), News: s.news(), Form: reportForm, Session: s.session, MaxCost: s.costLeft(), Observer: o,
	}
	answer, err := st.Worker.Work(ctx, task)
	if errors.Is(err, ErrSessionLost) && s.session.ID != "" {
		notice := Event{Type: EventNotice, Message: "a new conversation starts from the last report, since " + describe(err)}
		s.session = Session{}
		st.record(notice, Event{Type: EventSession, Role: RoleWorker, Session: &s.session})
		task.Prompt, task.News, task.Session = st.Brief(s), s.news(), s.session
		o.session.Store(nil)
		answer, err = st.Worker.Work(ctx, task)
	}
	for repairs := 0; err == nil; repairs++ {
		report, invalid := parseReport(answer.Data)
		if invalid == nil {
			return Event{Outcome: OutcomeReported, Report: report}, nil
		}
		silent := Event{Outcome: OutcomeSilent, Message: "no valid report: " + invalid.Error()}
		session := o.session.Load()
		if session == nil || repairs == maxRepairs {
			return silent, nil
		}
		o.Activity(Activity{ActivityNotice, silent.Message + "; asking again"})
		task.Prompt, task.Session, task.MaxCost = render("repair", invalid.Error()), *session, st.record().costLeft()
		task.News = task.Prompt
		if answer, err = st.Worker.Work(ctx, task); errors.Is(err, ErrSessionLost) {
			return silent, nil
		}
	}
	return Event{}, err
}

// worked completes the record of the worker's turn with what it did to the files.
func (st *step) worked(e Event) (err error) {
	e.Type = EventWorked
	if e.Checkpoint, err = st.checkpoint(""); err != nil {
		return err
	}
	if from := st.state.Checkpoint; from.Tree != e.Checkpoint.Tree {
		files, err := st.Workspace.Changes(context.WithoutCancel(st.ctx), from, e.Checkpoint)
		if err != nil {
			return fmt.Errorf("list the changed files: %w", err)
		}
		e.Files, e.FileCount = files[:min(len(files), maxFiles)], len(files)
	}
	st.decide(func(s State, now time.Time) []Event {
		if e.Outcome == OutcomeInterrupted {
			return []Event{e, {Type: EventRoundEnded, Outcome: OutcomeInterrupted}}
		}
		// A round with nothing to check or judge ends in the same write.
		if after, err := s.Apply(stamp(now, e)); err == nil && st.ctx.Err() == nil && !e.Report.says(Complete) {
			if act, rest := after.next(now, st.parts()); act == proceed {
				return append([]Event{e}, rest...)
			}
		}
		return []Event{e}
	})
	return nil
}
