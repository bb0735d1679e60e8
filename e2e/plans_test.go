package e2e

import (
	"fmt"
	"testing"
)

const fiveTasks = "# Work\n- [ ] one\n- [ ] two\n- [ ] three\n- [ ] four\n- [ ] five\n\n## Optional\n- [ ] six\n"

// tickNext does the task that the brief names, and claims once none is open.
const tickNext = `task=$(sed -n '/The task for this round/{n;s/.*) //p;}' $FLYWHEEL_PROMPT); echo $task >>done
	sed "s/\[ \] $task\$/[x] $task/" TODO.md >edited && mv edited TODO.md
	if [ "$task" = five ]; then answer complete; else answer continue; fi`

func TestAPlanRunsOneTaskARound(t *testing.T) {
	u := newUser(t)
	u.write("TODO.md", fiveTasks)
	u.fw(0, "plan", "TODO.md", "--json").says(`{"tasks":[{"id":"1","title":"one","done":false,"required":true},`, `"required":false}],"checks":[]}`)
	u.fw(4, "run", "--plan", "TODO.md", "--max-rounds", "2", "--agent-cmd", tickNext)
	u.fw(0, "status").says("2 of 5 tasks are done; next: (3) three")
	u.fw(0, "status", "--json").says(`"plan":{"done":2,"total":5}`)
	u.fw(0, "resume", "--max-rounds", "9")
	equal(t, "objective", u.stands("completed plan 5").Objective, "Carry out the plan in TODO.md.")
	equal(t, "tasks", u.sh("cat done"), "one\ntwo\nthree\nfour\nfive")
	u.fw(2, "run", "--plan", "README", "--agent-cmd", "true").says("no tasks", "-f")
}

func TestDeletingOrRewordingATaskDoesNotFinishIt(t *testing.T) {
	u := newUser(t)
	u.write("TODO.md", "- [ ] easy\n- [ ] hard\n")
	plan := func(text string) string { return fmt.Sprintf("printf -- '%s' >TODO.md; answer complete", text) }
	u.fw(0, "run", "--plan", "TODO.md", "--agent-cmd",
		byRound(plan(`- [x] easy\n`), plan(`- [x] easy\n- [x] hard, or not\n`), plan(`- [x] easy\n- [x] hard\n`)))
	u.stands("completed plan 3")
	contains(t, u.note("brief2"), "deleted or reworded: (2) hard")
	contains(t, u.note("brief3"), "deleted or reworded: (2) hard")
}

func TestAPlanBringsItsChecksAndCriteria(t *testing.T) {
	u := newUser(t)
	u.write("plan.md", "## Validation Commands\n- `test -e made`\n\n### Task 1: Make it\n- [ ] it is blue\n")
	u.fw(0, "run", "--plan", "plan.md", "--reviewer-cmd", "cat >$OUT/review; answer achieved", "--agent-cmd",
		byRound(replaceIn("plan.md", `\[ \]`, "[x]")+"; answer complete", "touch made; answer complete"))
	u.stands("completed plan,checks,reviewer 2")
	contains(t, u.note("review"), "must really be done:\n- (1) Make it\n  - it is blue")
}

func TestAnotherToolsPromptWorks(t *testing.T) {
	u := newUser(t)
	u.write("PROMPT.md", "Fix things. When all is done, output <promise>COMPLETE</promise> and EXIT_SIGNAL: true.\n")
	const marker = "echo '<promise>COMPLETE</promise>'"
	u.fw(0, "run", "-f", "PROMPT.md", "--check", "test -e done", "--reviewer-cmd", "cat >$OUT/review; answer achieved",
		"--agent-cmd", byRound(marker, "touch done; "+marker))
	u.stands("completed checks,reviewer 2")
	contains(t, u.note("brief1"), "No phrase or marker")
	contains(t, u.note("review"), "completion marker")
}
