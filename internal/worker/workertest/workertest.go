// Package workertest has what the adapters' tests share.
package workertest

import (
	"testing"
	"unicode/utf8"

	"github.com/flywheel-loop/flywheel"
)

// Strict returns an observer that fails the test on anything that a run must
// not record. Adapters differ in what cost they may tell, which fitCost says.
func Strict(t *testing.T, fitCost func(usd *float64) bool) flywheel.Observer {
	return strict{t, fitCost}
}

type strict struct {
	t       *testing.T
	fitCost func(*float64) bool
}

func (strict) Session(flywheel.Session) {}

func (s strict) Activity(a flywheel.Activity) {
	if !utf8.ValidString(a.Text) {
		s.t.Errorf("told %q", a.Text)
	}
}

func (s strict) Spent(u flywheel.Usage) {
	if u.InputTokens < 0 || u.OutputTokens < 0 || !s.fitCost(u.CostUSD) {
		s.t.Errorf("spent %+v", u)
	}
}
