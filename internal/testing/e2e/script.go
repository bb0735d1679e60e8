package e2e

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/flywheel-loop/flywheel/internal/testing/testtool"
)

// Scripts runs each testdata/*.txtar as a subtest, in the language of [testscript].
//
// A script starts in a [User]'s repository, $REPO, and git knows who the user is.
// Files of the archive under repo/ are committed there first, those under bin/ become
// programs on PATH, and the rest are in $WORK. Workers have the programs answer and
// hold (see [Hold]), and $OUT for their notes.
//
// These commands are added to testscript's own:
//
//	[!] flywheel ARG...   run the program; so too git ARG... and sh 'COMMAND'
//	exits CODE PROGRAM ARG...
//	                      run a program, and expect exactly this exit code
//	start ARG...          start flywheel in the background
//	signal NAME           send INT, TERM, HUP, KILL, TSTP or CONT to its process group
//	ends CODE             wait for it, and expect this exit code
//	stands 'STATUS'       as [User.Stands]; sets $RUN to the run's id
//	await 'COMMAND'       wait until a shell command succeeds
//	need TOOL...          put tools on PATH, or end the test as testtool.Need does
//	linux 'WHY'           skip the rest on other systems
//
// signal and ends refer to the latest start that has not ended.
func Scripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                "testdata",
		Setup:              setUpScript,
		RequireUniqueNames: true,
		Cmds: map[string]scriptCommand{
			"flywheel": program("flywheel"),
			"git":      program("git"),
			"sh":       program("sh", "-ec"),
			"exits":    command(2, (*script).exits),
			"start":    command(1, (*script).start),
			"signal":   command(1, (*script).signal),
			"ends":     command(1, (*script).ends),
			"stands":   command(1, (*script).stands),
			"await":    command(1, (*script).await),
			"need":     command(1, (*script).need),
			"linux":    command(1, (*script).linux),
		},
	})
}

// A script is the state of one running .txtar file.
type script struct {
	*testscript.TestScript
	user    *User
	started []*Call
}

type scriptKey struct{}

type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

func setUpScript(env *testscript.Env) error {
	unpacked, err := os.ReadDir(env.WorkDir)
	if err != nil {
		return err
	}
	u := NewUser(env.T().(testing.TB))
	u.WriteHome(".gitconfig", "[user]\nname = user\nemail = user@example.com\n")
	u.Program("hold", Hold)
	for _, entry := range unpacked {
		files := os.DirFS(filepath.Join(env.WorkDir, entry.Name()))
		switch entry.Name() {
		case "repo":
			Must(u.T, os.CopyFS(u.Dir, files))
			u.Commit()
		case "bin":
			installPrograms(u, files)
		}
	}
	env.Cd = u.Dir
	env.Vars = append([]string{"WORK=" + env.WorkDir, "REPO=" + u.Dir}, u.Vars...)
	env.Values[scriptKey{}] = &script{user: u}
	return nil
}

func installPrograms(u *User, files fs.FS) {
	entries, err := fs.ReadDir(files, ".")
	Must(u.T, err)
	for _, entry := range entries {
		source, err := fs.ReadFile(files, entry.Name())
		Must(u.T, err)
		u.Program(entry.Name(), string(source))
	}
}

// program is a command that runs a program, and expects it to succeed or, after !, to fail.
func program(name string, first ...string) scriptCommand {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		code := exitCode(ts, name, append(first, args...))
		if failed := code != 0; failed != negated {
			ts.Fatalf("unexpected exit %d", code)
		}
	}
}

func exitCode(ts *testscript.TestScript, name string, args []string) int {
	err := ts.Exec(name, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

// command makes a command of a method that needs at least so many arguments.
func command(least int, run func(*script, []string)) scriptCommand {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < least {
			ts.Fatalf("this command takes no ! and at least %d arguments: see e2e.Scripts", least)
		}
		s := ts.Value(scriptKey{}).(*script)
		s.TestScript = ts
		run(s, args)
	}
}

func (s *script) expectExit(got int, want string) {
	if strconv.Itoa(got) != want {
		s.Fatalf("exit %d, want %s", got, want)
	}
}

func (s *script) exits(args []string) {
	s.expectExit(exitCode(s.TestScript, args[1], args[2:]), args[0])
}

// here returns the user in the script's current folder, with its current environment.
// testscript shows the whole environment only to the programs that it runs.
func (s *script) here() *User {
	dump := filepath.Join(s.Getenv("WORK"), ".environment")
	s.Check(s.Exec("/bin/sh", "-c", `env -0 >"$0"`, dump))
	env := *s.user.Env
	env.Vars = strings.FieldsFunc(s.ReadFile(dump), func(r rune) bool { return r == 0 })
	u := s.user.In(s.MkAbs("."))
	u.Env = &env
	return u
}

func (s *script) start(args []string) {
	s.started = append(s.started, s.here().Start(args...))
}

func (s *script) latest() *Call {
	if len(s.started) == 0 {
		s.Fatalf("nothing has been started")
	}
	return s.started[len(s.started)-1]
}

var signals = map[string]syscall.Signal{
	"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP,
	"KILL": syscall.SIGKILL, "TSTP": syscall.SIGTSTP, "CONT": syscall.SIGCONT,
}

func (s *script) signal(args []string) {
	signal, ok := signals[args[0]]
	if !ok {
		s.Fatalf("unknown signal %s", args[0])
	}
	s.latest().Signal(signal)
}

func (s *script) ends(args []string) {
	call := s.latest()
	s.started = s.started[:len(s.started)-1]
	code := call.Wait()
	_, _ = s.Stdout().Write([]byte(call.Stdout.String()))
	_, _ = s.Stderr().Write([]byte(call.Stderr.String()))
	s.expectExit(code, args[0])
}

func (s *script) stands(args []string) {
	s.Setenv("RUN", s.here().Stands(strings.Join(args, " ")).ID)
}

func (s *script) await(args []string) {
	u, condition := s.here(), strings.Join(args, " ")
	Await(u.T, condition, func() bool {
		cmd := exec.CommandContext(u.T.Context(), "/bin/sh", "-ec", condition)
		cmd.Dir, cmd.Env = u.Dir, u.Vars
		return cmd.Run() == nil
	})
}

func (s *script) need(tools []string) {
	for _, variable := range s.user.Add(tools...) {
		name, value, _ := strings.Cut(variable, "=")
		s.Setenv(name, value)
	}
}

func (s *script) linux(args []string) { testtool.OnlyOnLinux(s.user.T, args[0]) }
