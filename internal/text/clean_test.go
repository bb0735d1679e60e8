package text

import (
	"slices"
	"strings"
	"testing"
)

func TestDecode(t *testing.T) {
	for _, in := range []string{
		"é\n", "\ufeffé\r\n", "é\r", "\xff\xfe\xe9\x00\n\x00", "\xfe\xff\x00\xe9\x00\n", "\xe9\x00\n\x00",
		"\xff\xfe\x00\x00\xe9\x00\x00\x00\n\x00\x00\x00",
	} {
		if got, err := Decode([]byte(in)); got != "é\n" || err != nil {
			t.Errorf("Decode(%q) = %q, %v", in, got, err)
		}
	}
	for in, want := range map[string]string{"one\ncaf\xe9": "line 2", "\x7fELF\x00\x00\x00\x00": "not a text file"} {
		if _, err := Decode([]byte(in)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Decode(%q): %v, want %q", in, err, want)
		}
	}
}

func TestPlainAndLine(t *testing.T) {
	for _, c := range [][2]string{
		{Plain("\x1b[31mred\x1b[0m\t\x1b]0;title\x07a\r\n\u202eb\x00\x1b"), "red\ta\nb"},
		{Line(" a\n\t\x1b[1mb ", 3), "a b"},
		{Line("ééééé", 3), "éé…"},
		{Line("a"+strings.Repeat(" ", 100)+"b", 3), "a…"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestChunks(t *testing.T) {
	var got []string
	c := NewChunks(func(chunk string) { got = append(got, chunk) })
	long := strings.Repeat("x", maxChunkLine)
	for _, part := range []string{"a\nb\nc", "d", "\n" + long + "yy"} {
		_, _ = c.Write([]byte(part))
	}
	c.Flush()
	if want := []string{"a\nb", "", "cd", long + " [... 2 bytes cut ...]"}; !slices.Equal(got, want) {
		t.Errorf("got %.40q", got)
	}
}
