package runner

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/flywheel-loop/flywheel"
	"github.com/flywheel-loop/flywheel/internal/worker"
	"github.com/flywheel-loop/flywheel/verify"
)

// A spare is a fallback or an escalation.
type spare struct {
	worker.Agent
	choice worker.Choice
	// key is the setting that names it, and name what the run's events call it.
	key, name string
}

func (r *Run) openAgents(ctx context.Context) (err error) {
	s := &r.settings
	if err := r.runner.resolveAgent(ctx, s); err != nil {
		return err
	}
	options := r.runner.agentOptions(ctx, *s, r.runner.store.Folder(r.ID))
	if r.worker, err = s.Worker.Open(options); err != nil {
		return err
	}
	names := roster{}
	r.loop.Worker, r.loop.WorkerName = r.worker, names.name(s.Worker)
	if choice, ok := s.WhoReviews(); ok {
		if r.reviewer, err = choice.Open(options); err != nil {
			return err
		}
		r.loop.Reviewer, r.loop.ReviewerName = r.asReviewer(r.reviewer), names.name(choice)
	}
	r.spares = nil
	if r.loop.Fallbacks, err = r.openSpares(ctx, "fallback", options, names); err != nil {
		return err
	}
	if r.loop.Escalations, err = r.openSpares(ctx, "escalate", options, names); err != nil {
		return err
	}
	_, err = r.openSpares(ctx, "lane-agent", options, names) // each lane opens its own
	return err
}

func (r *Run) asReviewer(agent worker.Agent) flywheel.Verifier {
	return verify.Reviewer{Worker: agent, Workspace: r.workspace}
}

// openSpares opens the agents of one setting now, so that one which is missing is
// not found out at night.
func (r *Run) openSpares(ctx context.Context, key string, options worker.Options, names roster) (agents []flywheel.Agent, err error) {
	choices, err := r.settings.Agents(key)
	if err != nil {
		return nil, err
	}
	for _, choice := range choices {
		agent, err := choice.Open(options)
		if err == nil {
			err = choice.FindProgram(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("--%s %s: %w", key, choice.Label(), err)
		}
		name := names.name(choice)
		r.spares = append(r.spares, spare{agent, choice, key, name})
		agents = append(agents, flywheel.Agent{Name: name, Worker: agent, Reviewer: r.asReviewer(agent)})
	}
	return agents, nil
}

// A roster has the different choices that share each label.
type roster map[string][]worker.Choice

// name returns a choice's label, with a number if another choice had it first.
func (r roster) name(c worker.Choice) string {
	label := c.Label()
	i := slices.IndexFunc(r[label], func(other worker.Choice) bool { return reflect.DeepEqual(c, other) })
	if i < 0 {
		i, r[label] = len(r[label]), append(r[label], c)
	}
	if i == 0 {
		return label
	}
	return fmt.Sprintf("%s #%d", label, i+1)
}

// mayUseCommand reports whether the worker or a spare is a shell command.
func (r *Run) mayUseCommand() bool {
	fallbacks, _ := r.settings.Agents("fallback") // assemble reports a fault in these
	escalations, _ := r.settings.Agents("escalate")
	ofLanes, _ := r.settings.Agents("lane-agent")
	return slices.ContainsFunc(slices.Concat(fallbacks, escalations, ofLanes, []worker.Choice{r.settings.Worker}),
		func(c worker.Choice) bool { return c.Command != "" })
}

// billsByUse reports whether the run may work with the built-in agent at a known price.
func (r *Run) billsByUse() bool {
	return r.settings.Worker.Name == worker.Builtin && r.knowsCost() ||
		slices.ContainsFunc(r.spares, func(s spare) bool { return s.choice.Name == worker.Builtin && s.TellsCost })
}

// refuseUnboundedSpares refuses a limit that the user gave and a spare would escape.
func (r *Run) refuseUnboundedSpares() error {
	for _, a := range r.spares {
		switch s := r.settings; {
		case s.Limits.Tokens > 0 && !a.TellsTokens:
			return Refusef("--max-tokens cannot be kept: --%s %s does not report its tokens; bound the run with --max-rounds or --max-time", a.key, a.name)
		case s.Limits.Cost > 0 && !s.DefaultCost && !a.TellsCost:
			return Refusef("--max-cost cannot be kept: there is no way to know the cost of --%s %s; name a priced model, as in NAME@MODEL, "+
				"or set --max-cost 0 and bound the run with --max-tokens, --max-rounds or --max-time", a.key, a.name)
		}
	}
	return nil
}
