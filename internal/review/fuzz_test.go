package review

import (
	"strings"
	"testing"
)

func FuzzVerdict(f *testing.F) {
	f.Add(`{"achieved":true,"summary":"s"}`)
	f.Add(`{"achieved":false,"remaining_work":"w","next_instruction":"i"}`)
	f.Add(`{"achieved":"true","remaining_work":[" "]}`)
	f.Fuzz(func(t *testing.T, data string) {
		v, err := parse([]byte(data))
		if v.Achieved && (err != nil || !strings.Contains(data, "true")) {
			t.Fatalf("approved with error %v", err)
		}
		if err == nil && (v.Achieved != (len(v.RemainingWork) == 0) || v.Achieved != (v.NextInstruction == "")) {
			t.Fatalf("accepted %+v", v)
		}
	})
}
