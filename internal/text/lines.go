package text

import "bytes"

// longLine is the size past which a line's buffer is not kept for the next.
const longLine = 256 << 10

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
		if size := len(l.line) + n; size > longLine && size > cap(l.line) {
			// All at once: growing by steps would leave several times as much garbage.
			l.line = append(make([]byte, 0, l.Max), l.line...)
		}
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
	if l.line, l.dropped = l.line[:0], 0; cap(l.line) > 2*longLine {
		l.line = nil
	}
}
