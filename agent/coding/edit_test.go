package coding

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestReplace(t *testing.T) {
	for _, c := range []struct{ name, file, old, new, want string }{
		{"part of a line", "a b c\n", "b", "$1", "a $1 c\n"},
		{"deletion", "a\nb\nc\n", "b\n", "", "a\nc\n"},
		{"CRLF and BOM", bom + "a\r\nb\r\n", "a\nb", "x\ny\nz", bom + "x\r\ny\r\nz\r\n"},
		{"CRLF from the model", "a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"},
		{"mixed ends", "a\nb\r\nc\nd", "b", "x\ny", "a\nx\r\ny\r\nc\nd"},
		{"last line", "a\r\nb", "b\n", "x\ny\n", "a\r\nx\r\ny"},
		{"other encoding", "caf\xe9 a\n", "a\n", "b\n", "caf\xe9 b\n"},
		{"space in the file", "x = a  \n \nb; y\n", "a\n\nb", "c", "x = c; y\n"},
		{"space in old", "a\nb\n", "a  ", "c", "c\nb\n"},
		{"exact beats loose", "a \nb\na\nb\n", "a\nb", "c", "a \nb\nc\n"},
		{"too little indentation", "\tif a {\n\n\t\tb\n\t}\nz\n", "if a {\n\n\tb\n}\n", "if c {\n\n\td\n}\n", "\tif c {\n\n\t\td\n\t}\nz\n"},
		{"too much indentation", "a:\n  b\n", "    a:\n      b", "    a:\n      c\n  d", "a:\n  c\nd\n"},
		{"numbers in old", "a\n\n\tb\n", "1\ta\n2\t\n3\t\tb", "c", "c\n"},
		{"numbers in both", "a\n\tb\n", "  1\ta\n  2\t\tb\n", "  1\ta\n  2\t\tc\n\td\n", "a\n\tc\n\td\n"},
		{"numbers that are data", "1\ta\n", "1\ta", "2\tb", "2\tb\n"},
		{"a number in new is code", "a\n\tb\n", "2\t\tb", "\tc(\n\t\t42\n\t)\n7", "a\n\tc(\n\t\t42\n\t)\n7\n"},
	} {
		if got, _, err := replace(c.file, editArgs{Old: c.old, New: c.new}); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestEditRefuses(t *testing.T) {
	b := newBench(t)
	for _, c := range []struct{ file, old, want string }{
		{"a\nb\na\n", "a", "2 places, at lines 1, 3"},
		{"a\na\na\n", "a\na", "lines 1, 2"},
		{" a\n b\n\ta\n\tb\n", "a\nb", "lines 1, 3"},
		{"a", "", "old is empty"},
		{"a", "the replacement", "the same"},
		{"a\x00", "a", "not a UTF-8 text file"},
		{"a\n", "zebra", "read the file again"},
		{"the replacement\n", "zebra", "made already"},
		{"6\tfoo\n", "5\tfoo", "not in the file"},
		{"if a:\n  b\nc\n", "if a:\n  b\n  c", `Line 3 is "c"`},
		{"x\nfunc f() {\n\treturn 1\n}\n", "func f() {\n    return 2\n}", "2\tfunc f() {\n3\t\treturn 1\n4\t}\nLine 3 is \"\\treturn 1\"\nbut old has \"    return 2\""},
	} {
		b.put("f", c.file)
		b.fails("edit", args{"path": "f", "old": c.old, "new": "the replacement"}, c.want)
		if got := b.sh("cat f; echo ."); got != strings.TrimSpace(c.file+".") {
			t.Errorf("%q became %q", c.file, got)
		}
	}
}

// With all set, an exact edit is strings.ReplaceAll, whatever the line ends,
// and no input makes an edit panic.
func TestReplaceAllOnRandomText(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	random := func(most int) (s string) {
		for range r.IntN(most) {
			s += []string{"a", "b", "1", " ", "\t", "\n", "\n"}[r.IntN(7)]
		}
		return s
	}
	for range 50000 {
		file, from, to, end := random(20), random(6), random(6), []string{"\n", "\r\n"}[r.IntN(2)]
		got, _, err := replace(strings.ReplaceAll(file, "\n", end), editArgs{Old: from, New: to, All: true})
		if from == "" || from == to || !strings.Contains(file, from) || !strings.Contains(file, "\n") {
			continue
		}
		if want := strings.ReplaceAll(strings.ReplaceAll(file, from, to), "\n", end); got != want || err != nil {
			t.Fatalf("%q to %q in %q: got %q, %v; want %q", from, to, file, got, err, want)
		}
	}
}
