package api

// SearchParts are moved into Parts once they are known.
type SearchParts struct{}

func (s *Server) addSearchMethods() {}
