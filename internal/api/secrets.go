package api

// SecretsParts are moved into Parts once they are known.
type SecretsParts struct{}

func (s *Server) addSecretsMethods() {}
