package api

func (s *Server) addAuditMethods() {}
