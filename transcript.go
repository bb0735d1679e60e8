package flywheel

import "fmt"

// transcriptShare shares out a round's 16 MiB between its steps. Each agent
// after the worker's first attempt gets half as much as the one before.
func transcriptShare(act action, repeats int) int {
	switch {
	case repeats > 0 && act != check:
		return max(4<<10, 2<<20>>repeats)
	case act == work:
		return 11 << 20
	}
	return 1 << 20
}

const (
	maxActivity = 64 << 10
	maxPending  = 256 << 10
	// eventOverhead stands for what an event costs beside its text.
	eventOverhead = 192
)

// A transcript holds activity until it is recorded. The head goes out as it
// comes. Past that only the latest is kept, and it goes out at the end.
type transcript struct {
	room     int
	headSize int
	taken    int // of the head
	pending  []Event
	tail     []Event
	tailSize int
	cut      int64
	role     Role // whose output was cut
}

// weight is the size of an event as JSON, in which some bytes take up to six.
func weight(e Event) int {
	n := eventOverhead
	for _, c := range []byte(e.Activity.Text) {
		n += int(jsonWidth[c])
	}
	return n
}

var jsonWidth = func() (width [256]byte) {
	for c := range width {
		switch {
		case c == '\n' || c == '\r' || c == '\t' || c == '"' || c == '\\':
			width[c] = 2
		case c < ' ':
			width[c] = 6
		default:
			width[c] = 1
		}
	}
	return width
}()

// add reports whether so much is pending that it should be recorded now.
func (t *transcript) add(e Event) (due bool) {
	size, tailRoom := weight(e), t.room/6
	if len(t.tail) == 0 && t.cut == 0 && t.headSize+size <= t.room-tailRoom-eventOverhead*2 {
		t.headSize += size
		t.pending = append(t.pending, e)
		return t.headSize-t.taken > maxPending
	}
	t.tail = append(t.tail, e)
	t.tailSize += size
	for t.tailSize > tailRoom && len(t.tail) > 0 {
		t.tailSize -= weight(t.tail[0])
		t.cut += int64(len(t.tail[0].Activity.Text))
		t.role, t.tail[0] = t.tail[0].Role, Event{}
		t.tail = t.tail[1:]
	}
	return false
}

func (t *transcript) take() []Event {
	events := t.pending
	t.pending, t.taken = nil, t.headSize
	return events
}

func (t *transcript) end() {
	if t.cut > 0 {
		notice := Activity{ActivityNotice, fmt.Sprintf("[... %d bytes of output cut here ...]", t.cut)}
		t.pending = append(t.pending, Event{Type: EventActivity, Role: t.role, Activity: &notice})
	}
	t.pending = append(t.pending, t.tail...)
	t.tail, t.tailSize, t.cut = nil, 0, 0
}
