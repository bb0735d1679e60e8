package calc

import "testing"

func TestAdd(t *testing.T) {
	if Add(2, 3) != 5 {
		t.Fail()
	}
}

func TestZero(t *testing.T) {
	if Add(2, 0) != 2 {
		t.Fail()
	}
}
