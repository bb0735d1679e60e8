// Package secret keeps the values of keys out of what is stored and shown.
package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"
)

// minLength keeps stand-ins such as "none" from being struck out of all text.
const minLength = 8

var suffixes = []string{"_API_KEY", "_AUTH_TOKEN", "_OAUTH_TOKEN", "_SECRET_ACCESS_KEY", "_SESSION_TOKEN", "_TOKEN_BEDROCK"}

// A Redactor replaces each key with a reference to its variable, ${NAME}. A
// shell command that held a key therefore still works when it is read back.
type Redactor []replacement

type replacement struct{ value, name []byte }

// FromEnv returns a Redactor for the keys in this program's environment.
func FromEnv() Redactor {
	var r Redactor
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		value = strings.TrimSpace(value)
		if len(value) < minLength || !slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(name, s) }) {
			continue
		}
		if strings.Trim(value, "0123456789") == "" {
			continue // a stand-in too, and striking it out would break the numbers in JSON
		}
		reference := []byte("${" + name + "}")
		r = append(r, replacement{[]byte(value), reference})
		if quoted := encode(value); len(quoted) != len(value)+2 {
			r = append(r, replacement{quoted[1 : len(quoted)-1], reference})
		}
	}
	// One key may hold another.
	slices.SortStableFunc(r, func(a, b replacement) int { return cmp.Compare(len(b.value), len(a.value)) })
	return r
}

// String returns s without keys.
func (r Redactor) String(s string) string { return string(r.Bytes([]byte(s))) }

// Bytes returns text or JSON without keys.
func (r Redactor) Bytes(data []byte) []byte {
	for _, x := range r {
		if bytes.Contains(data, x.value) {
			data = bytes.ReplaceAll(data, x.value, x.name)
		}
	}
	return data
}

// Marshal returns v as JSON without keys, and without HTML escapes.
func (r Redactor) Marshal(v any) ([]byte, error) {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return r.Bytes(bytes.TrimSuffix(b.Bytes(), []byte("\n"))), err
}

func encode(s string) []byte {
	data, _ := Redactor(nil).Marshal(s) // a string always encodes
	return data
}
