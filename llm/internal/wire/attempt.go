package wire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/flywheel-loop/flywheel/llm"
)

const (
	maxReply = 4 << 20
	// One event may repeat the whole reply.
	maxEvent = 2 * maxReply
	// Each token comes in a few hundred bytes of framing.
	maxStream = 64 * maxReply
	maxError  = 64 << 10
)

var errLeft = errors.New("the caller stopped reading")

// An Attempt is one HTTP request and its stream.
type Attempt struct {
	// Usage is the total that the provider has told so far.
	Usage llm.Usage

	options llm.Options
	yield   func(llm.Chunk, error) bool
	left    bool
	kept    int
	stop    context.CancelCauseFunc
}

func (a *Attempt) run(ctx context.Context, send Send, req llm.Request) (*llm.Reply, error) {
	ctx, a.stop = context.WithCancelCause(ctx)
	defer a.stop(nil)
	reply, err := send(ctx, a, req)
	// The cause is the first thing that went wrong, whatever the SDK made of it.
	if cause := context.Cause(ctx); cause != nil && (reply == nil || a.kept > maxReply) {
		return nil, cause
	}
	if reply == nil && err == nil {
		err = &llm.Error{Kind: llm.ErrUnavailable, Message: "the stream ended before the reply did"}
	}
	return reply, err
}

func (a *Attempt) priced() llm.Usage {
	u := a.Usage
	if a.options.Price != nil && u != (llm.Usage{}) {
		u.CostUSD = new(a.options.Price.Cost(u))
	}
	return u
}

// Emit hands a chunk to the caller.
func (a *Attempt) Emit(c llm.Chunk) {
	if !a.left && !a.yield(c, nil) {
		a.left = true
		a.stop(errLeft)
	}
}

// Keep counts bytes that are held for the reply, and ends the stream at too many.
func (a *Attempt) Keep(n int) {
	if a.kept += n; a.kept > maxReply {
		a.stop(tooLarge())
	}
}

func tooLarge() error {
	return &llm.Error{Kind: llm.ErrRequest, Message: fmt.Sprintf("the reply is too large (over %d MiB)", maxReply>>20)}
}

// Client returns the client for the SDK. Only a stream gets through it: any
// other answer, a redirect included, ends the attempt.
func (a *Attempt) Client() *http.Client {
	client := *cmp.Or(a.options.HTTPClient, &http.Client{})
	client.Transport = transport{a, cmp.Or(client.Transport, http.DefaultTransport)}
	return &client
}

func (a *Attempt) fail(err error) error {
	a.stop(err)
	return err
}

// watch times one wait for the server, so that a slow caller is not taken for silence.
func (a *Attempt) watch() *time.Timer {
	return time.AfterFunc(a.options.IdleTimeout, func() {
		a.stop(&llm.Error{Kind: llm.ErrUnavailable, Message: fmt.Sprintf("the server sent nothing for %v", a.options.IdleTimeout)})
	})
}

type transport struct {
	*Attempt
	next http.RoundTripper
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	timer := t.watch()
	defer timer.Stop()
	address := req.URL.Scheme + "://" + req.URL.Host + req.URL.Path
	res, err := t.next.RoundTrip(req)
	if err != nil {
		kind := llm.ErrUnreachable
		op, ok := errors.AsType[*net.OpError](err)
		if ok && (op.Op == "read" || op.Op == "write") || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			kind = llm.ErrUnavailable // it did take the connection
		}
		return nil, t.fail(&llm.Error{Kind: kind, Message: address + ": " + err.Error()})
	}
	media := res.Header.Get("Content-Type")
	if res.StatusCode == http.StatusOK && !strings.HasPrefix(media, "application/json") && !strings.HasPrefix(media, "text/html") {
		res.Body = &body{ReadCloser: res.Body, attempt: t.Attempt}
		return res, nil
	}
	defer res.Body.Close()
	data, _ := io.ReadAll(io.LimitReader(res.Body, maxError)) // the status says enough without it
	return nil, t.fail(refusal(address, res, data))
}

// A body is a stream of events that may neither fall silent nor grow without end.
type body struct {
	io.ReadCloser
	attempt            *Attempt
	line, event, total int
}

func (b *body) Read(p []byte) (int, error) {
	if b.event > maxEvent || b.total > maxStream || b.attempt.kept > maxReply {
		return 0, b.attempt.fail(tooLarge())
	}
	timer := b.attempt.watch()
	n, err := b.ReadCloser.Read(p)
	timer.Stop()
	b.total += n
	for part := range bytes.Lines(p[:n]) {
		b.event += len(part)
		b.line += len(bytes.TrimRight(part, "\r\n"))
		if part[len(part)-1] == '\n' {
			if b.line == 0 {
				b.event = 0
			}
			b.line = 0
		}
	}
	return n, err
}
