package secret

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/flywheel-loop/flywheel/internal/text"
)

const key = "sk-made-up-0123456789-ABCDEFGHIJKLMNOP"

func redactor(t testing.TB) Redactor {
	t.Setenv("MADE_UP_API_KEY", key)
	return FromEnv()
}

func TestNoCutLeavesPartOfAKey(t *testing.T) {
	r := redactor(t)
	for name, cut := range map[string]func(pad string) string{
		"the head of a clip": func(pad string) string { return text.Clip(pad+key+strings.Repeat(" ", 200), 140) },
		"the tail of a clip": func(pad string) string { return text.Clip(strings.Repeat(" ", 200)+key+pad, 140) },
		"a line":             func(pad string) string { return text.Line(pad+key+" and more", 50) },
		"a long line of output": func(pad string) (got string) {
			c := text.NewChunks(func(chunk string) { got += chunk })
			_, _ = c.Write([]byte(strings.Repeat(" ", 16<<10-50) + pad + key + "\n"))
			return got
		},
	} {
		for n := range 60 {
			s := cut(strings.Repeat("=", n))
			data, err := r.Marshal(s)
			if err != nil || !json.Valid(data) {
				t.Fatalf("%s: %q, %v", name, data, err)
			}
			for _, got := range []string{r.String(s), string(data)} {
				if strings.Contains(got, key[:minLength]) || strings.Contains(got, key[len(key)-minLength:]) {
					t.Errorf("%s holds %q", name, strings.TrimSpace(got))
				}
			}
		}
	}
}

func TestTextThatOnlyBeginsLikeAKeyStays(t *testing.T) {
	const s = "keys begin with sk-made-up-, as in sk-made-up-xyz…"
	if got := redactor(t).String(s); got != s {
		t.Errorf("got %q", got)
	}
}

func FuzzSeal(f *testing.F) {
	for _, seed := range []string{"--key " + key, key + key, key[:20] + "…", "${MADE_UP_API_KEY}", `"\` + key} {
		f.Add(seed)
	}
	r := redactor(f)
	f.Fuzz(func(t *testing.T, s string) {
		if strings.Contains(r.String(s), key) {
			t.Errorf("the key is in %q", r.String(s))
		}
		if !utf8.ValidString(s) || sealed.MatchString(s) {
			return
		}
		data, err := r.Seal(s)
		var back string
		if err != nil || Unseal(data, &back) != nil || back != s || strings.Contains(string(data), key) {
			t.Errorf("sealed as %q (%v), and read as %q", data, err, back)
		}
	})
}
