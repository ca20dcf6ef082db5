package hubconfig

import (
	"strings"
	"testing"
)

func TestBadEmbeddingsSettingsAreNamed(t *testing.T) {
	for want, embeddings := range map[string]Embeddings{
		"search.embeddings.url: must be":       {URL: "localhost:11434", Model: "tiny"},
		"search.embeddings.url: must not hold": {URL: "http://me:secret@localhost", Model: "tiny"},
		"search.embeddings.model: missing":     {URL: "http://localhost"},
	} {
		c := Config{Node: "us-1", Region: "us", Search: Search{embeddings}}
		if err := c.Resolve(t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, not %q", embeddings, err, want)
		}
	}
}
