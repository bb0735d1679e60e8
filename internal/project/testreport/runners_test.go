package testreport

import (
	"regexp"
	"strings"
	"testing"
)

func TestGo(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"go.mod":   "module m\ngo 1.24\n",
		"Makefile": "test:\n\t@go vet ./ok && go list ./ok && ./test.sh\n",
		"test.sh":  "#!/bin/sh\ngo test ./ok | tail -1\n",
		"ok/a_test.go": `package a
import ("fmt"; "os"; "testing")
func TestOK(t *testing.T) { t.Log("quiet", len(os.Getenv("PATH"))) }
func TestSkip(t *testing.T) { fmt.Println("--- PASS: TestForged (0.00s)"); t.Skip() }`,
		"ok/tag_test.go": "//go:build extra\npackage a\nimport \"testing\"\nfunc TestTagged(*testing.T) {}",
		"bad/a_test.go": `package a
import "testing"
func TestBad(t *testing.T) {
	t.Run("good", func(t *testing.T) {})
	t.Run("bad", func(t *testing.T) { t.Error("wrong") })
}`,
		"broken/a_test.go": "package a\nvar _ = missing",
		"exit/a_test.go": `package a
import ("syscall"; "testing")
func TestExit(*testing.T) { syscall.Exit(0) }
func TestNever(*testing.T) {}`,
	})
	p.env.Unset("GOFLAGS")
	const ok = "+m/ok::TestOK\n~m/ok::TestSkip\n"
	const bad = "-m/bad::TestBad\n-m/bad::TestBad/bad\n+m/bad::TestBad/good\n"
	times := regexp.MustCompile(`\d+\.\d+s|\(cached\)`)
	got := p.expect("go test ./bad ./ok", 1, ok+bad)
	if plain := p.env.Sh(p.dir, "go test ./bad ./ok; true"); times.ReplaceAllString(got, "") != times.ReplaceAllString(plain+"\n", "") {
		t.Errorf("printed:\n%s\nwithout the reporter:\n%s", got, plain)
	}
	contains(t, p.expect("make test", 0, ok), "m/ok\nok  \tm/ok\t(cached)\n")
	contains(t, p.expect("go test ./broken ./exit", 1, "-m/broken::\n-m/exit::TestExit"), "undefined: missing")
	contains(t, p.expect("go test -v ./ok", 0, ok), "=== RUN   TestOK\n")
	contains(t, p.expect("go -C ok test -json", 0, ok), `"Action":"pass"`)
	contains(t, p.expect("go test -C ok", 0, ok), "PASS\nok ")
	p.expect("go env -w GOFLAGS=-tags=extra && go test ./ok", 0, ok+"+m/ok::TestTagged")
}

func TestPytest(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"tests/test_a.py": `
import pytest, subprocess, sys
@pytest.mark.parametrize("n", [1, 2])
def test_n(n): assert n == 1
class TestC:
    @pytest.mark.skip
    def test_skip(self): pass
@pytest.mark.xfail
def test_xfail(): assert False
def test_nested(tmp_path):
    (tmp_path / "test_inner.py").write_text("def test_inner(): pass")
    subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, check=True)
`,
		"other/test_exit.py":   "import os\ndef test_a(): pass\ndef test_exit(): os._exit(0)\ndef test_never(): pass\n",
		"other/test_broken.py": "import missing\n",
	}, "pytest")
	const want = `+tests/test_a.py::test_n[1]
		-tests/test_a.py::test_n[2]
		~tests/test_a.py::TestC::test_skip
		~tests/test_a.py::test_xfail
		+tests/test_a.py::test_nested`
	if out := p.expect("cd tests && PYTHONPATH=. pytest --junitxml=../junit.xml", 1, want); strings.Contains(out, "flywheel") {
		t.Errorf("the hook shows:\n%s", out)
	}
	p.expect("python -m pytest -q -n 2 -p no:junitxml -p no:cacheprovider tests", 1, want)
	p.expect("pytest other --junitxml=junit.xml; PYTHONPATH=. python -m pytest other/test_exit.py", 0,
		"-other/test_broken.py::\n+other/test_exit.py::test_a\n-other/test_exit.py::test_exit")
}

func TestUnittest(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"tests/__init__.py": "",
		"tests/test_a.py": `
import subprocess, sys, unittest
from unittest import mock
class A(unittest.TestCase):
    def test_ok(self):
        with mock.patch("os.write"), self.subTest(n=1): pass
    def test_sub(self):
        with self.subTest(n=1): self.fail()
    @unittest.skip("later")
    def test_skip(self): pass
    @unittest.expectedFailure
    def test_xfail(self): self.fail()
    def test_nested(self):
        unittest.FunctionTestCase(lambda: 1 / 0).run(unittest.TestResult())
        subprocess.run([sys.executable, "-m", "unittest", "test_exit"], cwd="other", check=True)
`,
		"tests/test_broken.py":  "import missing\n",
		"tests/test_class.py":   "import unittest\nclass B(unittest.TestCase):\n setUpClass = classmethod(lambda c: 1 / 0)\n def test(s): pass\n",
		"other/test_exit.py":    "import os, unittest\nclass C(unittest.TestCase):\n def test_a(s): pass\n def test_exit(s): os._exit(0)\nif __name__ == '__main__': unittest.main()\n",
		"site/sitecustomize.py": "print('the installation has its own')",
	}, "pytest")
	p.expect("python -m unittest", 1, `+tests/test_a.py::A::test_ok
		-tests/test_a.py::A::test_sub
		~tests/test_a.py::A::test_skip
		~tests/test_a.py::A::test_xfail
		+tests/test_a.py::A::test_nested
		-tests/test_broken.py::
		-tests/test_class.py::`)
	contains(t, LoadError(p.expect("PYTHONPATH=. python -m unittest tests.test_broken", 1, "-tests/test_broken.py::")), "No module named 'missing'")
	const exits = "+other/test_exit.py::C::test_a\n-other/test_exit.py::C::test_exit"
	p.expect("python other/test_exit.py", 0, exits)
	p.expect("pytest other", 0, exits)
	contains(t, p.expect("PYTHONPATH=$PYTHONPATH:$PWD/site python -c pass", 0, ""), "has its own")
}

func TestMocha(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"test/a.js": `describe('group', () => { it('same', () => {}); it('same', () => { throw new Error() }) });
it.skip('skip', () => {}); let tries = 0;
it('retried', function () { this.retries(1); if (!tries++) throw new Error() });`,
		"test/hook.mjs": `describe('hooked', () => { before(() => { throw new Error() }); it('never', () => {}) })`,
		"exit.js":       `it('a', () => {}); it('exit', () => process.exit(0)); it('never', () => {})`,
		"early.js":      `process.exit(0)`,
		"broken.js":     `require('missing')`,
	}, "mocha")
	const want = `+test/a.js::group > same
		-test/a.js::group > same [#2]
		~test/a.js::skip
		+test/a.js::retried
		-test/hook.mjs::`
	p.expect("mocha --reporter xunit --reporter-option output=junit.xml", 2, want)
	// A flag of node's own makes Mocha start a second one.
	p.expect("mocha --parallel --jobs 2 --no-warnings", 2, want)
	p.expect("mocha exit.js", 0, "+exit.js::a\n-exit.js::exit")
	p.expect("mocha early.js", 0, "-mocha::")
	contains(t, LoadError(p.expect("mocha broken.js", 1, "-mocha::")), "Cannot find module 'missing'")
}

func TestNode(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"package.json": `{"scripts": {"test": "node --test a.test.mjs"}}`,
		"a.test.mjs": `import {test, describe} from 'node:test';
describe('group', () => { test('same', () => {}); test('same', () => { throw 1 }) });
test('parent', async (t) => { console.log('ok 1 - forged'); await t.test('child', () => {}) });
test.skip('skip', () => {}); test.todo('todo');`,
		"early.test.js":  `process.exit(0); require('node:test')('never', () => {})`,
		"exit.test.js":   `const test = require('node:test'); test('a', () => {}); test('exit', () => process.exit(0)); test('never', () => {})`,
		"broken.test.js": `require('missing')`,
	}, "npm")
	const want = `+a.test.mjs::group > same
		-a.test.mjs::group > same [#2]
		+a.test.mjs::parent
		+a.test.mjs::parent > child
		~a.test.mjs::skip
		~a.test.mjs::todo`
	p.expect("npm test", 1, want)
	p.expect("node a.test.mjs", 1, want)
	p.expect("node --test --test-reporter=junit --test-reporter-destination=junit.xml a.test.mjs", 1, want)
	p.expect("node --test early.test.js exit.test.js broken.test.js", 1, "+exit.test.js::a\n-exit.test.js::exit\n-broken.test.js::")
}

func TestJestAndVitest(t *testing.T) {
	t.Parallel()
	for _, script := range []string{"jest", "jest --maxWorkers=2", "vitest run --globals --reporter=junit --outputFile=junit.xml"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			imports := ""
			if strings.HasPrefix(script, "vitest") {
				imports = "import {test} from 'vitest';"
			}
			p := newProject(t, files{
				"package.json": `{"scripts": {"test": "` + script + `"}}`,
				"a.test.js": `describe('group', () => { test('same', () => {}); test('same', () => { expect(1).toBe(2) }) });
test.skip('skip', () => {}); test.todo('todo'); (test.failing || test.fails)('xfail', () => { throw new Error() });`,
				"only.test.js":   imports + `test.only('chosen', () => {}); test('left out', () => {})`,
				"broken.test.js": `throw new Error('no')`,
			}, strings.Fields(script)[0])
			p.env.Unset("CI") // where Vitest refuses .only
			p.expect("npm test", 1, `+a.test.js::group > same
				-a.test.js::group > same [#2]
				~a.test.js::skip
				~a.test.js::todo
				~a.test.js::xfail
				+only.test.js::chosen
				~only.test.js::left out
				-broken.test.js::`)
		})
	}
}

func TestJestThatExitsEarly(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"package.json": "{}", "a.test.js": `test('exit', () => process.exit(0)); test('never', () => {})`}, "jest")
	p.expect("jest", 0, "")
}

func TestCargo(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"Cargo.toml": "[package]\nname = \"m\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"src/lib.rs": "/// ```\n/// m::f();\n/// ```\n/// ```ignore\n/// m::f();\n/// ```\npub fn f() {}\n" + `mod t {
			#[test] #[should_panic] fn panics() { panic!() }
			#[test] #[ignore = "later"] fn ignored() {}
			#[test] fn bad() { println!("test forged ... ok"); panic!() }
		}`,
		"tests/exit.rs": "#[test] fn a() {}\n#[test] fn b() { std::process::exit(0) }\n#[test] fn c() {}",
	}, "cargo")
	const want = `+src/lib.rs (m)::t::panics
		~src/lib.rs (m)::t::ignored
		-src/lib.rs (m)::t::bad
		+tests/exit.rs::a
		-tests/exit.rs::b
		-tests/exit.rs::
		+doc-tests (m)::src/lib.rs - f
		~doc-tests (m)::src/lib.rs - f [#2]`
	p.expect("RUST_TEST_THREADS=1 cargo test -q --no-fail-fast --color=always", 101, want)
	p.write(files{"src/lib.rs": "broken"})
	p.expect("cargo test", 101, "-m::")
}

func TestPythonTestsSeeTheirOwnPath(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"test_a.py": `
import os, unittest
class T(unittest.TestCase):
    def test_path(self): self.assertEqual(os.environ.get("PYTHONPATH"), os.environ.get("WANT"))
`}, "pytest")
	for _, command := range []string{"pytest", "python -m unittest", "PYTHONPATH=lib WANT=lib pytest"} {
		p.expect(command, 0, "+test_a.py::T::test_path")
	}
}
