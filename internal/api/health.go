package api

// HealthParts are moved into Parts once they are known.
type HealthParts struct{}

func (s *Server) addHealthMethods() {}
