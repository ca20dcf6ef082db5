package front_test

import "testing"

func TestRouteKeyDefaultsToTheRequestIDInTheBodyOnly(t *testing.T) {
	h := start(t, nil)
	for members, want := range map[string]string{``: "", `,"request_id":"r"`: "r", `,"request_id":"r","idempotency_key":"k"`: "k"} {
		h.do(t, "POST /route", `{"target_capability":"c"`+members+`}`, "Reach-Request-Id", "inherited").want(t, 200)
		if got := receive(t, h.calls).IdempotencyKey; got != want {
			t.Errorf("with %q the key is %q, want %q", members, got, want)
		}
	}
}
