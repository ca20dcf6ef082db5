package httptool_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// raw answers with exactly these bytes after the HTTP version, and closes.
func raw(answer string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 "+answer)
	}
}

func gzipped(text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return "200 OK\r\nContent-Encoding: gzip\r\n\r\n" + packed.String()
}

const (
	okJSON   = "200 OK\r\nContent-Type: application/json\r\n\r\n"
	okEvents = "200 OK\r\nContent-Type: text/event-stream; charset=utf-8\r\n\r\n"
)

func TestAnswers(t *testing.T) {
	huge := strings.Repeat("1", messageBytes+1)
	for name, c := range map[string]struct{ answer, want string }{
		"array":             {okJSON + "[1]\n", "[1]"},
		"BOM":               {okJSON + "\uFEFF{ }", "{ }"},
		"text":              {"200 OK\r\n\r\nok", `"ok"`},
		"empty":             {"204 No Content\r\n\r\n", "null"},
		"interim":           {"103 Early Hints\r\n\r\nHTTP/1.1 " + okJSON + "1", "1"},
		"long header":       {"200 OK\r\nX: " + strings.Repeat("x", 20<<10) + "\r\n\r\n1", "1"},
		"gzip":              {gzipped("[2]"), "[2]"},
		"at the limit":      {okJSON + huge[1:], huge[1:]},
		"large":             {okJSON + huge, "too_large/yes/200"},
		"large unpacked":    {gzipped(huge), "too_large/yes/200"},
		"declared large":    {"200 OK\r\nContent-Length: 999999999\r\n\r\n", "too_large/yes/200"},
		"deep":              {okJSON + strings.Repeat("[", 200) + strings.Repeat("]", 200), "too_large/yes/200"},
		"duplicate keys":    {okJSON + `{"a":1,"a":2}`, "invalid_response/yes/200"},
		"binary":            {"200 OK\r\n\r\n\xff\x00", "invalid_response/yes/200"},
		"cut short":         {"200 OK\r\nContent-Length: 9\r\n\r\n12", "all_agents_failed/unknown/200"},
		"cut between":       {"200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n1\r\n", "all_agents_failed/unknown/200"},
		"not HTTP":          {"hello", "all_agents_failed/unknown/0"},
		"404":               {"404 Not Found\r\n\r\n<html>" + huge, "agent_error/yes/404"},
		"429":               {"429 Slow\r\n\r\n", "rate_limited/no/429"},
		"500":               {"500 Oops\r\n\r\n", "all_agents_failed/unknown/500"},
		"503":               {"503 Busy\r\n\r\n", "all_agents_failed/unknown/503"},
		"503 with a time":   {"503 Busy\r\nRetry-After: 2\r\n\r\n", "overloaded/no/503"},
		"events":            {okEvents + ": hi\r\n\r\ndata:\r\n\r\ndata: 0\r\rdata:[1,\r\ndata: 2]\r\n\r\nevent: progress\ndata: 3\n\n", "[1,\n2]"},
		"events, no answer": {okEvents + "event: progress\ndata: 1\n\n", "all_agents_failed/unknown/200"},
		"large event":       {okEvents + "data: " + huge + huge, "too_large/yes/200"},
	} {
		t.Run(name, func(t *testing.T) {
			e := expect(t, serve(t, raw(c.answer)).tool(t), newCall("{}"), c.want)
			if len(e.Message) > 512 || e.Reason == wire.Overloaded && e.RetryAfterMS != 2000 {
				t.Errorf("got %+v", e)
			}
		})
	}
}

func TestProgressArrivesAtOnceAndRestartsTheTimeout(t *testing.T) {
	seen := make(chan string, 1)
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			fmt.Fprint(w, "event: progress\ndata: half way\n\n")
			w.(http.Flusher).Flush()
			select {
			case data := <-seen:
				if data != "" {
					fmt.Fprintf(w, "data: %s\n\n", data)
					return
				}
			case <-r.Context().Done():
				return
			}
		}
	})
	call, started := newCall("{}"), time.Now()
	call.Timeout, call.MaxDuration = time.Second, time.Minute
	call.Progress = wire.ProgressFunc(func(data jsontext.Value) {
		if time.Since(started) <= call.Timeout {
			data = nil
		}
		seen <- string(data)
	})
	expect(t, m.tool(t), call, `"half way"`)
}

func TestRedirects(t *testing.T) {
	other := serve(t, echo)
	for _, c := range []struct {
		method         string
		status         int
		location, want string
	}{
		{"POST", 307, "/moved", "{}"},
		{"POST", 308, "moved", "{}"},
		{"GET", 302, "/moved", "null"},
		{"POST", 302, "/moved", "agent_error/yes/302"},
		{"POST", 307, "/op", "agent_error/yes/307"},
		{"POST", 307, other.URL + "/moved", "agent_error/yes/307"},
		{"GET", 301, strings.TrimPrefix(other.URL, "http:"), "agent_error/yes/301"},
	} {
		t.Run(c.method+strconv.Itoa(c.status), func(t *testing.T) {
			m := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/moved" {
					echo(w, r)
					return
				}
				w.Header().Set("Location", c.location)
				w.WriteHeader(c.status)
			})
			e := expect(t, m.tool(t, bind(wire.HTTPBinding{Method: c.method, Path: "/op"})), newCall("{}"), c.want)
			if e.Reason != "" && !strings.Contains(e.Message, c.location) {
				t.Errorf("%v does not name the Location", e.Message)
			}
		})
	}
	if n := other.connections.Load(); n != 0 {
		t.Errorf("another origin had %d connections", n)
	}
}
