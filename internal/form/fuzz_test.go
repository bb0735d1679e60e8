package form

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{`{"list":[" a",""]}`, "\ufeff```json\n{\"list\":\"a\"}\n```", "~~~{}~~~", "```", `Done: {}`, `{"list":[1]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		var got, bare struct{ List List }
		if Decode([]byte(data), &got) != nil {
			return
		}
		from, to := strings.Index(data, "{"), strings.LastIndex(data, "}")+1
		if dress := strings.Join(strings.Fields(data[:from]+data[to:]), ""); strings.Trim(dress, "\ufeff`~jsonJSON") != "" {
			t.Fatalf("passed over %q", dress)
		}
		if err := json.Unmarshal([]byte(data[from:to]), &bare); err != nil || !reflect.DeepEqual(got, bare) {
			t.Fatalf("read %q, and from the object alone %q, %v", got, bare, err)
		}
		for _, entry := range got.List {
			if entry == "" || entry != strings.TrimSpace(entry) {
				t.Fatalf("kept the entry %q", entry)
			}
		}
	})
}
