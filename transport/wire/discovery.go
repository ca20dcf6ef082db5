package wire

// Discovery marks a definition that was filled in by asking its endpoint, and
// keeps what its author wrote, so that it can be filled in again.
type Discovery struct {
	Description string `json:"description,omitempty"`
	// Settings are the capabilities that the author listed.
	Settings []Capability `json:"settings,omitempty"`
	// Notes say what could not be taken as the endpoint described it.
	Notes []string `json:"notes,omitempty"`
}

// AsWritten returns the definition without what its endpoint said.
func (d *Definition) AsWritten() Definition {
	written := *d
	if d.Discovery != nil {
		written.Description, written.Capabilities = d.Discovery.Description, d.Discovery.Settings
		written.A2ACard, written.Discovery = nil, nil
	}
	return written
}

// Notes says what could not be taken as the endpoint described it.
func (d *Definition) Notes() []string {
	if d.Discovery == nil {
		return nil
	}
	return d.Discovery.Notes
}
