package api

// QuotaParts are moved into Parts once they are known.
type QuotaParts struct{}

func (s *Server) addQuotaMethods() {}
