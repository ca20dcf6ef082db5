package finder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/agent-reach/reach/registry/search"
)

const (
	// queryTimeout is how long a search waits for its vector. It leaves time to answer another region.
	queryTimeout = 1500 * time.Millisecond
	// restTime is how long searches leave the endpoint alone after it has failed one.
	restTime    = 10 * time.Second
	queriesKept = 1024
	answerBytes = 32 << 20
)

var errInput = errors.New("the request was refused")

// Embedder is the client of an OpenAI-compatible embeddings endpoint.
type Embedder struct {
	url, model, keyFile string
	client              *http.Client
	logger              *slog.Logger

	queries   *lru.Cache[string, search.Vector]
	restUntil atomic.Pointer[time.Time]
	failing   atomic.Bool
}

// NewEmbedder takes the endpoint's URL, with or without /embeddings. The key
// file may be empty; it is read for each request, so the key can be replaced.
func NewEmbedder(endpoint, model, keyFile string, logger *slog.Logger) (*Embedder, error) {
	address, err := url.Parse(endpoint)
	if err != nil {
		return nil, err
	}
	address.Path = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), "/embeddings") + "/embeddings"
	queries, _ := lru.New[string, search.Vector](queriesKept) // fails only for a size below 1
	e := &Embedder{url: address.String(), model: model, keyFile: keyFile, logger: logger, queries: queries}
	e.client = &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	if _, err := e.key(); err != nil {
		return nil, err
	}
	return e, nil
}

// Close drops the connections that are kept open.
func (e *Embedder) Close() { e.client.CloseIdleConnections() }

func (e *Embedder) key() (string, error) {
	if e.keyFile == "" {
		return "", nil
	}
	data, err := os.ReadFile(e.keyFile)
	if err != nil {
		return "", fmt.Errorf("api_key_file: %w", err)
	}
	words := strings.Fields(strings.TrimPrefix(string(data), "\ufeff"))
	if len(words) != 1 {
		return "", fmt.Errorf("api_key_file: %s must hold the key and nothing else", e.keyFile)
	}
	return words[0], nil
}

// query returns the vector of a search's text, or the zero Vector if that cannot be had in time.
func (e *Embedder) query(ctx context.Context, text string) search.Vector {
	vector, cached := e.queries.Get(text)
	if until := e.restUntil.Load(); cached || until != nil && time.Now().Before(*until) {
		return vector
	}
	vectors, err := e.fetch(ctx, []string{text}, queryTimeout)
	if e.report(ctx, err); err != nil {
		// One asker's odd text or early leave is no reason to deny the others.
		if ctx.Err() == nil && !errors.Is(err, errInput) {
			e.restUntil.Store(new(time.Now().Add(restTime)))
		}
		return vector
	}
	e.queries.Add(text, vectors[0])
	return vectors[0]
}

// report logs when the endpoint begins or ceases to fail.
func (e *Embedder) report(ctx context.Context, err error) {
	switch {
	case ctx.Err() != nil || e.failing.Swap(err != nil) == (err != nil):
	case err != nil:
		e.logger.Warn("the embeddings endpoint fails, so search ranks by words alone; check search.embeddings", "error", err)
	default:
		e.logger.Info("the embeddings endpoint works again")
	}
}

// fetch returns a vector for each text. Its errors hold neither the URL nor the answer, which may quote the key.
func (e *Embedder) fetch(ctx context.Context, texts []string, timeout time.Duration) ([]search.Vector, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := e.request(ctx, texts)
	if err != nil {
		return nil, err
	}
	response, err := e.client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return readVectors(io.LimitReader(response.Body, answerBytes), len(texts))
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return nil, fmt.Errorf("%w with status %d", errInput, response.StatusCode)
	default:
		return nil, fmt.Errorf("it answered with status %d", response.StatusCode)
	}
}

func (e *Embedder) request(ctx context.Context, texts []string) (*http.Request, error) {
	key, err := e.key()
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(map[string]any{"model": e.model, "input": texts})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	return request, nil
}

func readVectors(body io.Reader, count int) ([]search.Vector, error) {
	var answer struct {
		Data []struct {
			Index     *int      `json:"index"`
			Embedding []float64 `json:"embedding"`
		} `json:"data"`
	}
	if err := json.UnmarshalRead(body, &answer); err != nil {
		return nil, fmt.Errorf("its answer is not a list of embeddings: %w", err)
	}
	if len(answer.Data) != count {
		return nil, fmt.Errorf("it gave %d embeddings for %d texts", len(answer.Data), count)
	}
	vectors, given := make([]search.Vector, count), make([]bool, count)
	for i, item := range answer.Data {
		if item.Index != nil {
			i = *item.Index
		}
		if i < 0 || i >= count || given[i] || len(item.Embedding) == 0 {
			return nil, fmt.Errorf("its embedding with index %d is empty, repeated or out of range", i)
		}
		vectors[i], given[i] = search.NewVector(item.Embedding), true
	}
	return vectors, nil
}
