package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestThreeWorktreesAtOnceEachEndOnABranchThatMerges(t *testing.T) {
	u := newUser(t)
	u.write(".gitignore", ".env\n")
	u.commit()
	u.write(".env", "mine\n")
	var runs []*call
	for i := range 3 {
		runs = append(runs, u.start("run", "Do it", "--worktree", "--check", "test -e .env", "--reviewer-cmd", "answer achieved", "--agent-cmd",
			fmt.Sprintf("echo >$OUT/began%d; %s; echo spoilt >.env; rm .gitignore; git checkout -q .gitignore; touch file%[1]d; answer complete", i, hold)))
	}
	for i := range runs {
		u.awaitNote(fmt.Sprint("began", i))
	}
	u.sh("echo committed >>README")
	u.commit()
	u.sh("echo loose >>README")
	equal(t, "a run, seen from the main checkout", u.status().State, "active")
	u.release()

	for _, run := range runs {
		merge := regexp.MustCompile(`git (merge flywheel/\w+)`).FindStringSubmatch(run.exits(0).output())
		u.sh(gitAsUser + " " + merge[1])
	}
	equal(t, "the checkout", u.sh("git status --porcelain; git ls-files; cat .env"), "M README\n.gitignore\nREADME\nfile0\nfile1\nfile2\nmine")
	u.fw(0, "receipt")
	u.sh("mv .git/worktrees/$(ls .git/worktrees | head -n 1) $OUT")
	u.fw(0, "prune", "--older-than", "0", "--yes")
	equal(t, "worktrees and branches", u.sh("git worktree list | grep -c ''; git branch | grep -c flywheel/"), "1\n3")
}

func TestAWorktreeTakesItsPlanAndSetUpAndResumes(t *testing.T) {
	u := newUser(t)
	u.write(".gitignore", "deps\nbig\n")
	u.write("sub/file", "")
	u.commit()
	u.write("sub/big", "")
	u.write("sub/TODO.md", fiveTasks)
	sub := u.in(u.dir + "/sub")
	sub.fw(2, "run", "x", "--worktree", "--setup", "echo no luck; exit 1", "--agent-cmd", "true").says("no luck")
	sub.fw(2, "run", "x", "--worktree", "--check", "no-such-runner", "--agent-cmd", "true")
	equal(t, "what refused runs leave", u.sh("git worktree list | grep -c ''; git branch"), "1\n* main")

	const ready = "test -e deps && test ! -e big"
	sub.fw(4, "run", "--worktree", "--plan", "TODO.md", "--setup", "ls $FLYWHEEL_WORKSPACE/big >deps", "--max-rounds", "2",
		"--agent-cmd", ready+" || exit; "+tickNext, "--reviewer-cmd", ready+" && answer achieved").says("The plan is not committed")
	sub.fw(0, "resume", "--max-rounds", "9").says("move it aside before you merge")
	branch := "flywheel/" + sub.stands("completed plan,reviewer 5").ID
	equal(t, "commits", u.sh("git log --format=%s main.."+branch), "all done\ndid round 4\ndid round 3\ndid round 2\ndid round 1")
	equal(t, "the user's plan", u.sh("cat sub/TODO.md"), strings.TrimSpace(fiveTasks))
}

func TestAWorktreesChecksJudgeTheWorktree(t *testing.T) {
	t.Parallel()
	// Modelled on what pip leaves of an editable install, in either of its forms, and a launcher.
	const venv = `python3 -m venv --without-pip $V; site=$(echo $V/lib/*/site-packages); echo $PWD/src >$site/calc.pth
		printf '#!%s\nimport calc; assert calc.add(2, 3) == 5\n' $V/bin/python >$V/bin/try; chmod +x $V/bin/try`
	const hook = `; echo 'import __editable__finder' >$site/calc.pth
		echo "import os, sys; M = {'calc': '$PWD/src/calc'}; sys.path.append(os.path.dirname(M['calc']))" >$site/__editable__finder.py`
	for name, c := range map[string]struct{ before, active, check string }{
		"its own environment":   {"V=$PWD/.venv; " + venv, "", ".venv/bin/try"},
		"an active environment": {"V=$OUT/env; " + venv, "env", "$OUT/env/bin/try"},
		"an import hook":        {"V=$OUT/env; " + venv + hook, "env", "$OUT/env/bin/try"},
		"a path in the command": {"", "", "cd DIR && grep -qF 'a + b' src/calc.py && test -e DIR/../out"},
	} {
		t.Run(name, func(t *testing.T) {
			u := pytestSample.open(t, pytestSample.fix+"; mkdir src; mv calc.py src; echo .venv >>.gitignore; "+c.before)
			if c.active != "" {
				u.Set("VIRTUAL_ENV=" + u.out + "/" + c.active)
			}
			u.fw(0, "run", "Do it", "--worktree", "--check", strings.ReplaceAll(c.check, "DIR", u.dir), "--agent-cmd",
				byRound("swap src/calc.py + '*'; answer complete", "git checkout main src; touch more; answer complete"))
			contains(t, u.note("brief2"), "checks failed")
			equal(t, "rounds", u.status().Rounds, 2)
			u.fw(0, "receipt").says(`"command": "` + strings.ReplaceAll(c.check, "DIR", u.dir) + `"`)
		})
	}
}

func TestCommitTellsOfAFailingHookAndSkipsNone(t *testing.T) {
	u := newUser(t)
	u.write(".gitignore", ".env\n")
	u.fw(2, "run", "Do it", "--commit", "--agent-cmd", "true").says("needs a clean tree", ".gitignore")
	u.commit()
	u.write(".env", "mine\n")
	u.write(".git/hooks/pre-commit", "#!/bin/sh\nif grep -q ugly work; then echo too ugly; exit 1; fi\necho formatted >>work; git add work\n")
	u.sh("chmod +x .git/hooks/pre-commit; git config user.name Ada; git config user.email ada@example.com")

	u.fw(0, "run", "Do it", "--commit", "--check", "cat work >$OUT/checked; true", "--agent-cmd",
		byRound("echo ugly >work; answer complete", "echo fine >work; rm .gitignore; answer complete"))
	u.stands("completed checks 2")
	contains(t, u.note("brief2"), "could not be committed", "too ugly")
	equal(t, "what was last checked", u.note("checked"), "fine\nformatted\n")
	equal(t, "the branch", u.sh("git log -2 --format='%an %s'; git ls-files; git status --porcelain"), "Ada all done\nuser work\nREADME\nwork\n?? .env")
}

func TestAnIgnoredFileFromAPauseIsNeitherCommittedNorUndone(t *testing.T) {
	u := newUser(t)
	u.write(".gitignore", ".env\nlib\n")
	u.commit()
	u.fw(4, "run", "Do it", "--commit", "--ratchet", "--score", "cat n", "--target", ">=9", "--max-rounds", "1", "--agent-cmd",
		byRound("echo 5 >n; mkdir lib; touch lib/work; answer continue", "echo 1 >n; echo lib >.gitignore; answer continue", "echo 9 >n; rm .gitignore; answer complete"))
	u.write(".env", "mine\n")
	u.sh("touch lib/swap; rm lib/swap")
	u.fw(4, "resume", "--max-rounds", "2")
	u.fw(0, "resume", "--max-rounds", "3")
	equal(t, "the branch and the file", u.sh("git ls-files; cat .env"), "README\nlib/work\nn\nmine")
}

func TestCommitKeepsNoRoundThatIsRolledBack(t *testing.T) {
	u := newUser(t)
	u.fw(0, "run", "Do it", "--commit", "--ratchet", "--score", "cat n", "--target", ">=9", "--agent-cmd",
		byRound("echo 5 >n; answer continue", "echo 1 >n; answer continue", "echo 1 >n; answer continue", "echo 9 >n; answer complete"))
	equal(t, "commits", u.sh("git log --format='%an %s'; git status --porcelain"), "Flywheel all done\nFlywheel did round 1\nuser work")
	u.in(u.out).fw(2, "run", "Do it", "--commit", "--agent-cmd", "true").says("git init")
}

func TestWorkOnAnotherBranchCompletesNothing(t *testing.T) {
	u := newUser(t)
	u.fw(0, "run", "Do it", "--worktree", "--agent-cmd",
		byRound("git checkout -qb elsewhere; touch work; answer complete", "git checkout -q -; answer complete"))
	branch := "flywheel/" + u.stands("completed 2").ID
	contains(t, u.note("brief2"), "belongs on branch "+branch)
	u.sh("git merge -q " + branch + " && test -e work")

	u.fw(4, "run", "Do it", "--commit", "--max-rounds", "1", "--agent-cmd", "answer continue")
	u.sh("git checkout -qb mine; touch notes")
	u.fw(2, "resume", "--max-rounds", "2").says("switch back")
	u.sh("git checkout -q main")
	u.fw(4, "resume", "--max-rounds", "2").says("will also hold the changes to notes")
}
