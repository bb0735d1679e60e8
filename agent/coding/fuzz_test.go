package coding

import (
	"strings"
	"testing"
)

func FuzzEdit(f *testing.F) {
	f.Add("a\r\n\tb  \r\nc", "b\nc\n", "x\ny\n", false)
	f.Add("\ufeff  if a {\n    b\n  }\n", "   1\tif a {\n   2\t  b", "c", false)
	f.Add("aaa", "aa", "b", true)
	f.Fuzz(func(t *testing.T, content, from, to string, all bool) {
		edited, summary, err := replace(content, editArgs{Old: from, New: to, All: all})
		if err != nil {
			return
		}
		if strings.HasPrefix(content, bom) && !strings.HasPrefix(edited, bom) {
			t.Errorf("the byte-order mark is gone from %q", edited)
		}
		exact := !strings.ContainsAny(content+from+to, "\r"+bom) && strings.Contains(content, from)
		if want := strings.ReplaceAll(content, from, to); exact && edited != want {
			t.Errorf("at %s: got %q, want %q", summary, edited, want)
		}
	})
}
