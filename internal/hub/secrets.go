package hub

import "github.com/agent-reach/reach/internal/secrets"

func (h *Hub) startSecrets() error {
	store, err := secrets.NewStore(h.parts.Keys.Derive("upstream secrets"))
	if err != nil {
		return err
	}
	h.parts.Secrets = secrets.New(store, h.addMachine(secrets.Machine, store))
	return nil
}
