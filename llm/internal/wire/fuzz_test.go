package wire

import (
	"net/http"
	"testing"
)

func FuzzRefusal(f *testing.F) {
	f.Add(429, `[{"error":{"code":429,"message":"slow","details":[{"retryDelay":"3s"}]}}]`, "1.5")
	f.Add(200, `{"error":"no credit"}`, "Wed, 21 Oct 2026 07:28:00 GMT")
	f.Add(400, `{"error":{"message":"prompt is too long","metadata":{"raw":"x"}}}`, "NaN")
	f.Fuzz(func(t *testing.T, status int, body, after string) {
		e := refusal("http://model", &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {after}}}, []byte(body))
		if e.Kind == nil || e.Message == "" || e.RetryAfter < 0 {
			t.Errorf("got %+v", e)
		}
	})
}
