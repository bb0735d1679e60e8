package goaltools_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/agent"
	"github.com/flywheel-loop/flywheel/agent/goaltools"
	"github.com/flywheel-loop/flywheel/goal"
	"github.com/flywheel-loop/flywheel/llm"
	"github.com/flywheel-loop/flywheel/llm/llmtest"
	"github.com/flywheel-loop/flywheel/store"
)

// slowRounds makes each round wait for its step.
func (c *chat) slowRounds() { c.round = func(llm.Request) llmtest.Step { return <-c.steps } }

func TestAPersonGoesAheadOfTheNextRound(t *testing.T) {
	bubble(t, nil, func(t *testing.T, c *chat) {
		c.slowRounds()
		c.create(2)()
		synctest.Wait()
		var people sync.WaitGroup
		for range 3 {
			people.Go(func() { expect(t, c.call("get_goal", args{}), false, `"rounds":1,`) })
		}
		synctest.Wait()
		c.steps <- llmtest.Say("Halfway.")
		people.Wait()
		c.steps <- c.claim()
		c.ends("completed", 2)
	})
}

func TestNoRoundStartsAfterAPause(t *testing.T) {
	for seed := range uint64(200) {
		bubble(t, nil, func(t *testing.T, c *chat) {
			c.round = func(llm.Request) llmtest.Step { return llmtest.Say("Working.") }
			c.create(1 << 20)()
			random := rand.New(rand.NewPCG(seed, 0))
			for range 3 {
				for range random.IntN(60) {
					runtime.Gosched()
				}
				byTool := random.IntN(2) == 0
				var rounds int
				if byTool {
					expect(t, c.update("pause"), false, `"paused"`)
					rounds = c.state().Goal.Rounds
				} else {
					rounds = c.control(goal.Pause).Goal.Rounds
				}
				c.ends("paused requested", rounds)
				if requests := c.model.Requests(); byTool && asked(requests[len(requests)-1]).Internal {
					t.Fatalf("seed %d: a round followed the turn that paused", seed)
				}
				c.control(goal.Resume)
			}
		})
	}
}

func TestATurnThatSlipsAheadOfARoundCanStopIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c *chat
		c = newChat(t, goaltools.Config{OnEvent: func(_ string, e flywheel.Event) {
			if e.Type == flywheel.EventRoundStarted {
				expect(t, c.update("pause"), false, `"paused"`)
			}
		}}, agent.Config{})
		c.create(0)()
		c.ends("paused requested", 1)
		if len(c.prompts("Go on")) > 0 {
			t.Error("the model was given the round")
		}
	})
}

func TestAnEditVoidsTheClaimBeingJudged(t *testing.T) {
	var judged chan struct{}
	check := &gate{name: "check", during: func(context.Context) error { <-judged; return nil }}
	bubble(t, gated(check), func(t *testing.T, c *chat) {
		judged = make(chan struct{})
		c.round = func(llm.Request) llmtest.Step { return c.claim() }
		c.create(0)()
		synctest.Wait()
		expect(t, c.update("edit", "objective", "Something else"), false, `"active"`)
		close(judged)
		c.ends("completed", 2)
		if void := c.prompts("claim is void"); len(void) != 1 || !strings.Contains(void[0].System, "Something else") {
			t.Errorf("the second round was told: %+v", void)
		}
	})
}

func TestAClaimWaitsForTheRoundUnderWay(t *testing.T) {
	bubble(t, gated(&gate{name: "check"}), func(t *testing.T, c *chat) {
		c.slowRounds()
		c.create(0)()
		synctest.Wait()
		if s := c.control(goal.Complete); !s.Judging() || s.Goal.State != goal.Active {
			t.Errorf("got %+v", s.Goal)
		}
		c.steps <- llmtest.Say("Halfway.")
		c.ends("completed", 1)
	})
}

func TestCancellingPauses(t *testing.T) {
	cancelTurn := func(c *chat, cause error) {
		ctx, cancel := context.WithCancelCause(c.t.Context())
		go func() { synctest.Wait(); cancel(cause) }()
		if _, err := c.agent.Run(ctx, agent.Request{Session: "s", Text: "hang"}); !errors.Is(err, context.Canceled) {
			c.t.Errorf("the turn ended with %v", err)
		}
	}
	for name, test := range map[string]struct {
		rounds int
		cancel func(*chat)
	}{
		"a round":              {1, func(c *chat) { c.must(c.Interrupt(c.t.Context(), "s")) }},
		"closing, in a round":  {1, func(c *chat) { c.Close() }},
		"closing, while held":  {0, func(c *chat) { c.Close() }},
		"a turn":               {0, func(c *chat) { cancelTurn(c, nil) }},
		"a turn, with a cause": {0, func(c *chat) { cancelTurn(c, errors.New("Ctrl-C")) }},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, nil, func(t *testing.T, c *chat) {
				if release := c.create(0); test.rounds > 0 {
					release()
				}
				synctest.Wait()
				test.cancel(c)
				c.ends("paused interrupted", test.rounds)
				if len(c.prompts("closing message")) > 0 {
					t.Error("a closing message was asked for")
				}
			})
		})
	}
}

func TestInterruptEndsAClosingMessageAndAJudging(t *testing.T) {
	check := &gate{name: "check", during: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }}
	bubble(t, gated(check), func(t *testing.T, c *chat) {
		c.closing = llmtest.Step{Hang: true}
		c.steps <- llmtest.Say("Halfway.")
		c.create(1)()
		synctest.Wait()
		c.must(c.Interrupt(t.Context(), "s"))
		synctest.Wait()
		now, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := c.Wait(now, "s")
		c.must(err)
		c.ends("blocked round-limit", 1)

		var person sync.WaitGroup
		person.Go(func() { expect(t, c.update("complete"), false, "not accepted") })
		synctest.Wait()
		c.must(c.Interrupt(t.Context(), "s"))
		person.Wait()
		c.ends("paused interrupted", 1)
	})
}

func TestAGoalWhoseLoopFailedCanBeResumed(t *testing.T) {
	broken := errors.New("the gate broke")
	check := &gate{name: "check", during: func(context.Context) error { return broken }}
	bubble(t, gated(check), func(t *testing.T, c *chat) {
		c.round = func(llm.Request) llmtest.Step { return c.claim() }
		c.create(0)()
		if s, err := c.Wait(t.Context(), "s"); !errors.Is(err, broken) || s.Goal.State != goal.Paused {
			t.Fatalf("got %+v, %v", s.Goal, err)
		}
		check.during = nil
		c.control(goal.Resume)
		c.ends("completed", 1)
	})
}

func TestAfterARestartNothingRunsUntilAPersonResumes(t *testing.T) {
	home, dir := t.TempDir(), t.TempDir()
	start := func() (*chat, *keeper) {
		db, err := store.Open(t.Context(), home)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = db.Close() })
		k := &keeper{store: db, dir: dir}
		return newChat(t, goaltools.Config{Keeper: k}, agent.Config{History: agent.FileHistory(home)}), k
	}
	c, k := start()
	_, err := c.agent.Run(t.Context(), agent.Request{Session: "s", Text: "The password is swordfish"})
	c.must(err)
	// A crash leaves a goal that is recorded as armed, with no driver.
	c.must(k.Create(t.Context(), "s", flywheel.Spec{Objective: objective, Mode: flywheel.ModeGoal}))
	k.run.Release()

	c, _ = start()
	expect(t, c.call("get_goal", args{}), false, `"interrupted"`)
	c.ends("paused interrupted", 0)
	inRound := make(chan struct{})
	c.round = func(llm.Request) llmtest.Step { close(inRound); return llmtest.Step{Hang: true} }
	expect(t, c.update("resume"), false, `"armed"`)
	<-inRound
	c.Close()

	c, _ = start()
	expect(t, c.call("create_goal", args{"objective": "Another"}), true, "still paused")
	c.ends("paused interrupted", 1)
	c.round = func(llm.Request) llmtest.Step { return c.claim() }
	c.update("resume")
	c.ends("completed", 2)
	if rounds := c.prompts("Go on"); len(rounds) != 1 || !strings.Contains(rounds[0].Messages[0].Text, "swordfish") {
		t.Errorf("the rounds after the restart: %+v", rounds)
	}
}
