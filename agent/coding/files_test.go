package coding

import (
	"context"
	"errors"
	"os"
	"runtime"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	b := newBench(t)
	b.put("d/f", bom+"one\r\n\nthr\xffee")
	b.put("d/sub/empty", "")
	b.put("bin", "a\x00b")
	b.gives("read", args{"path": "d/f"}, "1\tone\n2\t\n3\tthr?ee")
	b.gives("read", args{"path": "d/f", "offset": 2, "limit": 1}, "2\t\n[There is more: read on with offset 3.]")
	b.gives("read", args{"path": "d/f", "offset": 3, "limit": 1}, "3\tthr?ee")
	b.gives("read", args{"path": "d"}, "f\nsub/")
	b.gives("read", args{"path": "d/sub/empty"}, "(empty)")
	b.fails("read", args{"path": "d/f", "offset": 4}, "ends at line 3")
	b.fails("read", args{"path": "d/f", "limit": -1}, "negative")
	b.fails("read", args{"path": "bin"}, "not a UTF-8 text file")
	b.fails("read", args{"path": "nope"}, "glob")
}

func TestHugeFilesTakeLittleMemory(t *testing.T) {
	b := newBench(t)
	b.put("huge", strings.Repeat("x", 64<<20)+"\n"+strings.Repeat("a line of some length, to fill a page\n", 5000))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	out := b.ok("read", args{"path": "huge", "limit": 1e6})
	runtime.ReadMemStats(&after)
	if len(out) > maxOutput+100 || !strings.Contains(out, "more bytes in this line]\n2\ta line") || !strings.Contains(out, "read on with offset") {
		t.Errorf("%d bytes, ending %q", len(out), out[len(out)-100:])
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > 4<<20 {
		t.Errorf("allocated %d bytes", used)
	}
	b.fails("edit", args{"path": "huge", "old": "a", "new": "b"}, "too big")
}

func TestWriteAndEditKeepModeAndLinks(t *testing.T) {
	b := newBench(t)
	b.ok("write", args{"path": "a/b/run", "content": "one"})
	b.sh(`chmod 777 a/b/run && ln -s "$PWD/a/b/run" abs && ln -s a/b rel && ln -s "$PWD/new/file" dangling && ln -s "$PWD" ../alias`)
	b.ok("write", args{"path": "abs", "content": "two"})
	b.gives("edit", args{"path": b.dir + "/rel/run", "old": "two", "new": "three"}, "Edited a/b/run at line 1.")
	b.gives("read", args{"path": b.dir + "/../alias/abs"}, "1\tthree")
	b.ok("write", args{"path": "dangling", "content": "made"})
	if got := b.sh("test -L abs && cat new/file && ls -A a/b && ls -l a/b/run | cut -c1-10"); got != "maderun\n-rwxrwxrwx" {
		t.Errorf("got %q", got)
	}
	b.fails("write", args{"path": "a", "content": ""}, "is a folder")
	b.fails("write", args{"path": "abs/x", "content": ""}, "not a directory")
}

func TestFileToolsStayInside(t *testing.T) {
	b := newBench(t)
	b.sh(`mkdir ../out && echo private > ../out/f && ln -s ../out dir && ln -s "$PWD/../out/f" link &&
		ln -s ../out/new dangling && ln -s loop loop && mkfifo pipe`)
	for path, want := range map[string]string{
		"../out/f": "outside", b.dir + "/../out/f": "outside", "dir/f": "outside", "link": "outside",
		"dangling": "outside", "dir/x/y": "outside", "pipe": "pipe", "loop": "symbolic links",
	} {
		b.fails("read", args{"path": path}, want)
		b.fails("write", args{"path": path, "content": "x"}, want)
		b.fails("edit", args{"path": path, "old": "private", "new": "x"}, want)
		b.fails("grep", args{"path": path, "pattern": "."}, want)
		b.fails("glob", args{"path": path, "pattern": "*"}, want)
	}
	b.gives("grep", args{"pattern": "private"}, nothing)
	b.gives("glob", args{"pattern": "**/f"}, nothing)
	b.sh("ln ../out/f hard")
	b.ok("write", args{"path": "hard", "content": "x"})
	if got := b.sh("ls ../out; cat ../out/f"); got != "f\nprivate" {
		t.Errorf("outside is now %q", got)
	}
}

func TestSearch(t *testing.T) {
	b := newBench(t)
	for _, name := range strings.Fields("a.go src/b.go src/c.txt src/x.log kept.log deps/p/d.go deps/p/q/e.go nested/n.go nested/skip.go") {
		b.put(name, "first\r\nNeedle\r\n")
	}
	b.put("bin", "Needle\x00")
	b.put(".gitignore", "*.log\ndeps/\n")
	b.put("nested/.gitignore", "skip.go\n")
	b.sh("git init -q && git add -f kept.log && git init -q nested && git config core.fsmonitor 'touch ran'")
	b.gives("glob", args{"pattern": "**/*.{go,log}"}, "a.go\nkept.log\nnested/n.go\nsrc/b.go")
	b.gives("glob", args{"pattern": "./*.go"}, "a.go")
	b.gives("glob", args{"pattern": "*", "path": "src"}, "src/b.go\nsrc/c.txt")
	b.gives("glob", args{"pattern": b.dir + "/src/*.go"}, "src/b.go")
	b.gives("glob", args{"pattern": "**/HEAD"}, nothing)
	b.gives("glob", args{"pattern": "**", "path": "deps"}, "deps/p/d.go\ndeps/p/q/e.go")
	b.gives("glob", args{"pattern": "**", "path": "deps/p"}, "deps/p/d.go\ndeps/p/q/e.go")
	b.gives("grep", args{"pattern": "(?i)^needle$", "glob": "*.go"}, "a.go:2:Needle\nnested/n.go:2:Needle\nsrc/b.go:2:Needle")
	b.gives("grep", args{"pattern": "Needle", "path": "src/x.log"}, "src/x.log:2:Needle")
	b.gives("grep", args{"pattern": "Needle", "glob": "bin"}, nothing)
	b.fails("grep", args{"pattern": "f("}, "literally")
	b.fails("glob", args{"pattern": "[a"}, "not a valid glob")
	if _, err := os.Stat(b.dir + "/ran"); err == nil {
		t.Error("a search ran a program from the repository's settings")
	}
}

func TestSearchIsBoundedAndCancellable(t *testing.T) {
	b := newBench(t)
	b.put("f", strings.Repeat("é", 1e5)+"needle"+strings.Repeat("é", 1e5)+strings.Repeat("\nneedle", 1000))
	lines := strings.Split(b.ok("grep", args{"pattern": "needle"}), "\n")
	if len(lines) != maxMatches+1 || lines[maxMatches] != narrow || len(lines[0]) > 2*maxShown || !strings.Contains(lines[0], "éneedleé") {
		t.Errorf("%d lines, the first %q", len(lines), lines[0])
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for name, a := range map[string]args{"grep": {"pattern": "f"}, "glob": {"pattern": "f"}, "read": {"path": "f"}} {
		if _, err := b.call(ctx, name, a); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
