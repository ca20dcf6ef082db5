package hubconfig

import "net/url"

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
	address, err := url.Parse(e.URL)
	switch {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return badSetting("/search/embeddings/url", "must be an http or https URL, such as http://localhost:11434/v1")
	case address.User != nil:
		return badSetting("/search/embeddings/url", "must not hold credentials; put the key in api_key_file")
	case e.Model == "":
		return badSetting("/search/embeddings/model", "missing; name the endpoint's embedding model")
	}
	return nil
}
