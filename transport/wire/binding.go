package wire

// HTTPBinding says which request an operation becomes. In the path and in
// query and header values, {name} stands for that member of the payload.
type HTTPBinding struct {
	Method  string            `json:"method,omitempty"`
	Path    string            `json:"path,omitempty"`
	Query   map[string]string `json:"query,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}
