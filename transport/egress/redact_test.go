package egress_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"html"
	"net/url"
	"strings"
	"testing"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

func inJSON(text string) string {
	quoted, _ := json.Marshal(text, jsontext.EscapeForHTML(true))
	return string(quoted[1 : len(quoted)-1])
}

func TestRedactorKnowsTheWaysToQuote(t *testing.T) {
	const secret = `s3/cr+et= "<&密码>"`
	redactor := egress.NewRedactor(secret)
	for _, quoted := range []string{
		secret, inJSON(secret), inJSON(inJSON(secret)), url.QueryEscape(secret), url.PathEscape(secret), html.EscapeString(secret),
		`\u00733\/cr\u002Bet= \"<&\u5bc6\u7801>\"`, hex.EncodeToString([]byte(secret)), base64.StdEncoding.EncodeToString([]byte(secret)),
	} {
		if got, found := redactor.Answer([]byte("(" + quoted + ")")); !found || string(got) != "([redacted])" {
			t.Errorf("%s became %s", quoted, got)
		}
	}
	for _, prefix := range []string{"Bearer ", "id:me", "id:"} {
		got, _ := redactor.Answer([]byte(base64.URLEncoding.EncodeToString([]byte(prefix + secret + "!"))))
		if !bytes.Contains(got, []byte("[redacted]")) {
			t.Errorf("base64 after %q became %s", prefix, got)
		}
	}
}

func TestOnlyFailuresLoseShortAndCutSecrets(t *testing.T) {
	const text = "a test of long-secret-th"
	redactor := egress.NewRedactor("test", "long-secret-that-was-cut", "a")
	if got, found := redactor.Answer([]byte(text)); found || string(got) != text {
		t.Errorf("a success became %s", got)
	}
	if got := redactor.Failure([]byte(text)); string(got) != "a [redacted] of [redacted]" {
		t.Errorf("a failure became %s", got)
	}
}

func FuzzRedactor(f *testing.F) {
	f.Add(`\u12%4&#`, `pa\\ss%41&amp;word`, `\\\`)
	f.Add(`\ud83d`, "😀😀 secret", "%")
	f.Fuzz(func(t *testing.T, before, secret, after string) {
		if len(secret) < 8 || strings.ContainsAny(secret, "[]") || secret == "redacted" {
			return
		}
		redactor, text := egress.NewRedactor(secret), []byte(before+secret+after)
		answer, _ := redactor.Answer(text)
		if failure := redactor.Failure(text); bytes.Contains(answer, []byte(secret)) || bytes.Contains(failure, []byte(secret)) {
			t.Errorf("%q is still in %q or %q", secret, answer, failure)
		}
	})
}

func TestSecretText(t *testing.T) {
	for file, want := range map[string]string{
		"k\n": "k", "\uFEFFk\r\n\r\n": "k", "\xff\xfek\x00\r\x00\n\x00": "k", "密 码\n": "密 码", "a\nb\n": "a\nb",
		"": "", " \n": "", "\x30\x82\x01": "", strings.Repeat("k", egress.MaxSecretBytes+1): "",
	} {
		if got, err := egress.SecretText([]byte(file)); got != want || (err != nil) != (want == "") {
			t.Errorf("%.20q gave %.20q, %v", file, got, err)
		}
	}
}

func BenchmarkRedactor(b *testing.B) {
	redactor := egress.NewRedactor("sk-4f9a1c7e2b8d4056a3e1")
	text := []byte(strings.Repeat(`{"sku":"A-1432","name":"a parcel of some size\n","kg":2.5},`, 20))
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		redactor.Answer(text)
	}
}
