package hub

import (
	"fmt"

	"github.com/agent-reach/reach/internal/finder"
)

func (h *Hub) startSearch() (err error) {
	var embedder *finder.Embedder
	if e := h.config.Search.Embeddings; e.URL != "" {
		if embedder, err = finder.NewEmbedder(e.URL, e.Model, e.APIKeyFile, h.parts.Logger); err != nil {
			return fmt.Errorf("search.embeddings: %w", err)
		}
		h.onStop(embedder.Close)
	}
	f := finder.New(h.store.View, embedder)
	h.store.Observe(f.Notice)
	h.background(f.Run)
	h.parts.Finder = f
	return nil
}
