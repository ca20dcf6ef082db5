package hubconfig

// Search says how capabilities are ranked.
type Search struct {
	Embeddings Embeddings `json:"embeddings"`
}

// Embeddings names an OpenAI-compatible endpoint. Without one, search goes by words alone.
type Embeddings struct {
	URL        string `json:"url"`
	Model      string `json:"model"`
	APIKeyFile string `json:"api_key_file"`
}

func (c *Config) checkSearch() error {
	e := c.Search.Embeddings
	if e == (Embeddings{}) {
		return nil
	}
	if err := checkURL("/search/embeddings/url", e.URL, "http://localhost:11434/v1", "api_key_file"); err != nil {
		return err
	}
	if e.Model == "" {
		return badSetting("/search/embeddings/model", "missing; name the endpoint's embedding model")
	}
	return nil
}
