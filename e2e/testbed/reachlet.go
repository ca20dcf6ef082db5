package testbed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var listeningOn = regexp.MustCompile(`msg="the reachlet is listening" listen=(\S+)`)

// ReachletOptions describe a reachlet.
type ReachletOptions struct {
	// Binary is a program from [BuildReachlet].
	Binary string
	// Dir is an existing folder for its reach.yaml, local.secret and log.
	Dir string
	// Config is the text of reach.yaml, whose listen is overridden. With none, the reachlet starts without a file.
	Config string
	// Env holds variables such as "REACH_CREDS=…".
	Env []string
}

// Reachlet is a real reachlet on a free loopback port. Its owner ends it with Stop or Kill.
type Reachlet struct {
	*Process
	Dir string
	// URL is that of the local API, without a path.
	URL string
	// Secret is the local secret, or empty under `local_auth: none`.
	Secret string
}

// StartReachlet returns once the local API listens, which needs no hub. See [Reachlet.WaitReady].
func StartReachlet(ctx context.Context, options ReachletOptions) (*Reachlet, error) {
	r := &Reachlet{Dir: options.Dir}
	cmd := Command(options.Binary, "start", "--listen", "127.0.0.1:0")
	if options.Config != "" {
		if err := r.WriteConfig(options.Config); err != nil {
			return nil, err
		}
		cmd.Args = append(cmd.Args, "--config", "reach.yaml")
	}
	log, err := os.Create(filepath.Join(r.Dir, "reachlet.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = r.Dir, append(cmd.Env, options.Env...), log, log
	if r.Process, err = StartProcess(cmd); err != nil {
		return nil, err
	}
	if err := r.awaitListening(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("%w\n%s", err, r.Log()), r.Kill())
	}
	return r, nil
}

func (r *Reachlet) awaitListening(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := Until(ctx, func(context.Context) error {
		if found := listeningOn.FindStringSubmatch(r.Log()); found != nil {
			r.URL = "http://" + found[1]
			return nil
		}
		if r.exited() {
			cancel()
		}
		return errors.New("the reachlet is not listening")
	})
	if err != nil {
		return err
	}
	secret, err := os.ReadFile(filepath.Join(r.Dir, "local.secret"))
	if r.Secret = strings.TrimSpace(string(secret)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// WriteConfig replaces reach.yaml, which a running reachlet then reloads.
func (r *Reachlet) WriteConfig(text string) error {
	return os.WriteFile(filepath.Join(r.Dir, "reach.yaml"), []byte(text), 0o600)
}

// WaitReady waits until the reachlet is connected and has registered its services.
func (r *Reachlet) WaitReady(ctx context.Context) error {
	return Until(ctx, func(ctx context.Context) error {
		status, body, err := r.Do(ctx, http.MethodGet, "/readyz", "", nil)
		if err == nil && status != http.StatusOK {
			err = fmt.Errorf("the reachlet is not ready: %s\n%s", body, r.Log())
		}
		return err
	})
}

// Do sends the local API a request with the local secret. header adds to its headers, or replaces them.
func (r *Reachlet) Do(ctx context.Context, method, path, body string, header map[string]string) (status int, answer string, err error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, r.URL+path, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Authorization", "Bearer "+r.Secret)
	for name, value := range header {
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

// Log returns all that the reachlet has logged.
func (r *Reachlet) Log() string {
	data, err := os.ReadFile(filepath.Join(r.Dir, "reachlet.log"))
	if err != nil {
		return err.Error()
	}
	return string(data)
}
