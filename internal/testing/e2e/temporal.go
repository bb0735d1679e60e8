package e2e

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flywheel-loop/flywheel/internal/testing/testtool"
)

// Launch starts another program than flywheel, with some more variables. It is ended with the test.
func (u *User) Launch(path string, vars []string, args ...string) *Call {
	c := u.Command()
	c.Cmd.Path, c.Cmd.Args, c.Cmd.Env = path, append([]string{path}, args...), slices.Concat(u.Vars, vars)
	c.Start()
	u.T.Cleanup(func() {
		c.Wait() // the test's context has killed it
		if u.T.Failed() && slices.Contains([]string{"worker", "server"}, args[0]) {
			u.T.Logf("%s %s:\n%s", args[0], vars, c.Output())
		}
	})
	return c
}

// StartTemporal gives the user Temporal's development server, which listens on loopback only and asks
// nobody for its latest version. A second call starts it again, with the same address and data.
func (u *User) StartTemporal(flags ...string) *Call {
	testtool.Need(u.T, "temporal")
	if u.Get("TEMPORAL_ADDRESS") == "" {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		Must(u.T, err)
		u.Set(fmt.Sprint("TEMPORAL_ADDRESS=", free.Addr()))
		Must(u.T, free.Close())
	}
	_, port, _ := strings.Cut(u.Get("TEMPORAL_ADDRESS"), ":")
	args := []string{
		"server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port,
		"--db-filename", filepath.Join(u.Out, "temporal.db"), "--sqlite-pragma", "journal_mode=wal", "--sqlite-pragma", "synchronous=off",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false", "--log-level", "error",
	}
	server := u.Launch(testtool.Path("temporal"), nil, append(args, flags...)...)
	Await(u.T, "the server", func() bool { return strings.Contains(server.Stdout.String(), ":"+port) })
	return server
}
