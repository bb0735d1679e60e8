package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/flywheel-loop/flywheel/goal"
	"github.com/flywheel-loop/flywheel/internal/exec/environ"
	"github.com/flywheel-loop/flywheel/internal/runner"
	"github.com/flywheel-loop/flywheel/internal/secret"
	"github.com/flywheel-loop/flywheel/internal/settings"
	"github.com/flywheel-loop/flywheel/internal/text"
	"github.com/flywheel-loop/flywheel/store"
)

// maxMessage bounds a reason, which goes into a history.
const maxMessage = 600

// maxLockouts is how many runs in a row a host's agent may be locked out of. One could be the
// repository's doing. After these the host stops, or it would block the whole queue in moments.
const maxLockouts = 3

// A Host does the runs of fleets, with its own agents and keys.
type Host struct {
	Client *Client
	Runner *runner.Runner
	Store  *store.Store
	// Settings has those for which [settings.OfHost] holds.
	Settings settings.Settings
	Meters   runner.Meters
	Slots    int
	Say      runner.Notifier

	name, queue string
	slots       chan struct{}
	draining    <-chan struct{}
	// fail has the host drain, and end with an error.
	fail func(error)

	mu       sync.Mutex
	leases   map[string]*lease // by run
	lockouts int
}

func registerWorkflows(w interface {
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
}) {
	w.RegisterWorkflowWithOptions(driveRun, workflow.RegisterOptions{Name: runWorkflow})
	w.RegisterWorkflowWithOptions(shareBudget, workflow.RegisterOptions{Name: budgetWorkflow})
}

// Serve works until ctx ends. It then lets the rounds under way finish, and hands their runs on.
func (h *Host) Serve(ctx context.Context) error {
	machine, _ := os.Hostname() // it only labels the host
	h.name, h.queue = fmt.Sprintf("%s:%d", machine, os.Getpid()), "flywheel-host-"+store.NewID()+store.NewID()
	h.slots, h.leases = make(chan struct{}, h.Slots), map[string]*lease{}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	h.draining = ctx.Done()

	// Whoever has Temporal's credentials can run code on every host, so no agent gets them.
	env := environ.From(ctx).Without(func(name string) bool { return strings.HasPrefix(name, "TEMPORAL_") })
	// A failure has a context of its own, since it counts also if it comes while the host drains.
	failed, fail := context.WithCancelCause(context.WithoutCancel(ctx))
	defer fail(nil)
	h.fail = func(err error) {
		fail(err)
		stop(err)
	}
	options := worker.Options{
		BackgroundActivityContext: environ.NewContext(context.WithoutCancel(ctx), env), WorkerStopTimeout: forever, DisableWorkflowWorker: true,
		OnFatalError: h.fail,
	}
	own := worker.New(h.Client.temporal, h.queue, options)
	options.MaxConcurrentActivityExecutionSize = h.Slots
	shared := worker.New(h.Client.temporal, leaseQueue, options)
	workflows := worker.New(h.Client.temporal, workflowQueue, worker.Options{LocalActivityWorkerOnly: true, OnFatalError: options.OnFatalError})
	registerWorkflows(workflows)
	shared.RegisterActivityWithOptions(h.hold, activity.RegisterOptions{Name: holdActivity})
	own.RegisterActivityWithOptions(h.hold, activity.RegisterOptions{Name: holdActivity})
	own.RegisterActivityWithOptions(h.round, activity.RegisterOptions{Name: roundActivity})
	own.RegisterActivityWithOptions(h.obey, activity.RegisterOptions{Name: obeyActivity})

	for _, w := range []worker.Worker{workflows, own, shared} {
		if err := w.Start(); err != nil {
			return fmt.Errorf("start the worker: %w", err)
		}
		defer w.Stop()
	}
	h.Say("Host %s is ready, with %s.", h.name, text.Count(h.Slots, "slot"))
	<-ctx.Done()
	h.Say("Draining: the rounds under way finish, and their runs go to other hosts. A second Ctrl-C ends them now.")
	shared.Stop()
	for range h.Slots { // until then, a run must be able to hear of a pause
		h.slots <- struct{}{}
	}
	return context.Cause(failed)
}

// heartbeat returns a context that ends once Temporal has given an activity up, or has not been
// reached for so long that it must have. The SDK's own heartbeats come at four fifths of the
// time-out, which would leave a server that restarts only the last fifth to come back in.
func (h *Host) heartbeat(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	info := activity.GetInfo(ctx)
	ctx, end := context.WithCancelCause(ctx)
	go func() {
		tick := time.NewTicker(info.HeartbeatTimeout / 5)
		defer tick.Stop()
		for heard := time.Now(); ; heard = time.Now() {
			select {
			case <-ctx.Done():
				return
			case <-tick.C:
			}
			inTime, cancel := context.WithDeadline(ctx, heard.Add(info.HeartbeatTimeout))
			err := h.Client.temporal.RecordActivityHeartbeat(inTime, info.TaskToken)
			cancel()
			if err != nil {
				end(fmt.Errorf("this host has lost its lease: %w", err))
			}
		}
	}()
	return ctx, end
}

// hold is a lease: it takes a slot and a run, and keeps both until the run stops, waits or must
// leave. Its result is empty if it took neither.
func (h *Host) hold(ctx context.Context, t terms) (progress, error) {
	info := activity.GetInfo(ctx)
	ctx, end := h.heartbeat(ctx)
	defer end(nil)
	// A run that comes back waits for its host. It may fill the slot that a newcomer was sent for.
	var patience <-chan time.Time
	if info.TaskQueue == leaseQueue {
		patience = time.After(info.HeartbeatTimeout / 5)
	}
	select {
	case h.slots <- struct{}{}:
		defer func() { <-h.slots }()
	case <-patience:
		return progress{}, nil
	case <-h.draining:
		return progress{}, nil
	case <-ctx.Done():
		return progress{}, context.Cause(ctx)
	}

	l := &lease{terms: t, host: h, ctx: ctx, end: end, leave: make(chan struct{}), gone: make(chan struct{})}
	h.enter(l)
	defer h.exit(l)
	last, err := l.hold(func(p progress) error {
		return h.Client.temporal.SignalWorkflow(ctx, info.WorkflowExecution.ID, "", heldSignal, p)
	})
	if err != nil {
		h.Say("Run %s: %v", t.ID, err)
		return progress{}, forHistory(err, last)
	}
	return last, nil
}

// enter ends any earlier lease on the same run, which has yet to hear that it is lost.
func (h *Host) enter(l *lease) {
	h.mu.Lock()
	earlier := h.leases[l.ID]
	h.leases[l.ID] = l
	h.mu.Unlock()
	if earlier != nil {
		earlier.end(errors.New("the run has a newer lease"))
		<-earlier.gone
	}
}

func (h *Host) exit(l *lease) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.leases[l.ID] == l {
		delete(h.leases, l.ID)
	}
	close(l.gone)
}

// leaseFor returns nil if the lease has ended. Its own result tells the workflow why.
func (h *Host) leaseFor(e errand) *lease {
	h.mu.Lock()
	defer h.mu.Unlock()
	if l := h.leases[e.ID]; l != nil && l.Lease == e.Lease {
		return l
	}
	return nil
}

func (h *Host) round(ctx context.Context, e errand) (progress, error) {
	l := h.leaseFor(e)
	if l == nil {
		return progress{}, nil
	}
	ctx, end := h.heartbeat(ctx)
	defer end(nil)
	defer context.AfterFunc(ctx, func() { l.end(context.Cause(ctx)) })()
	p := l.round()
	h.countLockouts(p.Status.Reason)
	return p, nil
}

// countLockouts is told why a round has stopped its run, or nil.
func (h *Host) countLockouts(why *goal.Reason) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if why == nil || why.Code != goal.Auth {
		h.lockouts = 0
	} else if h.lockouts++; h.lockouts == maxLockouts {
		h.fail(fmt.Errorf("this host's agent could not be used for %d runs in a row: %s\nMend that, start the worker again, and resume those runs", maxLockouts, why.Message))
	}
}

func (h *Host) obey(ctx context.Context, e errand) error {
	if l := h.leaseFor(e); l != nil {
		return forHistory(l.obey(ctx, e))
	}
	return nil
}

// forHistory makes an error short and free of keys.
func forHistory(err error, details ...any) error {
	if err == nil {
		return nil
	}
	kind := "failure"
	if _, holdsKey := errors.AsType[*secret.FoundError](err); holdsKey || runner.Refusal(err) != "" {
		kind = refusalType
	}
	return temporal.NewApplicationError(brief(err.Error()), kind, details...)
}

func brief(message string) string { return text.Line(secret.FromEnv().String(message), maxMessage) }
