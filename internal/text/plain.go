package text

import (
	"regexp"
	"strings"
	"unicode"
)

var escapes = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(\x07|\x1b\\)|[ -/]*[0-~])`)

// Plain returns s with nothing in it that a terminal would obey: no escape
// codes, no control characters but tab and line end, no change of direction.
func Plain(s string) string {
	if strings.Contains(s, "\x1b") {
		s = escapes.ReplaceAllString(s, "")
	}
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, s)
}

// Line returns s as one plain line of at most limit characters.
func Line(s string, limit int) string {
	s = strings.TrimSpace(s)
	runes := []rune(strings.Join(strings.Fields(Plain(s[:min(len(s), 16*limit)])), " "))
	if len(runes) > limit || len(s) > 16*limit {
		return string(runes[:min(len(runes), limit-1)]) + "…"
	}
	return string(runes)
}

// Spaces returns s with every kind of space as a plain one, and without those of
// no width. Tabs and line ends stay.
func Spaces(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\u200b' || r == '\u2060' || r == '\ufeff' || unicode.Is(unicode.Bidi_Control, r):
			return -1
		case unicode.Is(unicode.Zs, r):
			return ' '
		}
		return r
	}, s)
}
