package creds_test

import (
	"strings"
	"testing"

	"github.com/agent-reach/reach/internal/creds"
)

// addresses maps what a user writes to its host:port, or to "" if it is refused.
var addresses = map[string]string{
	"hub:1": "hub:1", " hub\r\n": "hub:8080", "[::1]:1": "[::1]:1", "[::1]": "[::1]:8080",
	"ws://hub:1/ws": "hub:1", "WSS://hub/ws": "hub:443", "http://hub:1/": "hub:1", "https://[::1]": "[::1]:443",
	"": "", ":1": "", "::1": "", "hub:0": "", "hub:70000": "", "hub:x": "", "a b:1": "", "a,b": "", "ftp://hub": "", "wss://me:secret@hub": "",
}

func TestParseAddress(t *testing.T) {
	for text, want := range addresses {
		got, err := creds.ParseAddress(text)
		if got != want || (err == nil) != (want != "") || (err != nil && strings.Contains(err.Error(), "secret")) {
			t.Errorf("%q: %q, %v; want %q", text, got, err, want)
		}
	}
	if got, err := creds.ParseAddresses("a:1, wss://a:1,", "b:2"); err != nil || strings.Join(got, " ") != "a:1 b:2" {
		t.Errorf("list: %v, %v", got, err)
	}
}

func FuzzParseAddress(f *testing.F) {
	for text := range addresses {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if first, err := creds.ParseAddress(text); err == nil {
			if second, err := creds.ParseAddress(first); second != first {
				t.Errorf("%q gave %q, and that gave %q, %v", text, first, second, err)
			}
		}
	})
}
