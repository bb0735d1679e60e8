package e2e

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// A window is a real terminal, in tmux.
type window struct {
	*user
	path string
}

// window runs a command in a terminal. Its pid goes to $OUT/pid and its exit code
// to $OUT/exit, followed by "raw" if it left the terminal's modes changed.
func (u *user) window(command string) window {
	path, err := exec.LookPath("tmux")
	if err != nil {
		u.t.Skip("tmux is not installed")
	}
	w := window{u, path}
	w.tmux("new-session", "-d", "-x", "80", "-y", "24", "-c", u.dir, "sh", "-c",
		`modes=$(stty -g); sh -c 'echo $$ >$OUT/pid; eval "$0"' "$0"; echo $? $([ "$modes" = "$(stty -g)" ] || echo raw) >$OUT/exit; read _`, command)
	u.t.Cleanup(func() {
		u.t.Log(w.screen())
		w.tmux("kill-server")
	})
	return w
}

func (w window) tmux(args ...string) string {
	w.t.Helper()
	// A relative name, since that of a socket must be short.
	cmd := exec.Command(w.path, append([]string{"-u", "-S", "tmux", "-f", "/dev/null"}, args...)...)
	cmd.Dir, cmd.Env = w.out, w.Vars
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("tmux %q: %v\n%s", args, err, out)
	}
	return string(out)
}

func (w window) screen() string { return w.tmux("capture-pane", "-p", "-J", "-S", "-") }

func (w window) shows(part string) {
	w.t.Helper()
	await(w.t, part, func() bool { return strings.Contains(w.screen(), part) })
}

func (w window) press(keys ...string) { w.tmux(append([]string{"send-keys"}, keys...)...) }

// ends expects an exit code, the terminal as it was, and the summary in the panel's place.
func (w window) ends(code, summary string) {
	w.t.Helper()
	equal(w.t, "the exit code", w.awaitNote("exit"), code)
	w.shows(summary)
	lacks(w.t, w.screen(), "d diff")
	equal(w.t, "the other screen and the cursor", w.tmux("display", "-p", "#{alternate_on} #{cursor_flag}"), "0 1\n")
}

// heldAgent works for a round, and is held in the second.
const heldAgent = `cat >$OUT/brief; echo 第 $FLYWHEEL_ROUND 轮 >>work; printf '正在\033]0;title\007工作\n'
if [ $FLYWHEEL_ROUND = 2 ]; then ` + hold + `; fi; answer continue`

const runHeld = `flywheel run 完成迁移 --agent-cmd "$AGENT" --no-review --check false --max-rounds 3`

func viewer(t *testing.T) *user {
	u := newUser(t)
	u.Set("AGENT=" + heldAgent)
	return u
}

func TestTheLiveViewSteersShowsTheDiffAndPauses(t *testing.T) {
	u := viewer(t)
	w := u.window("exec " + runHeld)
	u.awaitNote("held")
	w.shows("round 2 of 3")
	w.shows("│ 正在工作")
	contains(t, w.screen(), "goal    完成迁移", "✗ checks", "p pause after this round")
	lacks(t, w.tmux("display", "-p", "#{pane_title}"), "title")

	w.press("d")
	w.shows("+第 1 轮")
	u.fw(0, "steer", "Mind the gap")
	w.press("q")
	w.shows("Note: Mind the gap")
	w.tmux("resize-window", "-x", "60")
	w.press("s", "pq 小心", "Enter")
	w.shows("Note: pq 小心")
	w.press("p")
	w.shows("pausing")
	u.release()
	w.ends("5", "is paused (requested)")
	contains(t, w.screen(), "limits", "Round 1", "did round 1", "did round 2")
	u.fw(4, "resume")
	contains(t, u.note("brief"), "pq 小心")
}

func TestTheLiveViewStopsAsAtASignal(t *testing.T) {
	term := func(w window) {
		pid, err := strconv.Atoi(w.awaitNote("pid"))
		must(w.t, err)
		must(w.t, syscall.Kill(pid, syscall.SIGTERM))
	}
	for name, c := range map[string]struct {
		stop          func(window)
		code, summary string
	}{
		"Ctrl-C":  {func(w window) { w.press("C-c") }, "130", "is paused (interrupted)"},
		"twice":   {func(w window) { w.press("C-c", "C-c") }, "130", "Round 2"},
		"SIGTERM": {term, "143", "is paused (interrupted)"},
	} {
		t.Run(name, func(t *testing.T) {
			u := viewer(t)
			w := u.window("exec " + runHeld)
			u.awaitNote("held")
			w.shows("Round 2")
			w.press("d")
			w.shows("+第 1 轮")
			c.stop(w)
			w.ends(c.code, c.summary)
			u.stands("paused interrupted 2")
		})
	}
}

func TestWatchLeavesARunAloneUnlessToldToPause(t *testing.T) {
	for key, state := range map[string]string{"q": "active", "C-c": "active", "P": "paused"} {
		t.Run(key, func(t *testing.T) {
			u := viewer(t)
			run := u.start("run", "完成迁移", "--agent-cmd", heldAgent, "--no-review", "--max-rounds", "3")
			u.awaitNote("held")
			w := u.window("NO_COLOR=1 exec flywheel watch")
			w.shows("│ 正在工作")
			lacks(t, w.tmux("capture-pane", "-p", "-e"), "\x1b")
			w.press(key)
			w.ends("0", "is "+state)
			u.release()
			run.exits(map[string]int{"active": 4, "paused": 5}[state])
			u.fw(0, "watch").says("carry on")
		})
	}
}

func TestWatchControlsNothingFromInsideARun(t *testing.T) {
	u := viewer(t)
	run := u.start("run", "完成迁移", "--agent-cmd", heldAgent, "--no-review", "--max-rounds", "3")
	u.awaitNote("held")
	piped := u.start("watch")
	w := u.window("FLYWHEEL_ROLE=worker exec flywheel watch")
	w.shows("d diff")
	w.press("P")
	w.shows("Refused")
	await(t, "the other watch", func() bool { return strings.Contains(piped.output(), "Watching") })
	u.release()
	run.exits(4)
	w.ends("0", "is blocked (round-limit)")
	piped.exits(0).says("Round 3", "is blocked (round-limit)")
}

func TestATerminalGetsPlainLinesWhereAViewWouldNotDo(t *testing.T) {
	for name, command := range map[string]string{
		"CI":         "CI=true " + runHeld,
		"dumb":       "TERM=dumb " + runHeld,
		"pipe":       runHeld + " | cat",
		"stdin":      "echo 完成迁移 | " + strings.Replace(runHeld, "完成迁移", "-f -", 1),
		"background": "set -m; " + runHeld + " & wait",
	} {
		t.Run(name, func(t *testing.T) {
			u := viewer(t)
			u.release()
			w := u.window(command)
			w.shows("is blocked (round-limit)")
			contains(t, w.screen(), "  | 正在工作") // which a view keeps out of the scrollback
		})
	}
}
