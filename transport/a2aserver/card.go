package a2aserver

import (
	"cmp"
	"fmt"
	"net/url"

	"github.com/agent-reach/reach/transport/a2a"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	jsonType = "application/json"
	textType = "text/plain"

	schemes = `{"bearer":{"httpAuthSecurityScheme":{"scheme":"Bearer","bearerFormat":"JWT"}},` +
		`"mtls":{"mtlsSecurityScheme":{"description":"The client certificate that the token is bound to"}}}`
	requirements = `[{"schemes":{"bearer":{"list":[]},"mtls":{"list":[]}}}]`
)

// publishedCard is a card that leads to the hub.
type publishedCard struct {
	a2a.Card     `json:",embed"` //nolint:staticcheck // The linter does not know this option.
	Interfaces   []a2a.Interface `json:"supportedInterfaces"`
	Schemes      jsontext.Value  `json:"securitySchemes"`
	Requirements jsontext.Value  `json:"securityRequirements"`
}

// publish returns the card of a service, for a client that reached the hub as host.
func publish(service *wire.Definition, host string) publishedCard {
	var card a2a.Card
	if json.Unmarshal(service.A2ACard, &card) != nil {
		card = a2a.Card{InputModes: []string{jsonType, textType}, OutputModes: []string{jsonType}, Skills: skillsOf(service)}
	}
	card.Name, card.Version = cmp.Or(card.Name, service.Service), cmp.Or(card.Version, service.Version)
	card.Description = cmp.Or(service.Description, card.Description, card.Name)
	card.Capabilities.Streaming, card.Capabilities.PushNotifications = true, false
	address := (&url.URL{Scheme: "https", Host: host, Path: Path + service.Service}).String()
	return publishedCard{Card: card, Schemes: jsontext.Value(schemes), Requirements: jsontext.Value(requirements), Interfaces: []a2a.Interface{
		{URL: address, Binding: a2a.BindingJSONRPC, Version: a2a.Version},
		{URL: address, Binding: a2a.BindingJSONRPC, Version: a2a.LegacyVersion},
	}}
}

// skillsOf puts each schema in a description, since a skill has no other place for it.
func skillsOf(service *wire.Definition) (skills []a2a.Skill) {
	for _, operation := range service.Capabilities {
		skill := a2a.Skill{
			ID: operation.Name, Name: operation.Name, Description: cmp.Or(operation.Description, operation.Name), Tags: []string{service.Service},
		}
		if len(operation.Schema) > 0 {
			skill.Description += fmt.Sprintf("\nIts data part has this JSON Schema: %s", operation.Schema)
		}
		skills = append(skills, skill)
	}
	return skills
}
