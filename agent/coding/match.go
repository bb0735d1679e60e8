package coding

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A match is a span of the file, and the text that takes its place.
type match struct {
	start, end int
	text       string
}

// find returns the places that from stands for, by the strictest reading that
// gives any, and a note on what had to be forgiven.
func find(text, from, to string) (matches []match, how string) {
	if matches, how = findLoosely(text, from, to); len(matches) > 0 || !numbered(from) {
		return matches, how
	}
	matches, how = findLoosely(text, unnumber(from), unnumber(to))
	// A number stood at the start of a line, unless it was part of the data.
	return slices.DeleteFunc(matches, func(m match) bool { return m.start > 0 && text[m.start-1] != '\n' }),
		how + ", leaving out the line numbers"
}

func findLoosely(text, from, to string) (matches []match, how string) {
	for at := 0; from != ""; at++ {
		i := strings.Index(text[at:], from)
		if i < 0 {
			break
		}
		at += i
		matches = append(matches, match{at, at + len(from), to})
	}
	if len(matches) > 0 || strings.TrimSpace(from) == "" {
		return matches, ""
	}
	// Models end old with a line end that the last line of a file may lack.
	if !strings.HasSuffix(text, "\n") && strings.HasSuffix(from, "\n") {
		matches, how = findLoosely(text+"\n", from, to)
		if n := len(matches) - 1; n >= 0 && matches[n].end > len(text) {
			matches[n] = match{matches[n].start, len(text), strings.TrimSuffix(matches[n].text, "\n")}
		}
		return matches, how
	}
	if matches = eachWindow(text, from, to, despiteTrailingSpace); len(matches) > 0 {
		return matches, ", ignoring trailing space"
	}
	return eachWindow(text, from, to, despiteIndentation), ", with the indentation shifted to fit"
}

// eachWindow tries each run of lines that is as long as from. The offsets that
// try returns count from the start of the run.
func eachWindow(text, from, to string, try func(have, want []string, to string) (match, bool)) (matches []match) {
	have, want := strings.Split(text, "\n"), strings.Split(from, "\n")
	for i, offset := 0, 0; i+len(want) <= len(have); i, offset = i+1, offset+len(have[i])+1 {
		if m, ok := try(have[i:i+len(want)], want, to); ok {
			matches = append(matches, match{offset + m.start, offset + m.end, m.text})
		}
	}
	return matches
}

// despiteTrailingSpace lets want start and end in the middle of a line.
func despiteTrailingSpace(have, want []string, to string) (match, bool) {
	last := len(want) - 1
	before, ok := strings.CutSuffix(trimEnd(have[0]), trimEnd(want[0]))
	for i := 1; ok && i < last; i++ {
		ok = trimEnd(have[i]) == trimEnd(want[i])
	}
	rest := "" // of the last line
	if ok && last > 0 {
		if rest, ok = strings.CutPrefix(have[last], want[last]); !ok {
			rest, ok = "", trimEnd(have[last]) == trimEnd(want[last])
		}
	}
	if !ok {
		return match{}, false
	}
	return match{len(before), len(strings.Join(have, "\n")) - len(rest), to}, true
}

// despiteIndentation matches whole lines that all have the same indentation
// more, or less, than want. It shifts the new text likewise.
func despiteIndentation(have, want []string, to string) (match, bool) {
	whole := len(want)
	if want[whole-1] == "" {
		whole--
	}
	var add, cut string
	known := false
	for i := range whole {
		h, w := trimEnd(have[i]), trimEnd(want[i])
		if !known && w != "" {
			if known = true; len(h) > len(w) {
				add = h[:len(h)-len(w)]
			} else {
				cut = w[:len(w)-len(h)]
			}
		}
		if trimEnd(add+cut) != "" || (h+w != "" && cut+h != add+w) {
			return match{}, false
		}
	}
	lines := strings.Split(to, "\n")
	for i, line := range lines {
		if trimEnd(line) != "" {
			lines[i] = add + line[commonPrefix(line, cut):]
		}
	}
	end := len(strings.Join(have[:whole], "\n")) + len(want) - whole
	return match{0, end, strings.Join(lines, "\n")}, true
}

var lineNumber = regexp.MustCompile(`(?m)^ *\d+(\t|$)`)

// numbered reports whether every line of s starts as those from read do.
func numbered(s string) bool {
	s = strings.TrimSuffix(s, "\n")
	return strings.Contains(s, "\t") && len(lineNumber.FindAllString(s, -1)) == 1+strings.Count(s, "\n")
}

// unnumber takes a number alone on a line for code, unless every line has one.
func unnumber(s string) string {
	all := numbered(s)
	return lineNumber.ReplaceAllStringFunc(s, func(number string) string {
		if all || strings.HasSuffix(number, "\t") {
			return ""
		}
		return number
	})
}

func trimEnd(s string) string { return strings.TrimRight(s, " \t") }

func commonPrefix(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// explainMiss shows the place that is most like from, and the first difference.
func explainMiss(text, from, to string) string {
	const shown = 12
	note := "old is not in the file."
	if len(strings.TrimSpace(to)) > 10 && strings.Contains(text, to) && !strings.Contains(from, to) {
		note += " new is, so the edit may have been made already."
	}
	if numbered(from) {
		from = unnumber(from)
	}
	have, want := strings.Split(strings.TrimSuffix(text, "\n"), "\n"), strings.Split(strings.Trim(from, "\n"), "\n")
	at := closest(have, want)
	if at < 0 {
		return note + " Nothing like it is either: read the file again."
	}
	have = have[at:min(len(have), at+len(want))]
	i := 0
	for i < len(have) && trimEnd(have[i]) == trimEnd(want[i]) {
		i++
	}
	note += " The closest place is:\n"
	first := max(0, i-shown/2)
	for n := first; n < min(len(have), first+shown); n++ {
		note += fmt.Sprintf("%d\t%s\n", at+n+1, around(have[n], 0))
	}
	switch {
	case i < len(have):
		column := commonPrefix(have[i], want[i])
		note += fmt.Sprintf("Line %d is %q\nbut old has %q\n", at+i+1, around(have[i], column), around(want[i], column))
	case i < len(want):
		note += "The file ends there, but old goes on.\n"
	default:
		note += "The empty lines around it differ.\n"
	}
	return note + "Copy old from the file as it is now."
}

// closest returns the line at which have is most like want, or -1. Lines are
// as alike as the bytes that they share at their starts and ends.
func closest(have, want []string) int {
	const compared = 30
	trim := func(lines []string) (trimmed []string) {
		for _, line := range lines {
			trimmed = append(trimmed, strings.TrimSpace(line))
		}
		return trimmed
	}
	have, want = trim(have), trim(want[:min(len(want), compared)])
	best, bestScore := -1, min(len(strings.Join(want, ""))/3, 20)
	for at := range have {
		score := 0
		for i, w := range want[:min(len(want), len(have)-at)] {
			h := have[at+i]
			n := commonPrefix(h, w)
			for back := 1; n < min(len(h), len(w)) && h[len(h)-back] == w[len(w)-back]; back++ {
				n++
			}
			score += n
		}
		if score > bestScore {
			best, bestScore = at, score
		}
	}
	return best
}
