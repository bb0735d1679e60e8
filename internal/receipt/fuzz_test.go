package receipt

import (
	"path/filepath"
	"testing"

	"github.com/flywheel-loop/flywheel/internal/git"
)

func FuzzParse(f *testing.F) {
	f.Add(`{"flywheel_receipt":1,"tree":"t","dir":".","gates":[{"gate":"checks"}],"files":{"a/b/":"1","c":"2"}}`)
	f.Add(`{"flywheel_receipt":1,"tree":"t","dir":"a","files":{"/":"1","../..":"2","":"3","//a":"4"}}`)
	f.Add(`{"flywheel_receipt":2,"tree":"t","dir":"../x"}`)
	f.Fuzz(func(t *testing.T, data string) {
		r, err := Parse(data)
		if err != nil {
			return
		}
		if r.Version != version || r.Tree == "" || !filepath.IsLocal(r.Dir) {
			t.Fatalf("accepted %+v", r)
		}
		if lines := r.differences(r.Files); len(lines) > 0 {
			t.Fatalf("it differs from itself: %q", lines)
		}
		if lines := r.differences(git.Manifest{}); len(lines) != len(r.Files) {
			t.Fatalf("of %d files, these are missed: %q", len(r.Files), lines)
		}
	})
}
