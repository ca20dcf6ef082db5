package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/agent-reach/reach/internal/strictfile"
)

// maxDownloadBytes is several times the largest public documents.
const maxDownloadBytes = 64 << 20

// readOpenAPI returns the document in a file or at a URL as JSON. Errors should call it name.
// Somebody else wrote it, so a key that comes twice is no reason to refuse it: the last one holds.
func readOpenAPI(cmd *cobra.Command, source string) (name string, document jsontext.Value, err error) {
	var data []byte
	if address, badURL := url.Parse(source); badURL == nil && (address.Scheme == "http" || address.Scheme == "https") {
		name = (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String() // The rest may be credentials.
		if data, err = download(cmd.Context(), source); err != nil {
			err = fmt.Errorf("%s: %w; check the address, or save the document and import the file", name, err)
		}
	} else {
		name, data, err = readInput(cmd, source)
	}
	if err != nil {
		return name, nil, err
	}
	document = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if utf8.Valid(data) && document.Format(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) == nil {
		return name, document, nil
	}
	document = nil
	if err = strictfile.Decode(name, data, &document); err != nil && strictfile.Decode("", forgivenYAML(data), &document) != nil {
		return name, nil, err
	}
	return name, document, nil
}

// forgivenYAML rewrites YAML without repeated keys and unknown tags. It is nil if that cannot be done.
func forgivenYAML(data []byte) []byte {
	var root yaml.Node
	if yaml.Unmarshal(data, &root) != nil {
		return nil
	}
	forgive(&root)
	data, _ = yaml.Marshal(&root) // The caller reports the original's fault.
	return data
}

func forgive(n *yaml.Node) {
	if n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str" {
		n.Tag, n.Style = "", n.Style&^yaml.TaggedStyle
	}
	seen := make(map[string]bool)
	for i := len(n.Content) - 2; n.Kind == yaml.MappingNode && i >= 0; i -= 2 {
		key := n.Content[i].Value
		if seen[key] {
			n.Content[i], n.Content[i+1] = nil, nil
		}
		seen[key] = true
	}
	n.Content = slices.DeleteFunc(n.Content, func(child *yaml.Node) bool { return child == nil })
	for _, child := range n.Content {
		forgive(child)
	}
}

func download(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Close = true
	request.Header.Set("Accept", "application/json, application/yaml, */*;q=0.1")
	response, err := http.DefaultClient.Do(request)
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return nil, quoting.Err
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered HTTP %d", response.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxDownloadBytes+1))
	switch start := strings.ToLower(string(bytes.TrimSpace(data[:min(len(data), 64)]))); {
	case len(data) > maxDownloadBytes:
		return nil, fmt.Errorf("the document is over %d MiB", maxDownloadBytes>>20)
	case strings.HasPrefix(start, "<!doctype") || strings.HasPrefix(start, "<html"):
		return nil, errors.New("this is a web page, not the document that it may show")
	}
	return data, err
}
