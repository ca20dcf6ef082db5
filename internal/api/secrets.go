package api

import (
	"context"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

func addSecretsMethods(t *table) {
	t.clients[wire.MethodSecretSet] = action(setSecret, func(p wire.SecretSetting) string { return secretName(p.ID) }).needs(registry.RoleAdmin)
	t.clients[wire.MethodSecretDelete] = action(deleteSecret, func(p wire.SecretRef) string { return secretName(p.ID) }).needs(registry.RoleAdmin)
	t.clients[wire.MethodSecretList] = answer(listSecrets).needs(registry.RoleAdmin)
}

// secretName keeps what is not an id out of the audit log, since it may be a value.
func secretName(id string) string {
	if wire.CheckSecretID(id) != nil {
		return ""
	}
	return id
}

func setSecret(ctx context.Context, s *session, setting wire.SecretSetting) (wire.SecretInfo, error) {
	return s.Secrets.Set(ctx, setting, s.name())
}

func deleteSecret(ctx context.Context, s *session, secret wire.SecretRef) (none, error) {
	return none{}, s.Secrets.Delete(ctx, secret.ID)
}

func listSecrets(_ context.Context, s *session, _ none) (wire.SecretList, error) {
	return wire.SecretList{Secrets: s.Secrets.List()}, nil
}
