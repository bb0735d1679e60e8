package secret

import (
	"bytes"
	"regexp"
)

// The marks that package text leaves where it has cut, as text and in JSON.
var (
	cutBegins = regexp.MustCompile(`^(…|( |\n|\\n)\[\.\.\. \d+ bytes cut)`)
	cutEnds   = regexp.MustCompile(`bytes cut \.\.\.\]( |\n|\\n)$`)
)

// maxMark is more than either pattern needs to see.
const maxMark = 40

// heads strikes out the start of the key wherever a cut follows it.
func (x replacement) heads(data []byte) []byte {
	return x.strike(data, x.value[:minLength], func(start, end int) (int, int, bool) {
		for end < len(data) && end-start < len(x.value) && data[end] == x.value[end-start] {
			end++
		}
		return start, end, cutBegins.Match(data[end:min(len(data), end+maxMark)])
	})
}

// tails strikes out the end of the key wherever it follows a cut.
func (x replacement) tails(data []byte) []byte {
	n := len(x.value)
	return x.strike(data, x.value[n-minLength:], func(start, end int) (int, int, bool) {
		for start > 0 && end-start < n && data[start-1] == x.value[n-(end-start)-1] {
			start--
		}
		return start, end, cutEnds.Match(data[max(0, start-maxMark):start])
	})
}

// strike replaces each span that widen makes of a place where part is found.
func (x replacement) strike(data, part []byte, widen func(start, end int) (int, int, bool)) []byte {
	var out []byte
	done := 0
	for at := 0; ; at++ {
		i := bytes.Index(data[at:], part)
		if i < 0 {
			break
		}
		at += i
		if start, end, cut := widen(at, at+len(part)); cut && start >= done {
			out, done = append(append(out, data[done:start]...), x.name...), end
		}
	}
	if out == nil {
		return data
	}
	return append(out, data[done:]...)
}
