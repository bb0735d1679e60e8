package codex

import (
	"testing"
	"time"
)

func TestObject(t *testing.T) {
	for message, want := range map[string]string{
		` {"a":1} `:                    `{"a":1}`,
		"```json\n{\"a\":1}\n```":      `{"a":1}`,
		"```\n{\"a\":1}```":            `{"a":1}`,
		`{"a":}`:                       `{"a":}`,
		`Done: {"a":1}`:                "",
		`{"a":1} is what I would say.`: "",
		"See\n```json\n{\"a\":1}\n```": "",
		"```":                          "",
	} {
		if got := string(object(message)); got != want {
			t.Errorf("object(%q) = %q, want %q", message, got, want)
		}
	}
}

func TestReset(t *testing.T) {
	now := time.Date(2026, 3, 1, 8, 0, 0, 0, time.FixedZone("", -7*3600))
	for message, want := range map[string]time.Time{
		"or try again at 9:51 AM.":               now.Add(112 * time.Minute),
		"Try again at Mar 2nd, 2026 12:00 PM.":   now.Add(28*time.Hour + time.Minute),
		"Rate limit. Please try again in 1m3.5s": now.Add(63500 * time.Millisecond),
		"Try again later.":                       {},
	} {
		if got := reset(message, now); !got.Equal(want) {
			t.Errorf("reset(%q) = %v, want %v", message, got, want)
		}
	}
}
