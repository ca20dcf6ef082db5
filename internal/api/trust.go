package api

// TrustParts are moved into Parts once they are known.
type TrustParts struct{}

func (s *Server) addTrustMethods() {}
