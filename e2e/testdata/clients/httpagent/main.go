// Httpagent is the agent of ../README.md as a plain HTTP service, which knows
// only its reachlet's local API. Its second argument is the reachlet's folder,
// where it finds local.secret and, in local.url, the address.
package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

type order struct {
	Service, Operation string
	Payload            json.RawMessage
	Cancel             bool
}

type outcome struct {
	Progress []json.RawMessage `json:"progress"`
	Response json.RawMessage   `json:"response,omitempty"`
	Reason   string            `json:"reason,omitempty"`
	Executed string            `json:"executed,omitempty"`
}

func local(file string) string {
	data, err := os.ReadFile(filepath.Join(os.Args[2], file))
	must(err)
	return strings.TrimSpace(string(data))
}

// must ends the request, or the program if it has none.
func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// call cancels by hanging up.
func call(ctx context.Context, chain string, o order) (out outcome) {
	body, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": "reach.call.invoke",
		"params": map[string]any{"service": o.Service, "operation": o.Operation, "payload": o.Payload}})
	must(err)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, local("local.url")+"/rpc", bytes.NewReader(body))
	must(err)
	request.Header = http.Header{"Authorization": {"Bearer " + local("local.secret")}, "Accept": {"text/event-stream"}, "Reach-Context": {chain}}
	response, err := http.DefaultClient.Do(request)
	must(err)
	defer response.Body.Close()
	out.Progress = []json.RawMessage{}
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		var message struct {
			Params struct{ Data json.RawMessage }
			Result struct{ Response json.RawMessage }
			Error  struct {
				Data struct{ Reason, Executed string }
			}
		}
		if json.Unmarshal(bytes.TrimPrefix(lines.Bytes(), []byte("data:")), &message) != nil {
			continue
		}
		if message.Params.Data == nil {
			out.Response, out.Reason, out.Executed = message.Result.Response, message.Error.Data.Reason, message.Error.Data.Executed
		} else if out.Progress = append(out.Progress, message.Params.Data); o.Cancel {
			return outcome{Progress: out.Progress, Reason: "cancelled", Executed: "unknown"}
		}
	}
	return out
}

func event(w http.ResponseWriter, name string, data any) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "event: %s\ndata: %v\n\n", name, data)
	must(http.NewResponseController(w).Flush())
}

func answer(w http.ResponseWriter, response any) {
	w.Header().Set("Content-Type", "application/json")
	must(json.NewEncoder(w).Encode(response))
}

func read[T any](r *http.Request) (payload T) {
	body, err := io.ReadAll(r.Body)
	must(err)
	must(json.Unmarshal(body, &payload))
	return payload
}

func nest(w http.ResponseWriter, r *http.Request) {
	var rest []string
	if route := read[struct{ Route []string }](r).Route; len(route) > 0 {
		payload, err := json.Marshal(map[string]any{"route": route[1:]})
		must(err)
		out := call(r.Context(), r.Header.Get("Reach-Context"), order{Service: route[0], Operation: "nest", Payload: payload})
		if out.Reason != "" {
			http.Error(w, out.Reason, http.StatusFailedDependency)
			return
		}
		must(json.Unmarshal(out.Response, &rest))
	}
	answer(w, append([]string{os.Args[1]}, rest...))
}

func main() {
	http.HandleFunc("POST /echo", func(w http.ResponseWriter, r *http.Request) { answer(w, read[json.RawMessage](r)) })
	http.HandleFunc("POST /fail", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "库存不足", http.StatusConflict) })
	http.HandleFunc("POST /count", func(w http.ResponseWriter, _ *http.Request) {
		for n := range 3 {
			event(w, "progress", n+1)
		}
		event(w, "result", `"done"`)
	})
	http.HandleFunc("POST /wait", func(w http.ResponseWriter, r *http.Request) {
		read[any](r) // A server notices a hang-up only after the body.
		event(w, "progress", `"waiting"`)
		<-r.Context().Done()
		fmt.Println("cancelled")
	})
	http.HandleFunc("POST /nest", nest)
	http.HandleFunc("POST /relay", func(w http.ResponseWriter, r *http.Request) { answer(w, call(r.Context(), "", read[order](r))) })

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	fmt.Printf("http://%s started\n", listener.Addr())
	must(http.Serve(listener, nil))
}
