package api

func (s *Server) addOperatorMethods() {}
