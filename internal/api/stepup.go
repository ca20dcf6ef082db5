package api

// StepUpParts are moved into Parts once they are known.
type StepUpParts struct{}

func (s *Server) addStepUpMethods() {}
