// Package text bounds, splits and cleans text that comes from other programs.
package text

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Clip returns s as valid UTF-8 of at most limit bytes. What does not fit is
// cut from the middle, with a note that says how much.
func Clip(s string, limit int) string {
	if len(s) <= limit && utf8.ValidString(s) {
		return s
	}
	b := NewBuffer(limit)
	b.add(s)
	return b.String()
}

// A Buffer is a writer that keeps the head and the tail of what it is given.
type Buffer struct {
	limit      int
	total      int64
	head, tail []byte
}

// NewBuffer returns a Buffer whose text is at most limit bytes long.
func NewBuffer(limit int) *Buffer { return &Buffer{limit: limit} }

func (b *Buffer) Write(p []byte) (int, error) {
	keep(b, p)
	return len(p), nil
}

func (b *Buffer) add(s string) { keep(b, s) }

func keep[T string | []byte](b *Buffer, p T) {
	b.total += int64(len(p))
	n := min(len(p), b.limit/2-len(b.head))
	b.head, p = append(b.head, p[:n]...), p[n:]
	room := b.limit - b.limit/2
	p = p[max(0, len(p)-room):]
	if len(b.tail)+len(p) > 2*room {
		b.tail = b.tail[:copy(b.tail, b.tail[len(b.tail)-room:])]
	}
	b.tail = append(b.tail, p...)
}

// String returns what was kept, as valid UTF-8.
func (b *Buffer) String() string {
	if b.total <= int64(b.limit) {
		return valid(string(b.head) + string(b.tail))
	}
	const noteRoom = 40
	side := max(0, (b.limit-noteRoom)/2)
	if side == 0 {
		return valid(string(b.head))
	}
	note := fmt.Sprintf("\n[... %d bytes cut ...]\n", b.total-int64(2*side))
	return valid(string(b.head[:side]) + note + string(b.tail[len(b.tail)-side:]))
}

// valid uses a one-byte stand-in, so that mending never makes text longer.
func valid(s string) string { return strings.ToValidUTF8(s, "?") }
