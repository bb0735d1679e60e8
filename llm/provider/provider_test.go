package provider_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/flywheel-loop/flywheel/internal/testing/modeltest"
	"github.com/flywheel-loop/flywheel/internal/testing/testtool"
	"github.com/flywheel-loop/flywheel/llm"
	"github.com/flywheel-loop/flywheel/llm/provider"
)

func clearEnv(t *testing.T) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasSuffix(name, "_API_KEY") || strings.HasSuffix(name, "_BASE_URL") {
			t.Setenv(name, "")
		}
	}
}

func TestEnvironment(t *testing.T) {
	clearEnv(t)
	for name, want := range map[string]string{"sonnet": "ollama, compat", "openai/": "PROVIDER/NAME", "gemini/m": "GEMINI_API_KEY", "compat/m": "COMPAT_BASE_URL"} {
		if _, err := provider.Open(name, llm.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if provider.Default() != "" || provider.Known("sonnet") || !provider.Known("anthropic/x") {
		t.Error("wrong default or names")
	}
	s := serve(t, modeltest.Say("ok"))
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_AUTH_TOKEN"} {
		t.Setenv(name, "private")
	}
	t.Setenv("OLLAMA_HOST", strings.TrimPrefix(s.URL, "http://"))
	t.Setenv("COMPAT_BASE_URL", s.URL+"/v1")
	for i, name := range []string{"ollama/m", "compat/m"} {
		m, err := provider.Open(name, llm.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if err := ask(t, m).err; err != nil {
			t.Fatal(err)
		}
		if h := s.Requests()[i].Header; strings.Contains(fmt.Sprint(h), "private") {
			t.Errorf("%s got %v", name, h)
		}
	}
	if m, err := provider.Open(provider.Default(), llm.Options{}); err != nil || m.Info().ContextWindow == 0 {
		t.Errorf("the default is not in the table: %v", err)
	}
}

func TestCacheMarksAndMissingIDs(t *testing.T) {
	for name, want := range map[string]map[string]int{
		"anthropic/m":            {"cache_control": 4, "mended_1_0": 2},
		"openrouter/anthropic/m": {"cache_control": 3, "mended_1_0": 2},
		"openrouter/other/m":     {"cache_control": 0},
		"openai/m":               {"prompt_cache_key": 1, `"store":false`: 1, "encrypted_content": 1, "mended_1_0": 2},
	} {
		s := serve(t, modeltest.Say("ok"))
		ask(t, open(t, name, s.URL, llm.Options{}),
			llm.Message{Role: llm.RoleAssistant, Calls: []llm.Call{{Name: "echo"}}}, llm.Message{Role: llm.RoleTool, Results: []llm.Result{{}}})
		for part, n := range want {
			if body := string(s.Requests()[0].Body); strings.Count(body, part) != n {
				t.Errorf("%s: want %d of %s in %s", name, n, part, body)
			}
		}
	}
}

func TestChatDialects(t *testing.T) {
	const call = `"function":{"name":"echo","arguments":"{}"}`
	for name, c := range map[string]struct{ delta, back string }{
		"deepseek/m": {`"reasoning_content":"hm","tool_calls":[{"index":0,` + call + `},{"index":1,` + call + `}]`, `"reasoning_content":"hm"`},
		"gemini/m":   {`"tool_calls":[{"extra_content":{"google":{"thought_signature":"sig"}},` + call + `},{` + call + `}]`, `{"google":{"thought_signature":"sig"}}`},
	} {
		bodies := make(chan []byte, 8)
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			bodies <- body
			fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{%s},\"finish_reason\":\"stop\"}]}\n\n", c.delta)
		}))
		t.Cleanup(s.Close)
		m := open(t, name, s.URL, llm.Options{})
		o := ask(t, m)
		if calls := o.Message.Calls; len(calls) != 2 || calls[0].ID == calls[1].ID {
			t.Fatalf("%s: %+v", name, o)
		}
		ask(t, m, o.answered()...)
		<-bodies
		holds(t, <-bodies, c.back)
	}
}

func TestEndlessStreamAndNoServer(t *testing.T) {
	formats(t, func(t *testing.T, name string) {
		event := fmt.Sprintf(map[string]string{
			"anthropic/m": `{"type":"content_block_start","content_block":{"type":"text","text":%q}}`,
			"openai/m":    `{"type":"response.function_call_arguments.delta","delta":%q}`,
			"compat/m":    `{"choices":[{"delta":{"content":%q}}]}`,
		}[name], strings.Repeat("x", 1<<18))
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = fmt.Fprintf(w, "event: content_block_start\ndata: %s\n\n", event)
			}
		}))
		m := open(t, name, s.URL, llm.Options{})
		if o := ask(t, m); o.err == nil || !strings.Contains(o.err.Error(), "too large") || len(o.text) > 5<<20 {
			t.Errorf("%v after %d bytes", o.err, len(o.text))
		}
		s.Close()
		if err := ask(t, open(t, name, modeltest.RefusingURL(t), llm.Options{})).err; !errors.Is(err, llm.ErrUnreachable) {
			t.Errorf("no server gave %v", err)
		}
	})
}

func TestLive(t *testing.T) {
	name := testtool.OptIn(t, "FLYWHEEL_LIVE_MODEL", "provider/name to call a real model")
	// This server outlives the test, and a connection that is kept for it would count as a leak.
	t.Cleanup(http.DefaultClient.CloseIdleConnections)
	m, err := provider.Open(name, llm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	o := ask(t, m)
	if o.err != nil || len(o.Message.Calls) == 0 || o.usage.Input == 0 {
		t.Fatalf("want a call and its usage, got %+v", o)
	}
	if err := ask(t, m, o.answered()...).err; err != nil {
		t.Fatalf("the reply was not taken back: %v", err)
	}
}
