package flywheel

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/flywheel-loop/flywheel/internal/form"
)

func FuzzReport(f *testing.F) {
	f.Add(`{"status":"complete","summary":"s","evidence":["e"]}`)
	f.Add("```json\n" + `{"status":" Continue","summary":"s","next_steps":"n","wait_seconds":1.5}` + "\n```")
	f.Add(`{"status":"blocked","summary":"s","blocker":"b","wait_seconds":-1e99}`)
	f.Fuzz(func(t *testing.T, data string) {
		r, err := parseReport([]byte(data))
		if err != nil {
			return
		}
		if r.Summary == "" || r.WaitSeconds < 0 || r.WaitSeconds > maxWaitSeconds ||
			r.says(Complete) && (len(r.Evidence) == 0 || len(r.NextSteps) > 0 || r.Blocker != "" || r.WaitSeconds > 0) {
			t.Fatalf("accepted %+v", r)
		}
		stored, _ := json.Marshal(r)
		if again, err := parseReport(stored); len(stored) <= form.MaxSize && !reflect.DeepEqual(again, r) {
			t.Fatalf("%+v reads back as %+v, %v", r, again, err)
		}
	})
}
