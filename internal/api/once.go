package api

import (
	"context"

	"github.com/agent-reach/reach/router/once"
	"github.com/agent-reach/reach/transport/peer"
)

func addOnceMethods(t *table) { t.hubs[once.Method] = anyHub(answerOnce) }

func answerOnce(ctx context.Context, s *Server, _ peer.Hub, question once.Question) (once.Answer, error) {
	if question.Claims() {
		if refusal := s.Revocations.Check(&question.Caller); refusal != nil {
			return once.Answer{}, refusal
		}
	}
	return s.OnceHome.Ask(ctx, &question)
}
