package agent_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/flywheel-loop/flywheel/agent"
	"github.com/flywheel-loop/flywheel/llm"
)

// A file that loads, however it was cut or damaged, can be carried on.
func FuzzFileHistory(f *testing.F) {
	const header = `{"flywheel_conversation":1}` + "\n"
	f.Add(header + `{"role":"user","text":"a"}` + "\n" + `{"role":"assis`)
	f.Add(header + `{"role":"assistant","calls":[{"id":"1","name":"n"}],"native":{"model":"m","data":[]}}` + "\nnull\n")
	f.Add(header[:9])
	dir := f.TempDir()
	history, path := agent.FileHistory(dir), filepath.Join(dir, "s.jsonl")
	f.Fuzz(func(t *testing.T, data string) {
		if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		before, err := history.Load(t.Context(), "s")
		if err != nil {
			if left, _ := os.ReadFile(path); string(left) != data {
				t.Fatalf("a file that was refused became %q", left)
			}
			return
		}
		if err := history.Append(t.Context(), "s", llm.Message{Role: llm.RoleUser, Text: "next"}); err != nil {
			t.Fatal(err)
		}
		after, err := history.Load(t.Context(), "s")
		if err != nil || len(after) != len(before)+1 || after[len(before)].Text != "next" {
			t.Fatalf("%d messages and one more gave %+v, %v", len(before), after, err)
		}
	})
}
