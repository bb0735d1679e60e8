package goalapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flywheel-loop/flywheel/goal"
	"github.com/flywheel-loop/flywheel/internal/goalapi"
)

func TestArgumentsBecomeACommand(t *testing.T) {
	g := goal.Goal{ID: "abcd1234", Objective: "Port it\n", Revision: 3, MaxRounds: 5}
	for _, test := range []struct {
		id                string
		revision          int
		action, objective string
		maxRounds         int
		want              string
	}{
		{"abcd1234", 3, "complete", "", 0, `complete "" 0`},
		{"abcd", 3, " Pause ", "Port it", 5, `pause "" 0`},
		{"abcd", 3, "resume", " ", 9, `resume "" 9`},
		{"abcd", 3, "edit", "Less", 0, `edit "Less" 0`},
		{"", 3, "pause", "", 0, "the goal is abcd1234"},
		{"other", 3, "pause", "", 0, "the goal is abcd1234"},
		{"abcd", 2, "pause", "", 0, "at revision 3"},
		{"abcd", 0, "pause", "", 0, "at revision 3"},
		{"abcd", 3, "clear", "", 0, `not "clear"`},
		{"abcd", 3, "blocked", "", 0, "needs a reason"},
		{"abcd", 3, "resume", "Less", 0, "only edit changes"},
		{"abcd", 3, "complete", "", 9, "only edit and resume"},
	} {
		c, err := goalapi.Update{GoalID: test.id, Revision: test.revision, Action: test.action, Objective: test.objective, MaxRounds: test.maxRounds}.Command(g)
		got := fmt.Sprintf("%s %q %d", c.Action, c.Objective, c.MaxRounds)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
