package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/flywheel-loop/flywheel/internal/fsutil"
	"github.com/flywheel-loop/flywheel/store"
)

// A Proposal is work that has been pushed. The latest is kept in the state folder.
type Proposal struct {
	Run    string `json:"run"`
	Remote string `json:"remote"`
	Branch string `json:"branch"`
	Commit string `json:"commit"`
	// These four are 0 or empty if no pull request could be opened.
	Repository string `json:"repository"`
	Number     int    `json:"number"`
	URL        string `json:"url"`
	State      string `json:"state"`
	// These are Flywheel's. A person may have changed the pull request's since.
	Draft bool   `json:"draft"`
	Title string `json:"title"`
	Body  string `json:"body"`
}

// String says in a sentence where the work is.
func (p Proposal) String() string {
	switch {
	case p.Number == 0:
		return fmt.Sprintf("The work is pushed to %s on %s, with no pull request.", p.Branch, p.Remote)
	case p.State != "open":
		return fmt.Sprintf("The pull request is %s: %s", p.State, p.URL)
	case p.Draft:
		return "The work is not verified, so its pull request is a draft: " + p.URL
	}
	return "The pull request is " + p.URL
}

// pullFile names a file about a branch's pull request. It lies outside any run's folder, which may be pruned.
func pullFile(st *store.Store, branch, extension string) string {
	return filepath.Join((&Runner{store: st}).stateFolder("pulls"), path.Base(branch)+extension)
}

// readJSON leaves v as it is if there is no such file.
func readJSON(file string, v any) error {
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, v)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read %s: %w", file, err)
	}
	return nil
}

func writeJSON(file string, v any) error {
	data, err := json.Marshal(v)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700)); err != nil {
		return err
	}
	return fsutil.WriteWhole(file, data)
}
