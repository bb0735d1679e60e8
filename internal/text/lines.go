package text

import "bytes"

// Lines is a writer that calls a function for each line, in bounded memory.
type Lines struct {
	// Max is the most that is kept of one line.
	Max int
	// Each gets a line without its end, and the number of bytes that were
	// dropped from it. The slice is good only during the call.
	Each func(line []byte, dropped int64)

	line    []byte
	dropped int64
}

func (l *Lines) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		part, after, ended := bytes.Cut(rest, []byte{'\n'})
		n := min(len(part), l.Max-len(l.line))
		l.line = append(l.line, part[:n]...)
		l.dropped += int64(len(part) - n)
		if ended {
			l.emit()
		}
		rest = after
	}
	return len(p), nil
}

// Flush hands over a last line that had no end.
func (l *Lines) Flush() {
	if len(l.line) > 0 {
		l.emit()
	}
}

func (l *Lines) emit() {
	l.Each(bytes.TrimSuffix(l.line, []byte{'\r'}), l.dropped)
	l.line, l.dropped = l.line[:0], 0
}
