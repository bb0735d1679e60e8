package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// byRound is a worker that saves its brief and runs one script a round.
func byRound(scripts ...string) string {
	worker := "cat >$OUT/brief$FLYWHEEL_ROUND\ncase $FLYWHEEL_ROUND in\n"
	for i, script := range scripts {
		worker += fmt.Sprintf("%d) %s\n;;\n", i+1, script)
	}
	return worker + "esac"
}

func TestProtectedFiles(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ glob, change, says string }{
		"changed":          {"spec/**", "echo x >>spec/a/one.md", "spec/a/one.md was modified"},
		"added":            {"spec", "touch spec/new", "spec/new was added"},
		"deleted":          {"*.md", "rm spec/a/one.md", "spec/a/one.md was deleted"},
		"in a commit":      {"./spec/", "echo x >>spec/a/one.md; " + gitAsUser + " commit -qam x", "spec/a/one.md was modified"},
		"ignored":          {".env", "echo x >>.env", ".env was modified"},
		"hidden by ignore": {"spec/**", "touch spec/conftest.py; echo conftest.py >>.gitignore", "spec/conftest.py was added"},
		"another file":     {"spec/**", "touch special; echo x >>.env", ""},
		"changed back":     {"spec/**", "rm -r spec; git checkout -q spec", ""},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.write("spec/a/one.md", "one\n")
			u.write(".gitignore", ".env\n")
			u.write(".env", "mine\n")
			u.commit()
			run := u.start("run", "Do it", "--max-rounds", "2", "--protect", c.glob, "--agent-cmd", byRound(c.change+"; answer complete", "answer continue"))
			if c.says == "" {
				run.exits(0)
				u.stands("completed protected 1")
				return
			}
			run.exits(4)
			contains(t, u.note("brief2"), c.says, "Put them back")
		})
	}
}

func TestAHiddenCheckStaysHidden(t *testing.T) {
	u := newUser(t)
	const hidden = "echo secret-output; test -e general # secret-command"
	run := u.fw(0, "run", "Do it", "--hidden-check", hidden, "--reviewer-cmd", "cat >$OUT/review; answer achieved",
		"--agent-cmd", byRound("answer complete", "touch general; answer complete"))
	u.stands("completed hidden-checks,reviewer 2")
	contains(t, u.note("brief2"), "a hidden check fails", "not only for the visible tests")
	receipt := u.fw(0, "receipt").says(fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(hidden)))).output()
	lacks(t, u.note("brief1")+u.note("brief2")+u.note("review")+receipt+run.output()+u.fw(0, "log", "--json").output(), "secret-")
}

func TestScoresAndTheirTargets(t *testing.T) {
	u := newUser(t)
	u.write("notes", "TODO\nTODO\n")
	u.fw(0, "run", "Do it", "--score", "grep -c TODO notes", "--target", "<=0", "--score", "echo took 3s; wc -l <notes", "--target", ">= 1",
		"--agent-cmd", byRound("echo TODO >notes; answer complete", "echo done >notes; answer complete"))
	u.stands("completed score 2")
	contains(t, u.note("brief2"), "gave 1, and the target is <=0")

	u.fw(4, "run", "Do it", "--max-rounds", "1", "--score", "echo crashed at line 99; exit 2", "--target", ">=90", "--agent-cmd", "answer complete").says("gave no score")
	for says, flags := range map[string][]string{
		"needs one --target":   {"--score", "echo 1"},
		"such as '>=90'":       {"--score", "echo 1", "--target", "90"},
		"something to measure": {"--ratchet"},
		"not a valid glob":     {"--protect", "[a"},
	} {
		u.fw(2, append([]string{"run", "Do it", "--agent-cmd", "true"}, flags...)...).says(says)
	}
}

const coverage = `go test -coverprofile=$OUT/cover . >/dev/null && go tool cover -func=$OUT/cover`

func TestTheRatchetTakesARealPackageToFullCoverage(t *testing.T) {
	u := newUser(t)
	u.copyGoPackage("container/ring")
	u.sh("mv ring_test.go $OUT/real_test.go")
	const start = "package ring\n\nimport \"testing\"\n\n"
	u.write("first_test.go", start+"func TestFirst(t *testing.T) { New(2).Len() }\n")
	u.commit()
	u.sh("echo staged >mine && git add mine && echo loose >>README")
	const commit = "git add *.go; " + gitAsUser + " commit -qm round-$FLYWHEEL_ROUND -- *.go"

	u.fw(0, "run", "Reach 100% coverage", "--score", coverage, "--target", ">=100", "--ratchet", "--agent-cmd", byRound(
		`printf '`+start+`func TestSecond(t *testing.T) { New(3).Unlink(1) }\n' >second_test.go; `+commit+`; answer continue`,
		`printf 'package ring\n\nfunc Untested(n int) int { n++; n++; return n }\n' >extra.go; `+commit+`; answer continue`,
		`cp $OUT/real_test.go .; printf '`+start+`func TestEdges(t *testing.T) { new(Ring).Next(); new(Ring).Prev(); new(Ring).Move(1) }\n' >edge_test.go; answer complete`,
	)).says("rolled back", "the score went from", "flywheel restore "+u.status().ID+" --round 2")

	contains(t, strings.Join(u.status().VerifiedBy, ","), "score")
	equal(t, "commits", u.sh("git log --format=%s"), "round-1\nwork\nwork")
	equal(t, "changes", u.sh("git status --porcelain"), "M README\nA  mine\n?? edge_test.go\n?? real_test.go")
	contains(t, u.note("brief3"), "did round 2", "it was undone", "the score went from")
	equal(t, "the undone commit", u.sh("git log -1 --format=%s refs/flywheel/"+u.status().ID+"/2^"), "round-2")

	undo := u.fw(0, "restore", "--round", "2").output()
	u.sh("test -e extra.go && test ! -e real_test.go")
	_, command, _ := strings.Cut(undo, "To undo that: ")
	u.sh(strings.Split(command, "\n")[0] + " && test ! -e extra.go && test -e real_test.go")
}

func (u *user) goProject(tests string) {
	u.write("go.mod", "module example.com/p\n\ngo 1.26\n")
	u.write("p.go", "package p\n\nconst A = 1\nconst B = 0\n")
	u.write("p_test.go", "package p\n\nimport (\n\"os\"\n\"testing\"\n)\n\nvar _ = os.Args\n"+
		"func TestA(t *testing.T) { if A != 1 { t.Fail() } }\nfunc TestB(t *testing.T) { if B != 2 { t.Fail() } }\n"+tests)
	u.commit()
}

func TestARegressionIsNamedAndOnlyTheRatchetUndoesIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ change, flag, says, left string }{
		"named":        {"A = 5", "--json", "0 of 2 pass; newly failing: TestA", "A = 5"},
		"undone":       {"A = 5", "--ratchet", "newly failing: TestA", "A = 1"},
		"broken build": {"A = = 1", "--ratchet", "it was undone", "A = 1"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.goProject("")
			u.fw(4, "run", "Do it", "--max-rounds", "2", c.flag, "--agent-cmd", byRound(replaceIn("p.go", "A = 1", c.change)+"; answer continue", "answer continue"))
			contains(t, u.note("brief1"), "1 of 2 pass; failing: TestB")
			contains(t, u.note("brief2"), c.says)
			contains(t, u.sh("cat p.go"), c.left)
		})
	}
}

func TestAFlakyTestCausesNoRollback(t *testing.T) {
	u := newUser(t)
	u.goProject(`func TestFlaky(t *testing.T) { if os.Remove(os.Getenv("OUT")+"/flake") == nil { t.Fail() } }`)
	u.fw(4, "run", "Do it", "--max-rounds", "1", "--ratchet", "--check", "go test -count=1 .",
		"--agent-cmd", "touch work $OUT/flake; answer continue").says("newly failing: TestFlaky", "trying again")
	u.sh("test -e work")
}

func TestAResumeTakesANewBase(t *testing.T) {
	u := newUser(t)
	u.fw(4, "run", "Do it", "--max-rounds", "1", "--ratchet", "--score", "cat n", "--target", ">=9",
		"--agent-cmd", byRound("echo 5 >n; answer continue", "echo 1 >n; answer continue"))
	u.sh("echo 3 >n; touch mine")
	u.fw(4, "resume", "--max-rounds", "2").says("from 3 to 1")
	equal(t, "the files", u.sh("cat n mine"), "3")
}

func TestARateLimitKeepsThePersonsChangesButNotTheWorkers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ meanwhile, left string }{
		"a person's commit": {"touch mine; git add mine; " + gitAsUser + " commit -qm mine", "README\nhalf\nmine\nn\nmine"},
		"nothing":           {"true", "README\nn\nwork"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.sh("echo 5 >n")
			run := u.start("run", "Do it", "--max-rounds", "1", "--max-wait", "1ms", "--ratchet", "--score", "cat n", "--target", ">=9",
				"--agent-cmd", "if [ ! -e half ]; then touch half; exit 75; fi; echo 1 >n; answer continue")
			run.exits(4).says("wait-limit")
			u.sh(c.meanwhile)
			u.fw(4, "resume", "--max-wait", "1h").says("from 5 to 1")
			equal(t, "the checkout", u.sh("ls; git log -1 --format=%s"), c.left)
		})
	}
}

func TestAKillDuringARollbackLosesNothing(t *testing.T) {
	t.Parallel()
	for _, at := range []string{"read-tree", "checkout-index", "--pathspec-file-nul", "--create-reflog"} {
		t.Run(at, func(t *testing.T) {
			u := newUser(t)
			u.sh("echo 5 >n; echo old >shared")
			u.commit()
			// This git stops at one of the rollback's commands, once.
			git, err := os.Readlink(filepath.Join(u.Bin, "git"))
			must(t, err)
			must(t, os.Remove(filepath.Join(u.Bin, "git")))
			must(t, os.WriteFile(filepath.Join(u.Bin, "git"), fmt.Appendf(nil,
				"#!/bin/sh\ncase \" $* \" in *' %s '*) if rm $OUT/armed 2>/dev/null; then %s; fi;; esac\nexec %s \"$@\"\n", at, hold, git), 0o755))

			run := u.start("run", "Do it", "--max-rounds", "2", "--ratchet", "--score", "cat n; [ $(cat n) = 5 ] || touch $OUT/armed; true", "--target", ">=9",
				"--agent-cmd", byRound("echo 1 >n; echo tried >new; echo tried >shared; git add .; "+gitAsUser+" commit -qm tried; answer continue", "answer continue"))
			u.awaitNote("held")
			must(t, run.cmd.Process.Kill())
			run.exits(-1)
			u.release()
			u.sh("echo by the user >shared")

			u.fw(4, "resume")
			equal(t, "the files", u.sh("cat n shared; git status --porcelain; git log -1 --format=%s"), "5\nby the user\n M shared\nwork")
			u.fw(0, "restore", "--round", "1")
			equal(t, "the undone work", u.sh("cat n new shared"), "1\ntried\ntried")
		})
	}
}

func TestAReceiptVerifiesInAFreshClone(t *testing.T) {
	u := newUser(t)
	u.goProject("")
	u.write("deep/er/file", "text\n")
	u.fw(0, "run", "Mend it", "--score", "cat $OUT/score || echo 7", "--target", ">=7", "--hidden-check", "true",
		"--reviewer-cmd", "answer achieved", "--agent-cmd", replaceIn("p.go", "B = 0", "B = 2")+"; answer complete")
	u.commit()
	u.sh("flywheel receipt >$OUT/receipt.json && git clone -q file://$PWD $OUT/clone && rm -r $FLYWHEEL_HOME")
	var receipt struct {
		Objective, Tree string
		Rounds          int
		Gates           []struct{ Gate, Command, Result, Baseline string }
		Verdict         struct{ Achieved bool }
	}
	must(t, json.Unmarshal([]byte(u.note("receipt.json")), &receipt))
	equal(t, "tree", receipt.Tree, u.sh("git rev-parse HEAD^{tree}"))
	equal(t, "the receipt", fmt.Sprint(receipt.Objective, receipt.Rounds, receipt.Verdict, receipt.Gates[0]), "Mend it1 {true} {checks go test ./... passed failed}")

	clone := u.in(filepath.Join(u.out, "clone"))
	clone.sh("cp ../receipt.json .")
	clone.fw(0, "verify", "receipt.json").says("holds")
	equal(t, "what verify leaves", clone.sh("git for-each-ref refs/flywheel; ls $FLYWHEEL_HOME 2>/dev/null; true"), "")

	clone.sh("echo 6 >$OUT/score")
	clone.fw(3, "verify", "receipt.json").says("score failed", "gave 6")
	clone.sh("rm $OUT/score README; touch deep/new; " + replaceIn("p.go", "B = 2", "B = 3"))
	clone.fw(3, "verify", "receipt.json").says("README is missing", "deep/new is not in the receipt", "p.go differs", "checks failed", "TestB")
	clone.fw(2, "verify", "go.mod").says("not a receipt")
}

func TestARollbackLeavesGitAsItWas(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ work, says string }{
		"all committed":      {"echo bad >f; git add -A; " + gitAsUser + " commit -qm bad", "to bring its commits back: git merge "},
		"a merge half done":  {gitAsUser + " stash -q; " + gitAsUser + " merge other; true", "rolled back"},
		"a rebase half done": {gitAsUser + " stash -q; " + gitAsUser + " rebase other; true", "rolled back"},
		"another branch":     {"git checkout -qf other", "gone to branch other"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.sh("git checkout -qb other; echo other >f")
			u.commit()
			u.sh("git checkout -q main; echo ok >f")
			u.commit()
			u.sh("echo staged >README; touch new; git add .; echo loose >README")
			const own = "git status; git diff; git diff --cached; git rev-parse HEAD other"
			before := u.sh(own)
			u.fw(4, "run", "Do it", "--max-rounds", "1", "--ratchet", "--check", `[ "$(cat f)" = ok ]`, "--agent-cmd", c.work+"; answer continue").says(c.says)
			equal(t, "the checkout", u.sh(own), before)
		})
	}
}

func TestAnInterruptedRoundStillFacesTheRatchet(t *testing.T) {
	u := newUser(t)
	u.sh("echo 5 >n")
	run := u.start("run", "Do it", "--max-rounds", "2", "--ratchet", "--score", "cat n", "--target", ">=9",
		"--agent-cmd", byRound("echo 1 >n; "+hold, "answer continue"))
	u.awaitNote("held")
	u.fw(0, "pause", "--now")
	run.exits(5)
	u.fw(4, "resume")
	equal(t, "the score", u.sh("cat n"), "5")
}
