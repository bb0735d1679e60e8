package bridge_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/agent"
	"github.com/flywheel-loop/flywheel/internal/bridge"
	"github.com/flywheel-loop/flywheel/llm"
)

func TestAModelsFailureKeepsItsKind(t *testing.T) {
	for kind, want := range map[error]error{llm.ErrAuth: flywheel.ErrAuth, llm.ErrUnreachable: flywheel.ErrUnreachable, llm.ErrOverflow: llm.ErrOverflow} {
		err := bridge.Error(fmt.Errorf("wrapped: %w", &llm.Error{Kind: kind}))
		if _, retried := errors.AsType[*flywheel.RetryError](err); retried || !errors.Is(err, want) {
			t.Errorf("%v became %v", kind, err)
		}
	}
	synctest.Test(t, func(t *testing.T) {
		for e, at := range map[*llm.Error]time.Time{{Kind: llm.ErrUnavailable}: {}, {Kind: llm.ErrRateLimit, RetryAfter: time.Hour}: time.Now().Add(time.Hour)} {
			if retry, ok := errors.AsType[*flywheel.RetryError](bridge.Error(e)); !ok || !retry.At.Equal(at) {
				t.Errorf("%v became %+v", e, retry)
			}
		}
	})
}

func TestACallIsNamedByItsMainArgument(t *testing.T) {
	for arguments, want := range map[string]string{`{"path":"a","command":"ls"}`: "tool: ls", `{"x":1}`: `tool: {"x":1}`, `{"path":`: `tool: {"path":`} {
		if got := bridge.Activity(agent.Event{Type: agent.EventToolCall, Call: llm.Call{Name: "tool", Arguments: arguments}}); got.Text != want {
			t.Errorf("got %q, want %q", got.Text, want)
		}
	}
}
