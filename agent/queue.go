package agent

import (
	"context"
	"sync"
)

// queues lets one request at a time into each session.
type queues struct {
	mu        sync.Mutex
	bySession map[string]*queue
}

type queue struct {
	seat    chan struct{} // a channel serves its senders in order
	members int
}

func (qs *queues) enter(ctx context.Context, session string) (leave func(), err error) {
	qs.mu.Lock()
	q := qs.bySession[session]
	if q == nil {
		if qs.bySession == nil {
			qs.bySession = map[string]*queue{}
		}
		q = &queue{seat: make(chan struct{}, 1)}
		qs.bySession[session] = q
	}
	q.members++
	qs.mu.Unlock()

	quit := func() {
		qs.mu.Lock()
		defer qs.mu.Unlock()
		if q.members--; q.members == 0 {
			delete(qs.bySession, session)
		}
	}
	select {
	case q.seat <- struct{}{}:
		return func() { <-q.seat; quit() }, nil
	case <-ctx.Done():
		quit()
		return nil, context.Cause(ctx)
	}
}

func (qs *queues) busy(session string) bool {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	return qs.bySession[session] != nil
}
