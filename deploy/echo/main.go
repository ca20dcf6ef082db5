// Echo is the tool in the Compose examples: a plain HTTP server that knows nothing
// of Agent-Reach, and answers each request with its body.
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const maxBody = 4 << 20

func main() {
	if err := serve(); err != nil {
		log.Fatal(err)
	}
}

func serve() error {
	stop, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer release()
	server := &http.Server{Addr: ":9000", Handler: http.HandlerFunc(echo), ReadTimeout: 10 * time.Second}
	stopped := make(chan error, 1)
	context.AfterFunc(stop, func() { stopped <- server.Shutdown(context.Background()) })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return <-stopped
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body) // The caller has gone, and there is nobody else to tell.
}
