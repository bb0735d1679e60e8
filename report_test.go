package flywheel

import (
	"strings"
	"testing"
)

func TestParseReport(t *testing.T) {
	for in, want := range map[string]string{
		`{"status":" Continue ","summary":"s","next_steps":["n"],"evidence":null,"extra":1}`:            "",
		"```json\n" + `{"status":"complete","summary":"s","evidence":"e","next_steps":[" "]}` + "\n```": "",
		"\ufeff" + `{"status":"blocked","summary":"s","blocker":"b","next_steps":["n"]}`:                "",

		``:                  "none was given",
		`Status: complete`:  "not a JSON object",
		`{"status":"done"}`: "must be continue, complete or blocked",
		`{"status":`:        "not valid JSON",
		`{"summary":3}`:     "wrong type",
		`{"evidence":[3]}`:  "wrong type",

		`{"status":"continue","blocker":"b"}`:                                  `needs "summary" and needs "next_steps" and must not have "blocker"`,
		`{"status":"complete","summary":"s","next_steps":["n"],"blocker":"b"}`: `needs "evidence" and must not have "next_steps" and must not have "blocker"`,
		`{"status":"blocked","summary":"s","blocker":" "}`:                     `needs "blocker"`,
		`{"status":"continue","wait_seconds":3601}`:                            "from 0 to 3600",
		`{"status":"complete","summary":"s","evidence":["e"]} Done!`:           "not valid JSON",
		`{"summary":"` + strings.Repeat("s", 16<<10) + `"}`:                    "16 KiB",
	} {
		_, err := parseReport([]byte(in))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", in, err, want)
		}
	}
}
