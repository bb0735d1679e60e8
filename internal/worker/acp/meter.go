package acp

import (
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/worker"
)

type tokens struct{ input, output int64 }

// A meter has several accounts of a turn, and tells only what goes beyond all
// that it has told.
type meter struct {
	turn    *worker.Turn
	program string
	env     []string

	mu        sync.Mutex
	session   string
	resumable bool
	told      tokens
	paid      float64 // the session's cost, as far as it was told

	// Gemini CLI gives the size of each model call, input and output together.
	calls   int64
	replied bool
}

func newMeter(turn *worker.Turn, task flywheel.Task, program string, env []string) *meter {
	m := &meter{turn: turn, program: program, env: env}
	if cost := task.Session.Meter.CostUSD; cost != nil && turn.Resume != "" {
		m.paid = *cost
	}
	return m
}

func (m *meter) start(session string, resumable bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.session, m.resumable = session, resumable
	m.tellSession()
}

func (m *meter) tellSession() {
	var total flywheel.Usage
	if m.paid > 0 {
		total.CostUSD = new(m.paid)
	}
	if m.resumable {
		m.turn.Session(m.session, total)
	}
}

// update takes the size of the context and the session's cost so far.
func (m *meter) update(used int64, cost *sdk.Cost) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.program == gemini {
		// One call behind, the sum stays below the input that the reply will
		// state: each call's input holds the output of those before it.
		m.raise(tokens{input: m.calls})
		m.calls += used
	}
	if cost != nil && cost.Currency == "USD" {
		m.pay(cost.Amount)
	}
}

// reply takes the prompt's own account. Servers differ in whether cached input
// and reasoning are parts of the two main counts, and the total shows which.
func (m *meter) reply(u *sdk.Usage) {
	if u == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	t := tokens{u.InputTokens, u.OutputTokens}
	if cached := count(u.CachedReadTokens) + count(u.CachedWriteTokens); t.input+t.output+cached <= u.TotalTokens {
		t.input += cached
	}
	if thought := count(u.ThoughtTokens); m.program == gemini || t.input+t.output+thought <= u.TotalTokens {
		t.output += thought
	}
	m.replied = true
	m.raise(t)
}

func count(n *int64) int64 {
	if n == nil {
		return 0
	}
	return *n
}

// settle counts what no reply did, once the server is gone.
func (m *meter) settle() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.replied {
		m.raise(tokens{input: m.calls})
	}
}

func (m *meter) raise(to tokens) {
	more := flywheel.Usage{InputTokens: max(0, to.input-m.told.input), OutputTokens: max(0, to.output-m.told.output)}
	m.told.input += more.InputTokens
	m.told.output += more.OutputTokens
	m.turn.Spent(more)
}

// pay takes the session's cost. Zero is a model without a price.
func (m *meter) pay(total float64) {
	const rounding = 1e-9
	if more := total - m.paid; more > rounding {
		m.paid = total
		m.turn.Spent(flywheel.Usage{CostUSD: &more})
		m.tellSession()
	}
}
