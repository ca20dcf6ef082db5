package api

// OnceParts are moved into Parts once they are known.
type OnceParts struct{}

func (s *Server) addOnceMethods() {}
