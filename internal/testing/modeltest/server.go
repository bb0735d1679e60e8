// Package modeltest is a scripted model server on loopback. It speaks the
// vendors' wire formats, so that real agents can be tested without a model.
package modeltest

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// A format is one vendor's wire format.
type format interface {
	// parse fills in a request from its Body.
	parse(*Request) error
	// answer writes a reply that is no failure.
	answer(http.ResponseWriter, *Request, Reply)
	// failure returns the body of an error.
	failure(Reply) any
}

var formats = map[string]format{
	"/v1/messages":  anthropic{},
	"/v1/responses": responses{},

	"/v1/chat/completions":            chat{},
	"/v1beta/openai/chat/completions": chat{},
}

// Usage is a number of tokens.
type Usage struct {
	// Input counts all input, of which CacheRead and CacheWrite are parts.
	Input, CacheRead, CacheWrite int64
	Output                       int64
}

// A Server answers each model request as its script says.
type Server struct {
	// URL has no path.
	URL string

	t      testing.TB
	script func(*Request) Reply

	mu       sync.Mutex
	requests []*Request
	sent     Usage
}

// New starts a server that lasts until the test ends. The script may block,
// and is called concurrently if requests overlap.
func New(t testing.TB, script func(*Request) Reply) *Server {
	s := &Server{t: t, script: script}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Requests returns the model requests so far, in order.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Sent returns the sum of the usage in all replies so far.
func (s *Server) Sent() Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect || r.URL.IsAbs() {
		http.Error(w, "tests reach nothing but loopback", http.StatusForbidden)
		return
	}
	f, ok := formats[r.URL.Path]
	if geminiPath.MatchString(r.URL.Path) {
		f, ok = gemini{}, true
	}
	if !ok || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	req := &Request{Path: r.URL.Path, Header: r.Header, Body: body}
	if err := f.parse(req); err != nil {
		s.t.Errorf("modeltest: bad request to %s: %v", r.URL.Path, err)
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if req.side != "" {
		f.answer(w, req, Say(req.side))
		return
	}
	req.findPrompt()
	s.record(req)

	reply := s.script(req)
	maps.Copy(w.Header(), reply.Header)
	switch {
	case reply.Hang:
		s.hang(r)
	case reply.Status != 0:
		writeJSON(w, reply.Status, f.failure(reply))
	default:
		f.answer(w, req, s.bill(req, reply))
		if reply.Break == Silence {
			w.(http.Flusher).Flush()
			s.hang(r)
		}
	}
}

func (s *Server) hang(r *http.Request) {
	select {
	case <-r.Context().Done():
	case <-s.t.Context().Done():
	}
}

func (s *Server) record(req *Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	req.Index = len(s.requests)
	s.requests = append(s.requests, req)
}

// bill gives each reply different counts, so that one that is counted twice
// cannot make up for one that is missed.
func (s *Server) bill(req *Request, reply Reply) Reply {
	if n := int64(req.Index); reply.Usage == (Usage{}) {
		reply.Usage = Usage{Input: 1000 + 37*n, CacheRead: 300 + 11*n, CacheWrite: 50 + 3*n, Output: 20 + 7*n}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent.Input += reply.Usage.Input
	s.sent.CacheRead += reply.Usage.CacheRead
	s.sent.CacheWrite += reply.Usage.CacheWrite
	s.sent.Output += reply.Usage.Output
	return reply
}

type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, encode(body))
}

// events starts a stream and returns the function that sends one event.
func events(w http.ResponseWriter) func(kind string, event object) {
	w.Header().Set("Content-Type", "text/event-stream")
	return func(kind string, event object) {
		event["type"] = kind
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encode(event))
	}
}

// halves cuts s in two, so that a client has to join fragments.
func halves(s string) []string {
	r := []rune(s)
	return []string{string(r[:len(r)/2]), string(r[len(r)/2:])}
}

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// RefusingURL returns an address at which nothing listens. A port that was only closed may go to
// another test's server, so this one is held by the near end of a connection.
func RefusingURL(t testing.TB) string {
	far := httptest.NewServer(nil)
	t.Cleanup(far.Close)
	near, err := new(net.Dialer).DialContext(t.Context(), "tcp", far.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { near.Close() })
	return "http://" + near.LocalAddr().String()
}
