package draft

import "testing"

func TestACheckThatNoWorkCouldPassIsKnown(t *testing.T) {
	for want, commands := range map[bool][]string{
		true: {
			"false", "/bin/false", "exit 1", "! true", "(exit 2)", "false # to do", "test 1 = 2", "[ 0 -eq 1 ]", `test -n ""`,
			`echo "not written yet" >&2; exit 1`, "echo TODO && false", "go test ./... && false", "false && go test ./...", "pytest; exit 1",
		},
		false: {
			"go test ./...", "test -e done", "[ -s out ]", "[ a -nt b ]", "test *.go = calc.go", "[[ -e done ]]", `test "$(./calc 1)" = 1`,
			"grep -q hi out || exit 1", "test -e done && exit 0; exit 1", "./calc && exit; false", "./calc; exit $?", "! ./calc", "./false", "./test", "true <out",
			"if ./calc; then exit 0; fi; exit 1", "./calc && false || true", "! { ./calc && false; }", `for f in *.go; do test "$f" = calc.go; done`, ". ./check.sh; false",
		},
	} {
		for _, command := range commands {
			if got := hopeless(command); got != want {
				t.Errorf("hopeless(%q) = %v", command, got)
			}
		}
	}
}
