package verify

import (
	"math"
	"testing"
)

func TestLastNumber(t *testing.T) {
	for output, want := range map[string]float64{
		"ok  \tpkg\t0.002s\tcoverage: 87.5% of statements\n": 87.5,
		"TOTAL   120   3   98%":                              98,
		"loss=-0.25":                                         -0.25,
		"-3":                                                 -3,
		"lines 10-20":                                        20,
		"size: 1,234,567 bytes":                              1234567,
		"error 1.5e-3":                                       0.0015,
		"The score is 42.":                                   42,
		"ratio .5":                                           0.5,
		"1, 2, 3":                                            3,
	} {
		if got, err := lastNumber(output); err != nil || got != want {
			t.Errorf("%q gave %v and %v, want %v", output, got, err, want)
		}
	}
	for _, output := range []string{"", "none", "87,5 %", "version 1.2.3", "0,125", "1e999"} {
		if got, err := lastNumber(output); err == nil {
			t.Errorf("%q gave %v, want an error", output, got)
		}
	}
}

func FuzzScore(f *testing.F) {
	f.Add("coverage: 87.5%", ">=90")
	f.Add("-1,000.5e3", "≤ -2%")
	f.Fuzz(func(t *testing.T, output, bound string) {
		n, err := lastNumber(output)
		if err == nil && (math.IsNaN(n) || math.IsInf(n, 0)) {
			t.Errorf("%q gave %v", output, n)
		}
		if goal, err := parseTarget(bound); err == nil && n != goal.bound && goal.worse(n, goal.bound) == goal.worse(goal.bound, n) {
			t.Errorf("%q does not order %v and %v", bound, n, goal.bound)
		}
	})
}
