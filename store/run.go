package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/secret"
)

// A Run is one run's journal. Any process may read it and send it commands; the
// one that drives it must have acquired it. A running goal that nobody has
// acquired reads as paused, with the reason "interrupted".
type Run struct {
	store   *Store
	key     int64 // 0 until the first event is written
	id      string
	place   Place
	created time.Time
	hold    atomic.Pointer[hold]

	mu       sync.Mutex
	settings []byte
	state    flywheel.State // the fold of the events read so far
}

// ID returns the run's id.
func (r *Run) ID() string { return r.id }

// Place returns where the run works.
func (r *Run) Place() Place { return r.place }

// Settings decodes the settings that were stored with the run into v. It fails
// if they held a key whose variable is not set now.
func (r *Run) Settings(v any) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return secret.Unseal(r.settings, v)
}

// SetSettings replaces the stored settings.
func (r *Run) SetSettings(ctx context.Context, v any) error {
	data, err := r.store.secrets.Seal(v)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settings = data
	_, err = r.store.db.ExecContext(ctx, "UPDATE runs SET settings = ? WHERE key = ?", string(data), r.key)
	return r.store.unwritable(err)
}

// Status returns a state of the run as a list shows it.
func (r *Run) Status(s flywheel.State) Status {
	return Status{Summary: s.Summary(), Workspace: r.place.Dir, Created: r.created, Updated: s.Updated}
}

// State implements [flywheel.Journal].
func (r *Run) State(ctx context.Context) (flywheel.State, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		if err := r.catchUp(ctx, r.store.db); err != nil {
			return flywheel.State{}, err
		}
		seen := r.state.Seq
		interruption := r.interruption()
		if interruption == nil {
			return r.state, nil
		}
		// The driver may have written its last words and left since we read.
		if err := r.catchUp(ctx, r.store.db); err != nil {
			return flywheel.State{}, err
		}
		if r.state.Seq == seen {
			return r.state.Apply(interruption)
		}
	}
}

// Update implements [flywheel.Journal].
func (r *Run) Update(ctx context.Context, decide func(flywheel.State) ([]flywheel.Event, error)) (flywheel.State, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var next flywheel.State
	err := r.store.write(ctx, func(tx *sql.Tx) (err error) {
		if err := r.catchUp(ctx, tx); err != nil {
			return err
		}
		if next, err = r.append(ctx, tx, r.state, r.interruption()); err != nil {
			return err
		}
		events, err := decide(next)
		if err == nil {
			next, err = r.append(ctx, tx, next, events)
		}
		return err
	})
	if err == nil {
		r.state = next
	}
	return r.state, err
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// catchUp folds in what was written since the last look. Activity changes no
// state, so it is not even loaded.
func (r *Run) catchUp(ctx context.Context, q querier) error {
	rows, err := q.QueryContext(ctx,
		"SELECT seq, iif(type = 'activity', NULL, data) FROM events WHERE run = ? AND seq > ? ORDER BY seq", r.key, r.state.Seq)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var data sql.RawBytes
		e := []flywheel.Event{{Type: flywheel.EventActivity}}
		if err := rows.Scan(&e[0].Seq, &data); err != nil {
			return err
		}
		if data != nil {
			err = json.Unmarshal(data, &e[0])
		}
		if err == nil {
			r.state, err = r.state.Apply(e)
		}
		if err != nil {
			return fmt.Errorf("read event %d of run %s: %w", e[0].Seq, r.id, err)
		}
	}
	return rows.Err()
}

func (r *Run) append(ctx context.Context, tx *sql.Tx, before flywheel.State, events []flywheel.Event) (flywheel.State, error) {
	after, err := before.Apply(events)
	if err != nil || len(events) == 0 {
		return after, err
	}
	return after, r.store.unwritable(r.insert(ctx, tx, before, after, events))
}

func (r *Run) insert(ctx context.Context, tx *sql.Tx, before, after flywheel.State, events []flywheel.Event) (err error) {
	secrets := r.store.secrets
	switch objective := after.Goal.Objective; {
	case r.key == 0:
		err = tx.QueryRowContext(ctx,
			"INSERT INTO runs (id, dir, root, origin, created, settings, objective) VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING key",
			r.id, r.place.Dir, r.place.Root, r.place.Origin, r.created.UnixNano(), string(r.settings), secrets.String(objective)).Scan(&r.key)
	case objective != before.Goal.Objective:
		_, err = tx.ExecContext(ctx, "UPDATE runs SET objective = ? WHERE key = ?", secrets.String(objective), r.key)
	}
	if err != nil {
		return err
	}
	for _, e := range events {
		data, err := secrets.Marshal(e)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, "INSERT INTO events VALUES (?, ?, ?, ?, ?)", r.key, e.Seq, e.Round, string(e.Type), string(data)); err != nil {
			return err
		}
	}
	summary := after.Summary()
	summary.Objective = ""
	data, err := secrets.Marshal(summary)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, "REPLACE INTO summaries VALUES (?, ?, ?)", r.key, after.Updated.UnixNano(), string(data))
	return err
}
