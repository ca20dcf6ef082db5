package hubconfig

import "net/url"

// Tracing names the receiver of spans. The standard OTEL_ variables say what it leaves out.
type Tracing struct {
	Endpoint    string   `json:"endpoint"`
	HeadersFile string   `json:"headers_file"`
	SampleRatio *float64 `json:"sample_ratio"`
}

func (c *Config) checkTracing() error {
	t := c.Tracing
	if t.SampleRatio != nil && (*t.SampleRatio < 0 || *t.SampleRatio > 1) {
		return badSetting("/tracing/sample_ratio", "must be from 0 to 1")
	}
	if t.Endpoint == "" {
		return nil
	}
	return checkURL("/tracing/endpoint", t.Endpoint, "http://localhost:4318", "headers_file")
}

// checkURL checks the address of an HTTP service whose key belongs in the file that another setting names.
func checkURL(pointer, text, example, keySetting string) error {
	switch address, err := url.Parse(text); {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return badSetting(pointer, "must be an http or https URL, such as %s", example)
	case address.User != nil:
		return badSetting(pointer, "must not hold credentials; put the key in %s", keySetting)
	}
	return nil
}
