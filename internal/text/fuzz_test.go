package text

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func addSeeds(f *testing.F) {
	for _, seed := range []string{"", "a\r\nb\n\nc", "\x1b[31mred\x1b]0;title\a\u202e", "\xff\xfea\x00\r\x00", "\x00a\x00b", strings.Repeat("é\xff€\n", 40)} {
		f.Add(seed, uint8(60), uint8(3))
	}
}

func FuzzClip(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, s string, limit, step uint8) {
		got := Clip(s, int(limit))
		if len(got) > int(limit) || !utf8.ValidString(got) {
			t.Fatalf("got %q", got)
		}
		b := NewBuffer(int(limit))
		for part := range slices.Chunk([]byte(s), int(step)+1) {
			_, _ = b.Write(part)
		}
		if b.String() != got {
			t.Fatalf("in parts %q, at once %q", b, got)
		}
	})
}

func FuzzLines(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, s string, limit, step uint8) {
		most, want := int(limit)+1, slices.Collect(strings.Lines(s))
		lines := Lines{Max: most, Each: func(line []byte, dropped int64) {
			whole := strings.TrimSuffix(want[0], "\n")
			kept := whole[:min(len(whole), most)]
			if string(line) != strings.TrimSuffix(kept, "\r") || int(dropped) != len(whole)-len(kept) {
				t.Fatalf("got %q less %d bytes for %q", line, dropped, whole)
			}
			want = want[1:]
		}}
		for part := range slices.Chunk([]byte(s), int(step)+1) {
			_, _ = lines.Write(part)
		}
		if lines.Flush(); len(want) > 0 {
			t.Fatalf("lost %q", want)
		}
	})
}

func FuzzPlain(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, s string, limit, _ uint8) {
		obeyed := func(r rune) bool { return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
		if got := Plain(s); strings.ContainsFunc(got, obeyed) || !utf8.ValidString(got) {
			t.Fatalf("Plain gave %q", got)
		}
		most := int(limit) + 1
		if got := Line(s, most); strings.ContainsFunc(got, unicode.IsControl) || utf8.RuneCountInString(got) > most {
			t.Fatalf("Line gave %q", got)
		}
	})
}

func FuzzDecode(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, s string, _, _ uint8) {
		got, err := Decode([]byte(s))
		if err != nil {
			return
		}
		if again, err := Decode([]byte(got)); again != got || err != nil || !utf8.ValidString(got) || strings.ContainsAny(got, "\r\x00") {
			t.Fatalf("got %q, and from that %q, %v", got, again, err)
		}
	})
}
