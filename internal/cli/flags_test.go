package cli

import "testing"

func TestNumbers(t *testing.T) {
	for in, want := range map[string]int64{
		"20": 20, "010": 10, "-1": -1, "500k": 500_000, "1.5M": 1_500_000, "1,000,000": 1e6, "2_000": 2000, "1e+06": 1e6, "2.5e+06": 2_500_000,
	} {
		var got int64
		if err := (number[int64]{&got}).Set(in); err != nil || got != want {
			t.Errorf("%q is read as %d (%v), want %d", in, got, err, want)
		}
	}
	for _, in := range []string{"", "x", "0x10", "1.5", "2.000", "1,5M", "1.2345k", "1e30", "9223372036854775808", "20 rounds"} {
		var got int64
		if (number[int64]{&got}).Set(in) == nil {
			t.Errorf("%q is read as %d", in, got)
		}
	}
}

// A resumed chat sets a flag from what another one prints.
func FuzzFlags(f *testing.F) {
	for _, seed := range []string{"20", "1.5M", "1,000", "90s", "7d", "1h 30m", "$2.50", "1e+06"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for _, v := range []interface {
			Set(string) error
			String() string
		}{number[int64]{new(int64)}, new(duration), new(dollars)} {
			if v.Set(s) != nil {
				continue
			}
			if first := v.String(); v.Set(first) != nil || v.String() != first {
				t.Errorf("%q is printed as %q, and that as %q", s, first, v)
			}
		}
	})
}
