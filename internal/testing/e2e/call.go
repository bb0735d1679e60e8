package e2e

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
)

// A Call is one invocation of the program.
type Call struct {
	T              testing.TB
	Cmd            *exec.Cmd
	Stdout, Stderr Buffer
}

// Buffer collects output, and can be read while the program writes to it.
type Buffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (s *Buffer) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.b.Write(p)
}

func (s *Buffer) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.b.String()
}

// Command prepares a call, for a test to adjust before it starts.
func (u *User) Command(args ...string) *Call {
	c := &Call{T: u.T, Cmd: exec.CommandContext(u.T.Context(), filepath.Join(u.Bin, "flywheel"), args...)}
	c.Cmd.Dir, c.Cmd.Env, c.Cmd.Stdout, c.Cmd.Stderr = u.Dir, u.Vars, &c.Stdout, &c.Stderr
	c.Cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: u.credential}
	return c
}

// Start starts the program.
func (c *Call) Start() *Call {
	c.T.Helper()
	Must(c.T, c.Cmd.Start())
	return c
}

// Start starts the program and does not wait for it.
func (u *User) Start(args ...string) *Call { return u.Command(args...).Start() }

// Flywheel runs the program to its end, and expects an exit code.
func (u *User) Flywheel(code int, args ...string) *Call {
	u.T.Helper()
	return u.Start(args...).Exits(code)
}

// Wait waits for the program to end, if it has not, and returns its exit code.
func (c *Call) Wait() int {
	_ = c.Cmd.Wait() // the code says as much
	return c.Cmd.ProcessState.ExitCode()
}

// Exits waits for the program to end, and expects an exit code.
func (c *Call) Exits(code int) *Call {
	c.T.Helper()
	if got := c.Wait(); got != code {
		c.T.Fatalf("%q: exit %d, want %d\n%s", c.Cmd.Args[1:], got, code, c.Output())
	}
	return c
}

// Signal signals the program's process group, as a terminal does.
func (c *Call) Signal(sig syscall.Signal) *Call {
	c.T.Helper()
	Must(c.T, syscall.Kill(-c.Cmd.Process.Pid, sig))
	return c
}

// Output returns standard error and then standard output.
func (c *Call) Output() string { return c.Stderr.String() + c.Stdout.String() }

// Says expects each part in the output.
func (c *Call) Says(parts ...string) *Call {
	c.T.Helper()
	Contains(c.T, c.Output(), parts...)
	return c
}
