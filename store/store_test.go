package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/goal"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func openIn(t *testing.T, dir string) *Store {
	s := must(Open(t.Context(), dir))
	t.Cleanup(func() { s.Close() })
	return s
}

func create(t *testing.T, s *Store, id string) *Run {
	dir := t.TempDir()
	r := must(s.Create(t.Context(), flywheel.Spec{ID: id, Objective: "Mend it"}, Place{Dir: dir, Root: dir}, nil))
	t.Cleanup(r.Release)
	return r
}

func note(t *testing.T, r *Run, text string) error {
	_, err := r.Update(t.Context(), func(s flywheel.State) ([]flywheel.Event, error) {
		return []flywheel.Event{{Type: flywheel.EventNote, Time: s.Updated, Message: text}}, nil
	})
	return err
}

func TestGetByPrefix(t *testing.T) {
	s := openIn(t, t.TempDir())
	for _, id := range []string{"ab", "abc", "b12"} {
		create(t, s, id)
	}
	for prefix, want := range map[string]string{"ab": "ab", "abc": "abc", "b": "b12", "a": "", "": "", "%": "", "c": ""} {
		r, err := s.Get(t.Context(), prefix)
		if want == "" && !errors.Is(err, ErrNotFound) || want != "" && (err != nil || r.ID() != want) {
			t.Errorf("Get(%q): %v, want %q", prefix, err, want)
		}
	}
}

func TestANewerStoreIsRefusedUntouched(t *testing.T) {
	s := openIn(t, t.TempDir())
	must(s.db.ExecContext(t.Context(), "PRAGMA user_version = 99"))
	s.Close()
	file := filepath.Join(s.dir, "flywheel.db")
	before := must(os.ReadFile(file))
	if _, err := Open(t.Context(), s.dir); !errors.Is(err, ErrNewer) || !bytes.Equal(before, must(os.ReadFile(file))) {
		t.Errorf("got %v, or the file changed", err)
	}
}

func TestARunWithNoDriverReadsAsPaused(t *testing.T) {
	s := openIn(t, t.TempDir())
	driver := create(t, s, "a")
	other := must(s.Get(t.Context(), "a"))
	if g := must(other.State(t.Context())).Goal; g.State != goal.Armed {
		t.Errorf("with a driver: %+v", g)
	}
	driver.Release()
	read, listed := must(other.State(t.Context())).Goal, must(s.List(t.Context()))[0].Goal
	if err := other.Acquire(t.Context()); err != nil {
		t.Fatal(err)
	}
	defer other.Release()
	for _, g := range []goal.Goal{read, listed, must(other.State(t.Context())).Goal} {
		if g.State != goal.Paused || g.Reason.Code != goal.Interrupted || g.Revision != 2 {
			t.Errorf("got %+v", g)
		}
	}
}

func TestABusyWorkspace(t *testing.T) {
	s := openIn(t, t.TempDir())
	live, spec := create(t, s, "a"), flywheel.Spec{Objective: "Another"}
	for want, from := range map[string]*Store{"a": s, "": openIn(t, t.TempDir())} {
		_, err := from.Create(t.Context(), spec, live.Place(), nil)
		if busy, ok := errors.AsType[*BusyError](err); !ok || busy.Run != want {
			t.Errorf("got %v, want busy with %q", err, want)
		}
	}
	live.Release()
	must(s.Create(t.Context(), spec, live.Place(), nil)).Release()
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	const writers, each = 4, 10
	s := openIn(t, t.TempDir())
	driver := create(t, s, "a")
	var wg sync.WaitGroup
	for range writers {
		r := must(openIn(t, s.dir).Get(t.Context(), "a"))
		wg.Go(func() {
			for range each {
				if err := note(t, r, "hello"); err != nil {
					t.Error(err)
				}
			}
		})
	}
	go func() { wg.Wait(); driver.Release() }()
	var seq int64
	for e, err := range driver.Follow(t.Context(), Query{}) {
		if seq++; err != nil || e.Seq != seq {
			t.Errorf("event %d: %+v, %v", seq, e, err)
		}
	}
	if notes := must(driver.State(t.Context())).Notes; len(notes) != writers*each || seq != 1+writers*each {
		t.Errorf("%d notes in %d events", len(notes), seq)
	}
}

func TestKeysAreNotStored(t *testing.T) {
	const key = `sk-made"up-key`
	t.Setenv("ACME_API_KEY", key)
	t.Setenv("LOCAL_API_KEY", "00000000") // also part of every limit in nanoseconds
	s, dir := openIn(t, t.TempDir()), t.TempDir()
	r := must(s.Create(t.Context(), flywheel.Spec{Objective: "Use " + key}, Place{Dir: dir, Root: dir}, key))
	defer r.Release()
	if err := note(t, r, key); err != nil {
		t.Fatal(err)
	}
	if got := must(must(s.Get(t.Context(), r.ID())).State(t.Context())).Notes[0]; got != "${ACME_API_KEY}" {
		t.Errorf("got %q", got)
	}
	for _, file := range must(filepath.Glob(filepath.Join(s.dir, "flywheel.db*"))) {
		if strings.Contains(string(must(os.ReadFile(file))), "up-key") {
			t.Errorf("%s holds the key", file)
		}
	}
}

func TestARemovedRunCannotReachTheNextOne(t *testing.T) {
	s := openIn(t, t.TempDir())
	old := create(t, s, "old")
	stale := must(s.Get(t.Context(), "old"))
	if err := old.Remove(t.Context()); err != nil {
		t.Fatal(err)
	}
	next := create(t, s, "next")
	if err := note(t, stale, "hello"); err == nil || must(next.State(t.Context())).Seq != 1 {
		t.Errorf("the note went through: %v", err)
	}
}

func TestAnUnsetFolderIsRefused(t *testing.T) {
	if _, err := Open(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "needs a folder") {
		t.Errorf("Open: %v", err)
	}
	_, err := openIn(t, t.TempDir()).Create(t.Context(), flywheel.Spec{Objective: "Mend it"}, Place{}, nil)
	if err == nil || !strings.Contains(err.Error(), "absolute Dir") {
		t.Errorf("Create: %v", err)
	}
}
