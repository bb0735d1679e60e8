package text

import (
	"fmt"
	"strings"
)

const maxChunkLine = 16 << 10

// Chunks is a writer that passes on whole lines, as many as each write holds.
type Chunks struct {
	each  func(string)
	lines Lines
	chunk []byte
}

// NewChunks returns a Chunks that calls each once a write, with "" if the write
// ended no line.
func NewChunks(each func(string)) *Chunks {
	c := &Chunks{each: each}
	c.lines = Lines{Max: maxChunkLine, Each: func(line []byte, dropped int64) {
		c.chunk = append(c.chunk, line...)
		if dropped > 0 {
			c.chunk = fmt.Appendf(c.chunk, " [... %d bytes cut ...]", dropped)
		}
		c.chunk = append(c.chunk, '\n')
	}}
	return c
}

func (c *Chunks) Write(p []byte) (int, error) {
	n, err := c.lines.Write(p)
	c.emit()
	return n, err
}

// Flush passes on a last line that had no end.
func (c *Chunks) Flush() {
	c.lines.Flush()
	c.emit()
}

func (c *Chunks) emit() {
	c.each(strings.TrimSuffix(string(c.chunk), "\n"))
	c.chunk = c.chunk[:0]
}
