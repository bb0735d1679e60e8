package verify

import (
	"errors"
	"testing"

	"github.com/flywheel-loop/flywheel"
)

func TestAGateThatIsNotSetUpPassesNothing(t *testing.T) {
	for _, gate := range []flywheel.Verifier{Check{}, HiddenCheck{Command: " "}, Score{Target: ">=0"}, Protect{Globs: []string{"a"}}} {
		if _, err := gate.Verify(t.Context(), flywheel.Inspection{Claim: new(flywheel.Report), Observer: mute{}}); !errors.Is(err, ErrUnusable) {
			t.Errorf("%T: %v", gate, err)
		}
	}
}
